package main

import (
	"time"

	"github.com/spf13/pflag"
)

func (f *serveFlags) addLinkCheckFlags(flags *pflag.FlagSet) {
	c := &f.node.LinkChecks
	flags.BoolVar(&c.On, "check-links", false, "request links' destinations, to find dead ones")
	flags.DurationVar(&c.Every, "check-links-every", 24*time.Hour, "time between rounds of checks; failures are retried after an eighth")
	flags.DurationVar(&c.Pause, "check-links-pause", time.Second, "least time between two checks at one host")
	flags.DurationVar(&c.Timeout, "check-links-timeout", 15*time.Second, "how long a destination has to answer")
}

// checkLinkChecks refuses a zero, which in a LinkChecksConfig stands for the default.
func (f *serveFlags) checkLinkChecks() error {
	if c := f.node.LinkChecks; min(c.Every, c.Pause, c.Timeout) <= 0 {
		return usageErrorf("--check-links-every, --check-links-pause and --check-links-timeout must be positive")
	}
	return nil
}
