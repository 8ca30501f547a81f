package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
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
		Use:     "status",
		Short:   "Show each member's state, share, load and cache",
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

func printRing(out io.Writer, status wire.Ring) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "NAME\tSTATE\tADDRESS\tVERSION\tWEIGHT\tSHARE\tREQ/S\tHITS\tLINKS\tCACHE\tLAG")
	for _, m := range slices.Concat(status.Members, status.Dead) {
		weight, load := strconv.Itoa(m.Weight), "-\t-\t-\t-\t-"
		if m.NextWeight != 0 {
			weight += " → " + strconv.Itoa(m.NextWeight)
		}
		if r := m.Report; r != nil {
			hits := "-"
			if r.HitRatio != nil {
				hits = sharePercent(*r.HitRatio)
			}
			load = fmt.Sprintf("%s\t%s\t%s\t%s\t%v", humanize.Comma(int64(r.RequestRate+0.5)), hits, humanize.Comma(r.CachedLinks),
				cacheUse(r.CacheBytes, r.CacheCapacity), time.Duration(r.JournalLag*float64(time.Second)).Round(time.Millisecond))
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", printable(m.Name), printable(m.State), printable(cmp.Or(m.Address, "-")),
			printable(m.Version), weight, sharePercent(m.Share), load)
	}
	fmt.Fprintln(w)
	for _, note := range ringNotes(status) {
		fmt.Fprintln(w, printable(note))
	}
	return w.Flush()
}

// ringNotes says in words what an operator should know, ending with whether the nodes agree.
func ringNotes(status wire.Ring) (notes []string) {
	var dissent []string
	for _, m := range status.Members {
		r := m.Report
		if r == nil {
			notes = append(notes, fmt.Sprintf("%s does not answer %s, which reads its links from the store.", m.Name, status.Node))
			continue
		}
		if r.Handover != nil {
			notes = append(notes, describeChange(m)+".")
		}
		if len(r.Silent) > 0 && m.Name != status.Node {
			notes = append(notes, fmt.Sprintf("%s cannot reach %s.", m.Name, strings.Join(r.Silent, ", ")))
		}
		if r.Checksum != status.Checksum {
			dissent = append(dissent, m.Name+" has "+r.Checksum)
		}
	}
	for _, m := range status.Dead {
		notes = append(notes, fmt.Sprintf("%[1]s is dead. Start it again, or run: hopring ring forget %[1]s", m.Name))
	}
	notes = append(notes, featureNotes(status.Features)...)
	if len(dissent) > 0 {
		return append(notes,
			fmt.Sprintf("The nodes disagree about the ring: %s has checksum %s, but %s.", status.Node, status.Checksum, strings.Join(dissent, ", ")),
			"That costs cache hits, never a wrong answer. If it lasts, check the gossip ports between them.")
	}
	return append(notes, fmt.Sprintf("Every node that answers agrees on the ring (checksum %s).", status.Checksum))
}

// featureNotes says what an upgrade has yet to allow, and what stands in the way of a rollback.
func featureNotes(features []wire.RingFeature) (notes []string) {
	for _, f := range features {
		if len(f.HeldBackBy) > 0 {
			notes = append(notes, fmt.Sprintf("%s is held back by %s, until every node is upgraded.", f.Name, strings.Join(f.HeldBackBy, ", ")))
		}
		switch {
		case f.InUse == nil:
		case *f.InUse && f.Final:
			notes = append(notes, fmt.Sprintf("%s is in use, so a release without it can no longer open the store.", f.Name))
		case *f.InUse:
			notes = append(notes, fmt.Sprintf("%s is in use. A release without it can still open the store.", f.Name))
		case f.Final:
			notes = append(notes, fmt.Sprintf("Using %s rules out a rollback to a release without it, so back up first.", f.Name))
		}
	}
	if slices.ContainsFunc(features, func(f wire.RingFeature) bool { return f.InUse == nil }) {
		notes = append(notes, "The store did not say in time which features are in use. Ask again before a rollback.")
	}
	return notes
}

func describeChange(m wire.RingMember) string {
	switch r := m.Report; {
	case r == nil:
		return m.Name + " does not answer"
	case r.Handover != nil && r.Handover.WaitingFor != "":
		return fmt.Sprintf("%s is waiting for the hand-over of %s", m.Name, r.Handover.WaitingFor)
	case r.Handover != nil:
		return fmt.Sprintf("%s: %s of %s cached links handed over", m.Name, humanize.Comma(r.Handover.Links), humanize.Comma(r.Handover.Total))
	case m.State == wire.StateLeaving && m.Slots == 0:
		return m.Name + " has no slots left, and is finishing its requests"
	}
	return m.Name + " is starting its hand-over"
}

func sharePercent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func cacheUse(used, capacity int64) string {
	return humanize.IBytes(uint64(used)) + " of " + humanize.IBytes(uint64(capacity))
}
