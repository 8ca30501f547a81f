package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/ringplan"
	"hopring/internal/wire"
	"hopring/ring"
)

func newRingPlanCommand(f *clientFlags) *cobra.Command {
	var members, add, remove, weights []string
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what a resize would move, and change nothing",
		Long: `Show the shares after a resize, what would move, and whether the cached links would fit. It changes
nothing. The ideal is what would move if shares were exact. They are not quite, so fewer slots can move.`,
		Example: `  hopring ring plan --add edge-4 --remove edge-1 --weight edge-2=2
  hopring ring plan --members a,b,c=2 --add d    # offline`,
		Args: cobra.NoArgs,
		RunE: ringAction(f, func(cmd *cobra.Command, c *client.Client, _ []string) error {
			change, err := parseChange(add, remove, weights)
			if err != nil {
				return err
			}
			var plan wire.RingPlan
			if cmd.Flags().Changed("members") {
				plan, err = planOffline(members, change)
			} else {
				plan, err = c.PlanRing(cmd.Context(), change)
			}
			if err != nil {
				return err
			}
			if f.json {
				return printJSON(cmd, plan)
			}
			return printPlan(cmd.OutOrStdout(), plan)
		}),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&add, "add", nil, "nodes to add, each `NAME` or NAME=WEIGHT")
	flags.StringSliceVar(&remove, "remove", nil, "nodes to remove, by `NAME`")
	flags.StringSliceVar(&weights, "weight", nil, "new weights, each `NAME=WEIGHT`")
	flags.StringSliceVar(&members, "members", nil, "plan offline from these nodes, each `NAME` or NAME=WEIGHT")
	return cmd
}

// parseMember reads NAME, whose weight is 1, or NAME=WEIGHT.
func parseMember(text string) (m wire.RingMember, err error) {
	name, weight, given := strings.Cut(strings.TrimSpace(text), "=")
	if m.Name, m.Weight = name, 1; given {
		m.Weight, err = parseWeight(weight)
	}
	return m, err
}

func parseChange(add, remove, weights []string) (wire.RingChange, error) {
	change := wire.RingChange{Remove: remove, Weights: map[string]int{}}
	for i, text := range slices.Concat(add, weights) {
		m, err := parseMember(text)
		if err != nil {
			return change, err
		}
		if i < len(add) {
			change.Add = append(change.Add, m.Name)
		} else if !strings.Contains(text, "=") {
			return change, usageErrorf("--weight takes NAME=WEIGHT, not %q", text)
		}
		change.Weights[m.Name] = m.Weight
	}
	return change, nil
}

func planOffline(names []string, change wire.RingChange) (wire.RingPlan, error) {
	var members []wire.RingMember
	for _, text := range names {
		m, err := parseMember(text)
		if err != nil {
			return wire.RingPlan{}, err
		}
		members = append(members, m)
	}
	plan, err := ringplan.Plan(members, change)
	plan.Owners = nil
	return plan, err
}

func printPlan(out io.Writer, plan wire.RingPlan) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "NAME\tWEIGHT\tSHARE BEFORE\tSHARE AFTER\tCACHE AFTER")
	var short []string
	for _, m := range plan.Members {
		weight, cache := strconv.Itoa(m.After.Weight), "-"
		if m.Before.Weight != m.After.Weight {
			weight = fmt.Sprintf("%d → %d", m.Before.Weight, m.After.Weight)
		}
		if plan.Fits != nil && m.After.Weight > 0 {
			cache = cacheUse(m.After.CacheBytes, m.CacheCapacity)
		}
		if m.After.CacheBytes > m.CacheCapacity {
			short = append(short, printable(m.Name))
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", printable(m.Name), weight, sharePercent(m.Before.Share), sharePercent(m.After.Share), cache)
	}

	fmt.Fprintf(w, "\n%d of %d slots move (%s)", plan.MovedSlots, ring.Slots, sharePercent(float64(plan.MovedSlots)/ring.Slots))
	if plan.IdealSlots > 0 {
		fmt.Fprintf(w, ", %.2f times the ideal of %.0f", float64(plan.MovedSlots)/plan.IdealSlots, plan.IdealSlots)
	}
	if plan.MovedLinks != nil {
		fmt.Fprintf(w, ", with about %s cached links", humanize.Comma(*plan.MovedLinks))
	}
	if plan.LeastSlots > 0 {
		fmt.Fprintf(w, ".\nThe ideal is for exact shares. The least possible for these shares is %d", plan.LeastSlots)
	}
	switch {
	case plan.Fits == nil:
		fmt.Fprintln(w, ".\nWhether the cached links fit can only be told from a running ring.")
	case *plan.Fits:
		fmt.Fprintln(w, ".\nThe cached links will still fit.")
	default:
		fmt.Fprintf(w, ".\nThe cached links will not all fit on %s, so the coldest will be read from the store again.\n", strings.Join(short, ", "))
	}
	return w.Flush()
}
