package main

import "github.com/spf13/pflag"

func (f *serveFlags) addPolicyFlags(flags *pflag.FlagSet) {
	policy := &f.node.Policy
	flags.StringSliceVar(&policy.TrustedProxies, "trusted-proxies", nil, "`CIDRs` of proxies whose X-Forwarded-For counts")
	flags.StringSliceVar(&policy.AllowOutgoing, "allow-outgoing", nil, "private `CIDRs` that webhooks and link checks may reach")
	flags.StringVar(&policy.Limits, "limits", "", "`file` of rate limits, reloaded when changed")
	flags.StringVar(&policy.Blocklist, "blocklist", "", "`file` of domains forbidden as destinations, reloaded when changed")
}
