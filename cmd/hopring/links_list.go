package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
	"hopring/store"
)

func newLinksListCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List links, newest first",
		Example: "  hopring links list --tag print\n  hopring links list --health broken\n  hopring links list --prefix docs/ --limit 0 --json",
		Args:    cobra.NoArgs,
	}
	listLinks(cmd, f)
	return cmd
}

func newLinksFindCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "find TEXT...",
		Short: "Search links by code, words, tag or host",
		Long: `Search links. TEXT is a code, a short URL, the start of an alias, or words that must all be in a link's
title, alias, tags or destinations, in any case. It may hold tag:NAME and host:NAME.
With shell completion, Tab suggests aliases and tags, the most clicked first.`,
		Example: "  hopring links find spring sale\n  hopring links find https://sho.rt/Ab3dE9x\n  hopring links find --host example.com --limit 0",
		Args: func(cmd *cobra.Command, args []string) error {
			if strings.TrimSpace(strings.Join(args, "")) == "" && !cmd.Flag("host").Changed && !cmd.Flag("tag").Changed && !cmd.Flag("health").Changed {
				return usageErrorf("say what to look for, or give --host or --tag")
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, typed string) (texts []string, _ cobra.ShellCompDirective) {
			_ = readEnvironment(cmd) // completion skips the hook that would
			if c, err := f.client(cmd); err == nil {
				ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
				defer cancel()
				found, _ := c.Suggest(ctx, strings.TrimPrefix(typed, "tag:")) // a shell has no place for an error
				for _, s := range found {
					texts = append(texts, printable(s.Query))
				}
			}
			return texts, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		},
	}
	listLinks(cmd, f)
	return cmd
}

// listLinks makes cmd print the links that its flags and its arguments choose.
func listLinks(cmd *cobra.Command, f *clientFlags) {
	var q store.ListQuery
	host := cmd.Flags().String("host", "", "only links that lead to this `host`, or to one below it")
	cmd.Flags().StringVar(&q.Owner, "owner", "", "only this owner's links; an admin sees everyone's by default")
	tags := cmd.Flags().StringArray("tag", nil, "only links with this `tag`; repeat it for links with all of several")
	cmd.Flags().StringVar(&q.Prefix, "prefix", "", "only aliases that start with this, in order of code")
	var health healthFlag
	cmd.Flags().Var(&health, "health", healthUsage)
	limit := cmd.Flags().Uint32("limit", 50, "how many to list, or 0 for all")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
		search := client.Search{Query: strings.Join(args, " "), Host: *host, Health: string(health)}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		var column domainColumn
		var last decidesColumn
		var states listStates
		warned := false
		defer func() {
			if states.unsure {
				cmd.PrintErrf("A link that is %q may be used up: hopring links get shows its clicks left.\n", stateLimited)
			}
		}()
		for shown := 0; *limit == 0 || shown < int(*limit); {
			if q.Limit = wire.MaxBatch; *limit != 0 {
				q.Limit = min(q.Limit, int(*limit)-shown)
			}
			page, err := c.Find(cmd.Context(), search, q, *tags...)
			if err != nil {
				return err
			}
			if page.Indexing && !warned {
				cmd.PrintErrln("The search index is not ready, so links are searched one by one.")
				warned = true
			}
			// A later page may be the first to need a column, and then has a header of its own.
			hadColumn, hadLast := column, last
			column = column || domainColumn(slices.ContainsFunc(page.URLs, func(link wire.Link) bool { return isAdded(link.Domain) }))
			last = last || decidesColumn(slices.ContainsFunc(page.URLs, decides))
			if !f.json && (q.Cursor == "" || column != hadColumn || last != hadLast) {
				fmt.Fprintf(table, "CODE\t%sCREATED\tSTATE\tDESTINATION%s\n", column.header(), last.cell("DECIDES BY"))
			}
			for _, link := range page.URLs {
				if !f.json {
					fmt.Fprintf(table, "%s\t%s%s\t%s\t%s%s\n", printable(link.Code), column.cell(link.Domain),
						link.CreatedAt.Format(time.DateOnly), states.of(cmd.Context(), c, link), printable(link.LongURL), last.cell(summary(link)))
				} else if err := printJSON(cmd, link); err != nil {
					return err
				}
			}
			shown, q.Cursor = shown+len(page.URLs), page.NextCursor
			if err := table.Flush(); err != nil || q.Cursor == "" {
				return err
			}
		}
		cmd.PrintErrln("There may be more: --limit 0 lists them all.")
		return nil
	})
}
