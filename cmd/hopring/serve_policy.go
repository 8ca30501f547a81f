package main

import "github.com/spf13/pflag"

func (f *serveFlags) addPolicyFlags(flags *pflag.FlagSet) {
	policy := &f.node.Policy
	flags.StringSliceVar(&policy.TrustedProxies, "trusted-proxies", nil, "`CIDRs` of the proxies whose X-Forwarded-For counts")
	flags.StringVar(&policy.Limits, "limits", "", "`file` of rate limit rules, which go before the defaults; reloaded when it changes")
	flags.StringVar(&policy.Blocklist, "blocklist", "", "`file` of domains to which no link may lead, as a list or a hosts file; reloaded when it changes")
}
