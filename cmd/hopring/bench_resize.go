package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"hopring/bench"
)

func newBenchResizeCommand() *cobra.Command {
	cfg := bench.DefaultResizeConfig()
	cmd := &cobra.Command{
		Use:   "resize --cassandra HOSTS [-- SERVE FLAGS]",
		Short: "Resize a ring of local nodes under checked load",
		Long: `Starts nodes of this binary on loopback. Under steady checked load with creates and edits, it
grows the ring from three nodes to five, shrinks it to three, restarts each node, kills one and
freezes one. It takes about three minutes, and the seeded links stay in the keyspace.

The exit status is 1 if a request failed or was answered wrongly, if a planned step caused store
reads for more than 2% of the links that moved, or if p99 was not normal 2 s after a fault. Normal
is within twice the steady p99, or 25 ms. A fault sends a quarter of this load to Cassandra, so on a
small machine lower --rate and --links together.

Failures at the killed or frozen node itself are left out. A step's store reads are an estimate, good
to a few dozen: all link reads, less those that its writes would cause in a steady ring.`,
		Example: `  hopring bench resize --cassandra 127.0.0.1 --html resize.html
  hopring bench resize --cassandra 127.0.0.1 --cold -- --replicas 1`,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&cfg.Cassandra, "cassandra", "", "comma-separated `hosts` of the store")
	flags.StringVar(&cfg.Keyspace, "keyspace", cfg.Keyspace, "keyspace to use, which is created if need be")
	flags.BoolVar(&cfg.Cold, "cold", false, "turn the hand-over and the saved cache off, to show what they save")
	flags.IntVar(&cfg.Links, "links", cfg.Links, "how many links to seed")
	flags.Float64VarP(&cfg.Rate, "rate", "r", cfg.Rate, "requests a second")
	flags.DurationVar(&cfg.Settle, "settle", cfg.Settle, "least time for which each step is watched")
	flags.StringVar(&cfg.LogDir, "log-dir", "", "`directory` for the nodes' logs (default a temporary one, kept if the run fails)")
	output := addBenchOutput(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			return usageErrorf("unexpected argument %q: flags for the nodes go after --", args[0])
		}
		if err := cfg.Validate(); err != nil {
			return usageError{err}
		}
		if cfg.Binary, err = os.Executable(); err != nil {
			return err
		}
		return output.run(cmd, func(progress io.Writer) (*bench.Report, error) {
			cfg.ServeFlags, cfg.Progress = args, progress
			return bench.Resize(cmd.Context(), cfg)
		})
	}
	return cmd
}
