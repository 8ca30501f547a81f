package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"hopring/internal/region"
	"hopring/internal/role"
	"hopring/store"
)

func (c *storeCommand) newRegionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "regions",
		Short: "Turn a keyspace over to several regions, and see how they are",
		Long: `A region is a Cassandra datacenter with a ring of its own. docs/regions.md has the steps that go with
these commands. --replicas, W and R count within a region, and W and R must be one or quorum.

While a region is cut off:
  - Elsewhere, a generated link that never left it answers 503 and is missing from lists. Statistics
    name the region under missing_regions, unless clicks go through Kafka.
  - There, an unknown code answers 503, and a domain that was added meanwhile gets the default
    domain's links. Click limits and generated creates last as long as what a node has in hand, which
    is an hour's codes at its recent rate, from 32,768 to 4 million.
  - A node that starts there redirects, but caches nothing new and serves only the API of the ring.

With three replicas in each region, the others may act as if cut off for about 20s, until Cassandra
has noticed the loss. That follows from its design, and has not been measured. Repeat any write that
got 503, above all the revocation of a key, which may otherwise hold in some regions only.`,
		Example: "  hopring store regions status --cassandra 10.0.0.1 --cassandra-dc eu",
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "enable",
		Short: "Put a keyspace that has one datacenter in the mode for several regions",
		Long: `Put a keyspace that has one datacenter in the mode for several regions. Running nodes go on, but from
then on a node starts only with --regions, and earlier releases not at all. It cannot be undone, so
back up first. Restart every node before you add replicas in another datacenter.`,
		Example: "  hopring store regions enable --cassandra 10.0.0.1",
		Args:    cobra.NoArgs,
		RunE:    c.onKeyspace(c.enableRegions),
	}, &cobra.Command{
		Use:     "status",
		Short:   "Show the mode, each region's replicas, and whether they answer",
		Example: "  hopring store regions status --cassandra 10.0.0.1 --cassandra-dc eu",
		Args:    cobra.NoArgs,
		RunE:    c.onKeyspace(c.showRegions),
	}, &cobra.Command{
		Use:   "order NAME,NAME...",
		Short: "Change the order that --regions must have",
		Long: `Change the order that --regions must have, and then restart the nodes with it, one at a time. The
first region that is up appends to the journal for all, so its aliases and edits are the quickest.`,
		Example: "  hopring store regions order us,eu,ap --cassandra 10.0.0.1 --cassandra-dc eu",
		Args:    cobra.ExactArgs(1),
		RunE:    c.onKeyspace(c.orderRegions),
	})
	return cmd
}

// keyspace is the role of a store on Cassandra.
type keyspace interface {
	AddColumns(ctx context.Context) error
	EnableRegions(ctx context.Context) error
	OrderRegions(ctx context.Context, names []string) error
	RegionStatus(ctx context.Context) (region.Status, error)
	Region() string
}

func (c *storeCommand) onKeyspace(run func(*cobra.Command, keyspace, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if !c.onCassandra() {
			return usageErrorf("regions need --cassandra")
		}
		c.cassandra.MustExist = true
		return c.with(cmd, "asking", func(s store.Store, bar *progress) error {
			bar.hide()
			return run(cmd, role.Must[keyspace](s), args)
		})
	}
}

func (c *storeCommand) enableRegions(cmd *cobra.Command, s keyspace, _ []string) error {
	if err := s.EnableRegions(cmd.Context()); err != nil {
		return err
	}
	return c.report(cmd, map[string]any{"enabled": true},
		"Put %s in the mode for several regions. Restart every node with --regions %s=HOST:PORT before you add a datacenter to it.", c.name(), s.Region())
}

func (c *storeCommand) orderRegions(cmd *cobra.Command, s keyspace, args []string) error {
	names := strings.Split(args[0], ",")
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	if err := s.OrderRegions(cmd.Context(), names); err != nil {
		return err
	}
	return c.report(cmd, map[string]any{"order": names}, "Nodes now start only if --regions has the order %s. Restart each with it.", strings.Join(names, ", "))
}

func (c *storeCommand) showRegions(cmd *cobra.Command, s keyspace, _ []string) error {
	status, err := s.RegionStatus(cmd.Context())
	if err != nil {
		return err
	} else if c.json {
		return printJSON(cmd, status)
	}
	return printKeyspace(cmd.OutOrStdout(), status, s.Region())
}

func lacksRegion(ctx context.Context, s keyspace) bool {
	status, _ := s.RegionStatus(ctx) // this only explains another error
	return status.NotEverywhere != "" && status.NoMajority == ""
}

func printKeyspace(out io.Writer, status region.Status, asked string) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "DATACENTER\tREPLICAS")
	for _, r := range status.Regions {
		fmt.Fprintf(w, "%s\t%d\n", printable(r.Name), r.Replicas)
	}
	fmt.Fprintln(w)
	for _, note := range keyspaceNotes(status, asked) {
		fmt.Fprintln(w, printable(note))
	}
	return w.Flush()
}

func keyspaceNotes(status region.Status, asked string) []string {
	if !status.Enabled {
		return []string{"The keyspace is in the mode for one region, so every node must use the same datacenter."}
	}
	notes := []string{"The keyspace is in the mode for several regions."}
	if status.Ordered {
		notes = append(notes, "--regions must list them in this order.")
	}
	if !status.Filled {
		notes = append(notes, asked+" has yet to be rebuilt, and no node can start there.")
	}
	switch {
	case status.NoMajority != "":
		return append(notes, "No majority of the replicas answers, so "+asked+" can only redirect and generate links: "+status.NoMajority)
	case status.NotEverywhere != "":
		return append(notes, "A majority of the replicas answers, but not every region: "+status.NotEverywhere)
	}
	return append(notes, "Every region answers.")
}
