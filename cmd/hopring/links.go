package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/transfer/urllist"
	"hopring/internal/wire"
	"hopring/store"
)

func init() { register(newLinksCommand) }

func newLinksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "links",
		Short: "Read, list, edit, disable and delete links",
		Long: `Read, list, edit, disable and delete links. A CODE is on the default domain, or on --domain. It may
also be written as its short URL, on any of the domains.`,
		Example: "  hopring links list\n  hopring links disable promo\n  hopring links get promo --domain go.example.com",
	}
	f := addClientFlags(cmd)
	f.addDomainFlag(cmd, "the short `domain` that a CODE is on, or whose links alone are listed; \"default\" is that of the base URL")
	setDisabled := func(disabled bool) linkAction {
		return func(cmd *cobra.Command, c *client.Client, code string) (wire.Link, error) {
			return c.Edit(cmd.Context(), code, map[string]any{"disabled": disabled}, 0)
		}
	}
	cmd.AddCommand(
		newLinksListCommand(f),
		newLinksEditCommand(f),
		eachLink(f, "get", "Show links", func(cmd *cobra.Command, c *client.Client, code string) (wire.Link, error) {
			return c.Get(cmd.Context(), code)
		}),
		eachLink(f, "disable", "Make links answer 410 until they are enabled", setDisabled(true)),
		eachLink(f, "enable", "Make disabled links redirect again", setDisabled(false)),
		eachLink(f, "delete", "Delete links for good; their codes are never used again", func(cmd *cobra.Command, c *client.Client, code string) (wire.Link, error) {
			return wire.Link{}, c.Delete(cmd.Context(), code)
		}),
	)
	return cmd
}

// A linkAction returns the link to show, or a zero one if it is gone.
type linkAction func(cmd *cobra.Command, c *client.Client, code string) (wire.Link, error)

// eachLink makes a command that goes on past a refusal, and reports them all at the end.
func eachLink(f *clientFlags, name, short string, act linkAction) *cobra.Command {
	return &cobra.Command{
		Use: name + " CODE...", Short: short, Example: "  hopring links " + name + " promo", Args: cobra.MinimumNArgs(1),
		RunE: f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			var failures []error
			for _, arg := range args {
				err := f.withLink(cmd, c, arg, func(c *client.Client, name linkName) error {
					link, err := act(cmd, c, name.code)
					if err != nil {
						return err
					}
					return printLink(cmd, f.json, name, link)
				})
				if err != nil {
					failures = append(failures, fmt.Errorf("%s: %w", arg, err))
					if wire.StatusOf(err)/100 != 4 {
						break
					}
				}
			}
			return errors.Join(failures...)
		}),
	}
}

func newLinksEditCommand(f *clientFlags) *cobra.Command {
	var patch map[string]any
	var version int64
	cmd := eachLink(f, "edit", "Change the destination or options of links", func(cmd *cobra.Command, c *client.Client, code string) (wire.Link, error) {
		return c.Edit(cmd.Context(), code, patch, version)
	})
	cmd.Example = `  hopring links edit promo --url https://example.com/autumn --expires never
  hopring links edit promo --tag print --tag 2040    # replaces its tags; --tag "" removes them`
	options := addLinkFlags(cmd)
	destination := cmd.Flags().String("url", "", "the new destination")
	cmd.Flags().Int64Var(&version, "if-version", 0, "fail unless the link still has this `version`")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if patch = options.patch(); cmd.Flag("url").Changed {
			patch["long_url"] = *destination
		}
		if err := urllist.NewLine(1, *destination).Err; err != nil {
			return usageErrorf("--url: %w", err)
		}
		if len(patch) == 0 {
			return usageErrorf("say what to change, such as --url or --expires")
		}
		return nil
	}
	return cmd
}

func newLinksListCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List links, newest first",
		Example: "  hopring links list --tag print\n  hopring links list --prefix docs/ --limit 0 --json",
		Args:    cobra.NoArgs,
	}
	var q store.ListQuery
	cmd.Flags().StringVar(&q.Owner, "owner", "", "only this owner's links; an admin sees everyone's by default")
	tags := cmd.Flags().StringArray("tag", nil, "only links with this `tag`; repeat it for links with all of several")
	cmd.Flags().StringVar(&q.Prefix, "prefix", "", "only aliases that start with this, in order of code")
	limit := cmd.Flags().Uint32("limit", 50, "how many to list, or 0 for all")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, _ []string) error {
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		var column domainColumn
		for shown := 0; *limit == 0 || shown < int(*limit); {
			if q.Limit = wire.MaxBatch; *limit != 0 {
				q.Limit = min(q.Limit, int(*limit)-shown)
			}
			page, err := c.List(cmd.Context(), q, *tags...)
			if err != nil {
				return err
			}
			// A later page may be the first to need the column, and then has a header of its own.
			widened := !bool(column) && slices.ContainsFunc(page.URLs, func(link wire.Link) bool { return isAdded(link.Domain) })
			if column = column || domainColumn(widened); !f.json && (q.Cursor == "" || widened) {
				fmt.Fprintf(table, "CODE\t%sCREATED\tSTATE\tDESTINATION\n", column.header())
			}
			for _, link := range page.URLs {
				if !f.json {
					fmt.Fprintf(table, "%s\t%s%s\t%s\t%s\n", printable(link.Code), column.cell(link.Domain),
						link.CreatedAt.Format(time.DateOnly), linkState(link), printable(link.LongURL))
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
	return cmd
}

func linkState(link wire.Link) string {
	switch {
	case link.DomainRemoved:
		return "domain removed"
	case link.LongURL == "":
		return "expired"
	case link.Disabled:
		return "disabled"
	}
	return "active"
}

func printLink(cmd *cobra.Command, json bool, name linkName, link wire.Link) error {
	switch {
	case link.Code == "" && json && isAdded(name.domain):
		return printJSON(cmd, map[string]any{"code": name.code, "domain": name.domain, "deleted": true})
	case link.Code == "" && json:
		return printJSON(cmd, map[string]any{"code": name.code, "deleted": true})
	case link.Code == "":
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "Deleted", name)
		return err
	case json:
		return printJSON(cmd, link)
	}
	expires := "never"
	if link.ExpiresAt != nil {
		expires = link.ExpiresAt.Format(time.RFC3339)
	}
	return printDetails(cmd, link.ShortURL, [][2]string{
		{"Destination", link.LongURL}, {"State", linkState(link)}, {"Title", link.Title}, {"Tags", strings.Join(link.Tags, ", ")},
		{"Status", fmt.Sprint(link.RedirectStatus)}, {"Forward query", fmt.Sprint(link.ForwardQuery)},
		{"Created", link.CreatedAt.Format(time.RFC3339)}, {"Expires", expires}, {"Owner", link.Owner}, {"Version", fmt.Sprint(link.Version)},
	})
}
