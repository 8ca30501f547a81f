package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"hopring/internal/retry"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
	"hopring/ring"
)

const (
	ringPollInterval = 200 * time.Millisecond
	// ringPollTimeout tells a node that is frozen from one that has drained and closed its port.
	ringPollTimeout = 10 * time.Second
	ringWaitUsage   = "how long to wait for the change; at 0 it is only started"
)

func newRingDrainCommand(f *clientFlags) *cobra.Command {
	var (
		force bool
		wait  time.Duration
	)
	cmd := &cobra.Command{
		Use:   "drain NAME",
		Short: "Make a node hand its cached links over, finish its requests and exit",
		Long: `Make a node hand its cached links over, finish its requests and exit, as SIGTERM does.
A supervisor that restarts it brings it back into the ring.`,
		Example: "  hopring ring drain edge-2",
		Args:    cobra.ExactArgs(1),
		RunE: ringAction(f, func(cmd *cobra.Command, c *client.Client, args []string) error {
			name := args[0]
			status, err := c.Ring(cmd.Context())
			if err == nil {
				err = c.Drain(cmd.Context(), name, force)
			}
			if err != nil || wait == 0 {
				return err
			}
			gone, err := awaitDeparture(cmd, c, name, wait)
			// A node that drains itself ends by closing the port that is being asked.
			if err != nil && (status.Node != name || !errors.Is(err, errServerGone)) {
				return err
			}
			outcome := describeDeparture(gone)
			if err != nil && gone.LastHandover == nil && len(status.Members) > 1 {
				outcome += " It closed before it told how its drain ended, which the other nodes show."
			}
			result := map[string]any{"name": name, "drained": true, "handover": gone.LastHandover}
			return ringOutcome(cmd, f, result, "%s\n%s", printable(outcome), printable(afterDrain(status, name)))
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "drain even the last active node")
	cmd.Flags().DurationVar(&wait, "wait", 10*time.Minute, ringWaitUsage)
	return cmd
}

// awaitDeparture returns the member as it was last seen.
func awaitDeparture(cmd *cobra.Command, c *client.Client, name string, wait time.Duration) (wire.RingMember, error) {
	last := wire.RingMember{Name: name}
	err := watchMember(cmd, c, name, wait, func(m *wire.RingMember) (bool, error) {
		if m != nil && (m.State == wire.StateLeaving || m.State == wire.StateLeft) {
			last = *m
			return m.State == wire.StateLeft, nil
		}
		// One that has stopped leaving was started again.
		return m == nil || last.State == wire.StateLeaving, nil
	})
	return last, err
}

// afterDrain says what to do next, given the ring as it was before the drain.
func afterDrain(before wire.Ring, name string) string {
	advice := "Stop its supervisor too, or it comes back."
	for _, m := range before.Members {
		if name == before.Node && m.Name != name && shownState(m) == wire.StateActive && m.Report.URL != "" {
			return fmt.Sprintf("%s It was the node that this command asked, so ask another: hopring ring status --server %s", advice, m.Report.URL)
		}
	}
	return advice
}

func newRingWeightCommand(f *clientFlags) *cobra.Command {
	var wait time.Duration
	cmd := &cobra.Command{
		Use:   "weight NAME W",
		Short: "Change a running node's share, with a warm hand-over",
		Long: `Change a running node's share, with a warm hand-over. The weight lasts until the node
restarts, so change its --weight too. Keep weights small: every node computes the placement at each
change, at a cost that grows with the square of the total weight.`,
		Example: "  hopring ring weight edge-2 3",
		Args:    cobra.ExactArgs(2),
		RunE: ringAction(f, func(cmd *cobra.Command, c *client.Client, args []string) error {
			name := args[0]
			weight, err := parseWeight(args[1])
			if err != nil {
				return err
			}
			if err := c.SetWeight(cmd.Context(), name, weight); err != nil || wait == 0 {
				return err
			}
			var now wire.RingMember
			if err := watchMember(cmd, c, name, wait, func(m *wire.RingMember) (bool, error) {
				if m == nil || m.State == wire.StateLeaving || m.State == wire.StateLeft || m.Weight != weight && m.NextWeight != weight {
					return false, fmt.Errorf("%s left, restarted or was given another weight meanwhile", name)
				}
				now = *m
				return m.State == wire.StateActive && m.NextWeight == 0, nil
			}); err != nil {
				return err
			}
			return ringOutcome(cmd, f, now, "%s has weight %d and %s of the slots.\nThat lasts until it restarts, so start it with --weight %[2]d to keep it.",
				name, weight, sharePercent(now.Share))
		}),
	}
	cmd.Flags().DurationVar(&wait, "wait", 10*time.Minute, ringWaitUsage)
	return cmd
}

func newRingForgetCommand(f *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "forget NAME",
		Short:   "Remove a dead member from the list",
		Example: "  hopring ring forget edge-2",
		Args:    cobra.ExactArgs(1),
		RunE: ringAction(f, func(cmd *cobra.Command, c *client.Client, args []string) error {
			if err := c.Forget(cmd.Context(), args[0]); err != nil {
				return err
			}
			return ringOutcome(cmd, f, map[string]any{"name": args[0], "forgotten": true}, "%s is forgotten.", args[0])
		}),
	}
}

func parseWeight(text string) (int, error) {
	weight, err := strconv.Atoi(text)
	if err != nil || weight < 1 || weight > ring.MaxWeight {
		return 0, usageErrorf("the weight %q is not a whole number from 1 to %d", text, ring.MaxWeight)
	}
	return weight, nil
}

func ringOutcome(cmd *cobra.Command, f *clientFlags, result any, format string, args ...any) error {
	if f.json {
		return printJSON(cmd, result)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), format+"\n", args...)
	return err
}

var errServerGone = errors.New("the change goes on, but the server stopped answering")

// watchMember reports a member's progress until done is satisfied. It passes nil
// for a member that is gone without a trace.
func watchMember(cmd *cobra.Command, c *client.Client, name string, wait time.Duration, done func(*wire.RingMember) (bool, error)) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), wait)
	defer cancel()
	for said := ""; ; {
		poll, endPoll := context.WithTimeout(ctx, ringPollTimeout)
		status, err := c.Ring(poll)
		endPoll()
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("stopped waiting for %s; its change goes on", name)
		case errors.Is(err, context.DeadlineExceeded):
			return fmt.Errorf("the server is frozen or cut off, so ask another node what became of %s: %w", name, err)
		case err != nil:
			return fmt.Errorf("%w: %w", errServerGone, err)
		}
		named := func(m wire.RingMember) bool { return m.Name == name }
		if slices.ContainsFunc(status.Dead, named) {
			return fmt.Errorf("%s died before its hand-over was done; its slots refill from the store", name)
		}
		var member *wire.RingMember
		known := slices.Concat(status.Members, status.Left)
		if i := slices.IndexFunc(known, named); i >= 0 {
			member = &known[i]
		}
		if finished, err := done(member); finished || err != nil {
			return err
		}
		if line := describeChange(*member); line != said {
			cmd.PrintErrln(printable(line))
			said = line
		}
		retry.Sleep(ctx, ringPollInterval)
	}
}
