package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hopring/edge"
)

// maxKeeping stays well within what a TTL can say.
const maxKeeping = 3650 * oneDay

func (f *serveFlags) addRetentionFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&f.node.HistoryRetention, "history-retention", edge.DefaultHistoryRetention, "how long links' earlier versions are kept; 0 keeps none")
	f.store.grace = flags.Duration("expired-grace", 0, "how long an expired link keeps its destination, so that a new expiry alone revives it")
}

func (f *serveFlags) checkRetention() error {
	err := cmp.Or(checkKeeping("--history-retention", f.node.HistoryRetention), checkKeeping("--expired-grace", *f.store.grace))
	f.node.HistoryRetention = cmp.Or(f.node.HistoryRetention, -1) // the node reads 0 as its default
	return err
}

// withGrace gives --expired-grace to a command that writes links.
func (c *storeCommand) withGrace(cmd *cobra.Command) *cobra.Command {
	grace := cmd.Flags().Duration("expired-grace", 0, "the nodes' own; without it, the links written here may lose their destinations as they expire")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkKeeping("--expired-grace", *grace); err != nil {
			return err
		}
		c.grace = grace
		return run(cmd, args)
	}
	return cmd
}

func checkKeeping(flag string, d time.Duration) error {
	if d < 0 || d > maxKeeping {
		return usageErrorf("%s must be from 0 to %dd", flag, maxKeeping/oneDay)
	}
	return nil
}
