package main

import "github.com/spf13/pflag"

func (f *serveFlags) addSafeBrowsingFlags(flags *pflag.FlagSet) {
	cfg := &f.node.SafeBrowsing
	flags.StringVar(&cfg.Key, "safe-browsing-key", "", "Google API `key` that turns on Safe Browsing checks of destinations")
	flags.StringVar(&cfg.URL, "safe-browsing-url", "", "`URL` of the Safe Browsing v5 API (default: Google's)")
	flags.IntVar(&cfg.Rate, "safe-browsing-rate", 100, "most stored `links` to check again each second, when Google's lists have grown")
}
