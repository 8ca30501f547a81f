package main

import (
	"cmp"
	"time"

	"github.com/spf13/pflag"
)

func (f *serveFlags) addEventsFlags(flags *pflag.FlagSet) {
	c := &f.node.Events
	flags.BoolVar(&c.Keep, "events", false, "keep the feed of events at every node, even with no webhook")
	flags.DurationVar(&c.Retention, "events-retention", 7*oneDay, "how long the feed keeps an event")
	flags.Int64Var(&c.Max, "events-max", 10_000_000, "most events in the feed, beyond which the oldest go")
	flags.DurationVar(&c.Clicks, "events-clicks", time.Minute, "how often a node adds its counts to the feed as link.clicks; 0 never")
}

func (f *serveFlags) checkEvents() error {
	switch c := &f.node.Events; {
	case c.Retention < time.Minute || c.Retention > maxKeeping:
		return usageErrorf("--events-retention must be from 1m to %dd", maxKeeping/oneDay)
	case c.Max < 1:
		return usageErrorf("--events-max must be positive")
	case c.Clicks != 0 && c.Clicks < time.Second:
		return usageErrorf("--events-clicks must be 0, or at least 1s")
	default:
		c.Clicks = cmp.Or(c.Clicks, -1) // the node reads 0 as its default
		return nil
	}
}
