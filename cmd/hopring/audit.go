package main

import (
	"cmp"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
)

func init() { register(newAuditCommand) }

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "Show who changed keys, domains, owners and the ring, newest first",
		Example: "  hopring audit\n  hopring audit --limit 0 --json > changes.jsonl",
		Args:    cobra.NoArgs,
	}
	f := addClientFlags(cmd)
	limit := cmd.Flags().Int("limit", 50, "how many changes to show, or 0 for all")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, _ []string) error {
		if *limit < 0 {
			return usageErrorf("--limit cannot be negative")
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		show := func(change wire.Change) error { return printJSON(cmd, change) }
		if !f.json {
			fmt.Fprintln(table, "TIME\tBY\tACTION\tTARGET\tDETAIL")
			show = func(change wire.Change) error { return printChange(table, change) }
		}
		for cursor, shown := "", 0; ; {
			page, err := c.Changes(cmd.Context(), cursor, min(cmp.Or(max(*limit-shown, 0), wire.MaxBatch), wire.MaxBatch))
			for i := 0; err == nil && i < len(page.Changes); i++ {
				err = show(page.Changes[i])
			}
			if err != nil {
				return err
			}
			cursor, shown = page.NextCursor, shown+len(page.Changes)
			if err := table.Flush(); err != nil || cursor == "" {
				return err
			} else if shown == *limit {
				cmd.PrintErrln("There are earlier changes; --limit 0 shows all.")
				return nil
			}
		}
	})
	return cmd
}

func printChange(table *tabwriter.Writer, c wire.Change) error {
	// Anybody's key may be named admin, so the id stands beside the name.
	by := c.By.ID
	if c.By.Name != "" && c.By.Name != c.By.ID {
		by = fmt.Sprintf("%s (%s)", c.By.Name, c.By.ID)
	}
	if c.Unsure {
		c.Action += " (may have failed)"
	}
	_, err := fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", c.At.Format(time.RFC3339), printable(by), printable(c.Action), printable(c.Target), printable(c.Detail))
	return err
}
