package main

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
)

func init() { register(newBlockCommand) }

func newBlockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "block",
		Short:   "Stop the links to a site, and overrule Safe Browsing",
		Example: "  hopring block add phish.example --note 'ticket 4711'\n  hopring block list",
	}
	f := addClientFlags(cmd)
	cmd.AddCommand(newBlockAddCommand(f), newBlockRemoveCommand(f), newBlockListCommand(f), newBlockOverruleCommand(f))
	return cmd
}

// addHostsFlag returns the way to the hosts of a command: its arguments, or the bytes of a file, which the node reads.
func addHostsFlag(cmd *cobra.Command) func(args []string) (any, error) {
	name := cmd.Flags().StringP("file", "f", "", "`file` with a host on each line, or a hosts file; - for standard input")
	return func(args []string) (any, error) {
		if (*name == "") == (len(args) == 0) {
			return nil, usageErrorf("give either hosts or --file")
		} else if *name == "" {
			return wire.Hosts{Hosts: args}, nil
		}
		data, err := readText(cmd, *name, wire.MaxHostsBody)
		return []byte(data), err
	}
}

func counted(n int, thing string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, thing, "")
}

func newBlockAddCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add [HOST...]",
		Short: "Block hosts and their subdomains, and count the links that this stops",
		Example: `  hopring block add phish.example --dry-run
  hopring block add phish.example 203.0.113.7 --note 'ticket 4711'
  hopring block add --file hosts.txt`,
	}
	read := addHostsFlag(cmd)
	note := cmd.Flags().String("note", "", "why, for other admins")
	dryRun := cmd.Flags().Bool("dry-run", false, "only count the links")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
		hosts, err := read(args)
		if err != nil {
			return err
		}
		done, err := c.Block(cmd.Context(), hosts, *note, *dryRun)
		if err != nil {
			return err
		} else if f.json {
			return printJSON(cmd, done)
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), describeBlocking(done, *dryRun))
		return err
	})
	return cmd
}

func describeBlocking(done wire.Blocking, dryRun bool) string {
	var text strings.Builder
	did, stops := "Blocked", "stops"
	if dryRun {
		did, stops = "Would block", "would stop"
	}
	fmt.Fprintf(&text, "%s %s", did, counted(done.Added, "host"))
	if done.Existing > 0 {
		fmt.Fprintf(&text, ", besides %s on the list already", humanize.Comma(int64(done.Existing)))
	}
	switch {
	case done.Exact:
		fmt.Fprintf(&text, ". This %s %s.\n", stops, counted(done.Links, "link"))
	case done.Links > 0:
		fmt.Fprintf(&text, ". This %s at least %s; the count was cut short.\n", stops, counted(done.Links, "link"))
	default:
		fmt.Fprintf(&text, ". The count was cut short before it found any link that this %s.\n", stops)
	}
	for _, link := range done.Examples {
		fmt.Fprintln(&text, " ", printable(link))
	}
	if done.Links > len(done.Examples) {
		fmt.Fprintln(&text, "  and more; hopring links list --host HOST lists them")
	}
	return text.String()
}

func newBlockRemoveCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{Use: "remove [HOST...]", Short: "Unblock hosts, so that their links redirect again", Example: "  hopring block remove phish.example"}
	read := addHostsFlag(cmd)
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
		hosts, err := read(args)
		if err != nil {
			return err
		}
		done, err := c.Unblock(cmd.Context(), hosts)
		if err != nil {
			return err
		} else if f.json {
			return printJSON(cmd, done)
		}
		for _, cover := range done.StillBlocked {
			where := "the list"
			if cover.InFile {
				where = "the node's --blocklist file"
			}
			cmd.PrintErrf("%s stays blocked, as %s has %s.\n", printable(cover.Host), where, printable(cover.By))
		}
		if done.Absent > 0 {
			cmd.PrintErrf("The list did not have %s.\n", counted(done.Absent, "host"))
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Unblocked %s.\n", counted(done.Removed, "host"))
		return err
	})
	return cmd
}

func newBlockListCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list [TEXT]",
		Short:   "List the blocked hosts, newest first, in a form that --file and serve --blocklist read",
		Example: "  hopring block list\n  hopring block list www.phish.example    # the entries that block it\n  hopring block list --overrules",
		Args:    cobra.MaximumNArgs(1),
	}
	overrules := cmd.Flags().Bool("overrules", false, "list the URLs whose Safe Browsing verdicts are overruled")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
		path, table := wire.BlocklistPath, tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		if *overrules {
			path = wire.OverrulesPath
		}
		show := func(e wire.BlocklistEntry) error { return printJSON(cmd, e) }
		if !f.json {
			show = func(e wire.BlocklistEntry) error {
				about := strings.TrimSuffix(fmt.Sprintf("%s by %s: %s", e.CreatedAt.Format(time.RFC3339), cmp.Or(e.ByName, e.By), e.Note), ": ")
				_, err := fmt.Fprintf(table, "%s\t# %s\n", printable(e.Host+e.URL), printable(about))
				return err
			}
		}
		for cursor := ""; ; {
			page, err := c.Blocklist(cmd.Context(), path, strings.Join(args, ""), cursor)
			for i := 0; err == nil && i < len(page.Entries); i++ {
				err = show(page.Entries[i])
			}
			if err = cmp.Or(err, table.Flush()); err != nil {
				return err
			}
			if cursor = page.NextCursor; cursor == "" {
				if page.InFile > 0 && !*overrules {
					cmd.PrintErrf("The node's --blocklist file has %s besides.\n", counted(page.InFile, "host"))
				}
				return nil
			}
		}
	})
	return cmd
}

func newBlockOverruleCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "overrule URL",
		Short:   "Send visitors to exactly this URL, although Safe Browsing flags it",
		Example: "  hopring block overrule https://example.com/login --note 'our own page'\n  hopring block overrule https://example.com/login --undo",
		Args:    cobra.ExactArgs(1),
	}
	note := cmd.Flags().String("note", "", "why, for other admins")
	undo := cmd.Flags().Bool("undo", false, "heed Safe Browsing again")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) (err error) {
		done := "Safe Browsing is overruled for"
		if *undo {
			done, err = "Safe Browsing counts again for", c.WithdrawOverrule(cmd.Context(), args[0])
		} else {
			err = c.Overrule(cmd.Context(), wire.Overrule{URL: args[0], Note: *note})
		}
		if err != nil {
			return err
		} else if f.json {
			return printJSON(cmd, map[string]any{"url": args[0], "overruled": !*undo})
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), done, printable(args[0]))
		return err
	})
	return cmd
}

// describeBlocked is empty for a link that is not blocked. A verdict is hedged and credited, as Google's rules ask.
func describeBlocked(why *wire.Blocked) string {
	switch {
	case why == nil:
		return ""
	case why.Host != "":
		return fmt.Sprintf("%s is under %s, which is on the blocklist.", why.URL, why.Host)
	}
	threats := strings.ToLower(strings.ReplaceAll(strings.Join(why.Threats, ", "), "_", " "))
	return fmt.Sprintf("%s may be unsafe (suspected: %s). Advisory provided by Google: https://developers.google.com/safe-browsing/v4/advisory", why.URL, threats)
}
