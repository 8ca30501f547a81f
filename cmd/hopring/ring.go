package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"hopring/internal/client"
)

func init() { register(newRingCommand) }

func newRingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ring",
		Short: "Show and resize the ring of nodes",
		Example: `  hopring ring status
  hopring ring plan --add edge-4
  hopring ring drain edge-2`,
	}
	f := addClientFlags(cmd)
	cmd.AddCommand(
		newRingStatusCommand(f), newRingOwnerCommand(f), newRingPlanCommand(f),
		newRingWeightCommand(f), newRingDrainCommand(f), newRingForgetCommand(f),
	)
	return cmd
}

func ringAction(f *clientFlags, run func(*cobra.Command, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := f.client(cmd)
		if err != nil {
			return err
		}
		defer c.Close()
		return run(cmd, c, args)
	}
}

func newRingStatusCommand(f *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show each member's state, share, load and cache, and every region",
		Long: `Show each member of the ring, and say in words what needs attention.

  STATE          joining, active, leaving, silent (it does not answer), or dead (after about 6s)
  SHARE          its part of the 4,096 slots
  REQ/S          clients' lookups, over the last 5s
  HITS           the part of the lookups that it answered without a store read
  LINKS, CACHE   the cache of its own slots, which is most of --cache-size
  LAG            time since its last completed journal sync began; about 200ms is normal

A region is up if one of its nodes has a lag below 3s, lagging if none has, and unreachable if none
answers.

Nodes compare their shared settings every 10s, by keyed digests, so no value leaves its node.
hopring consume is no member, so check its --click-retention-days yourself.`,
		Example: "  hopring ring status --server http://10.0.0.1:8080",
		Args:    cobra.NoArgs,
		RunE: ringAction(f, func(cmd *cobra.Command, c *client.Client, _ []string) error {
			status, err := c.Ring(cmd.Context())
			if err != nil {
				return err
			}
			if f.json {
				return printJSON(cmd, status)
			}
			return printRing(cmd.OutOrStdout(), status)
		}),
	}
}

func newRingOwnerCommand(f *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "owner CODE",
		Short:   "Name the node that caches a code",
		Example: "  hopring ring owner SpringSale",
		Args:    cobra.ExactArgs(1),
		RunE: ringAction(f, func(cmd *cobra.Command, c *client.Client, args []string) error {
			if args[0] == "" {
				return usageErrorf("the code is empty")
			}
			owner, err := c.RingOwner(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if f.json {
				return printJSON(cmd, owner)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), printable(owner.Owner))
			return err
		}),
	}
}
