package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
)

func newLinksHistoryCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history CODE",
		Short:   "Show who changed a link, what and when",
		Example: "  hopring links history promo\n  hopring links history promo --limit 0 --json",
		Args:    cobra.ExactArgs(1),
	}
	limit := cmd.Flags().Uint32("limit", 20, "how many versions to show, or 0 for all")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
		return f.withLink(cmd, c, args[0], func(c *client.Client, name linkName) error {
			more, err := printHistory(cmd, f.json, c, name.code, "", int(*limit))
			if more {
				cmd.PrintErrln("There are more: --limit 0 shows them all.")
			}
			return err
		})
	})
	return cmd
}

func newLinksRevertCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revert CODE VERSION",
		Short: "Make a link as it was in an earlier version",
		Long: `Make a link as it was in an earlier version, which hopring links history lists. That is an edit like
any other. The owner, the lock and the password stay, and so does the expiry if the old one has passed.`,
		Example: "  hopring links revert promo 3",
		Args:    cobra.ExactArgs(2),
	}
	current := cmd.Flags().Int64("if-version", 0, "fail unless the link still has this `version`")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
		old, err := strconv.ParseInt(args[1], 10, 64)
		if err != nil || old < 1 {
			return usageErrorf("VERSION is a number from hopring links history, and %q is none", args[1])
		}
		return f.withLink(cmd, c, args[0], func(c *client.Client, name linkName) error {
			link, err := c.Revert(cmd.Context(), name.code, old, *current)
			if err != nil {
				return err
			} else if f.json {
				return printJSON(cmd, link)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Reverted %s to version %d.\n", name, old)
			if _, err := printHistory(cmd, false, c, name.code, fmt.Sprint(link.Version), 1); err != nil {
				cmd.PrintErrln("What that changed could not be read:", err) // the revert must not seem to have failed
			}
			return nil
		})
	})
	return cmd
}

// printHistory prints up to limit versions, or all for 0. Each waits for the one before it, which has the old values.
func printHistory(cmd *cobra.Command, json bool, c *client.Client, code, cursor string, limit int) (more bool, _ error) {
	var waiting []wire.Version
	for shown, ended := 0, false; ; shown++ {
		for len(waiting) < 2 && !ended {
			page, err := c.History(cmd.Context(), code, cursor, min(cmp.Or(limit, wire.MaxHistoryPage)+1, wire.MaxHistoryPage))
			if err != nil {
				return false, err
			}
			waiting, cursor, ended = append(waiting, page.Versions...), page.NextCursor, page.NextCursor == ""
		}
		if len(waiting) == 0 || limit > 0 && shown == limit {
			return len(waiting) > 0, nil
		}
		var err error
		if json {
			err = printJSON(cmd, waiting[0])
		} else {
			err = printVersion(cmd, waiting[0], waiting[min(1, len(waiting)-1)])
		}
		if waiting = waiting[1:]; err != nil {
			return false, err
		}
	}
}

func printVersion(cmd *cobra.Command, v, before wire.Version) error {
	var rows [][2]string
	switch {
	case v.Deleted:
		rows = [][2]string{{"Deleted", "with its history"}}
	case v.Changed == nil:
		for _, f := range versionFields {
			if text := f.text(v.Link); text != f.text(wire.Link{RedirectStatus: 302}) {
				rows = append(rows, [2]string{f.label, text})
			}
		}
	case len(v.Changed) == 0:
		rows = [][2]string{{"Changed", "nothing"}}
	}
	for _, member := range v.Changed {
		rows = append(rows, changeRow(member, before.Link, v.Link))
	}
	if v.Missing > 0 && !v.Deleted {
		rows = append(rows, [2]string{"Not kept", english.Plural(int(v.Missing), "version", "") + " before this one"})
	}
	return printDetails(cmd, fmt.Sprintf("Version %d, %s, by %s", v.Version, v.UpdatedAt.Format(time.RFC3339), authorOf(v.Link)), rows)
}

func authorOf(link wire.Link) string {
	if link.UpdatedByName != "" {
		return link.UpdatedByName + " (" + link.UpdatedBy + ")"
	}
	return cmp.Or(link.UpdatedBy, "an unknown key")
}

func changeRow(member string, before, after wire.Link) [2]string {
	for _, f := range versionFields {
		if f.member != member {
			continue
		}
		if from, to := f.text(before), f.text(after); from != to {
			return [2]string{f.label, cmp.Or(from, "none") + " → " + cmp.Or(to, "none")}
		}
		return [2]string{f.label, "changed"}
	}
	return [2]string{member, "changed"}
}

// versionFields spell the members that a history may name.
var versionFields = []struct {
	member, label string
	text          func(wire.Link) string
}{
	{"long_url", "Destination", func(l wire.Link) string { return l.LongURL }},
	{"owner", "Owner", func(l wire.Link) string { return l.Owner }},
	{"title", "Title", func(l wire.Link) string { return l.Title }},
	{"tags", "Tags", func(l wire.Link) string { return strings.Join(l.Tags, ", ") }},
	{"disabled", "Disabled", func(l wire.Link) string { return fmt.Sprint(l.Disabled) }},
	{"locked", "Locked", func(l wire.Link) string { return fmt.Sprint(l.Locked) }},
	{"redirect_status", "Status", func(l wire.Link) string { return fmt.Sprint(l.RedirectStatus) }},
	{"forward_query", "Forward query", func(l wire.Link) string { return fmt.Sprint(l.ForwardQuery) }},
	{"forward_path", "Forward path", func(l wire.Link) string { return fmt.Sprint(l.ForwardPath) }},
	{"expires_at", "Expires", expiryOf},
	{"starts_at", "Starts", deciding("Starts")},
	{"max_clicks", "Click limit", deciding("Click limit")},
	{"fallback_url", "Fallback", deciding("Fallback")},
	{"password", "Password", deciding("Password")},
	{"rules", "Rules", deciding("Rule ")},
	{"split", "Split", deciding("Split ")},
	{"nearest", "Places", deciding("Place ")},
}

// deciding joins those of a link's decidingRows whose names start alike.
func deciding(prefix string) func(wire.Link) string {
	return func(link wire.Link) string {
		var values []string
		for _, row := range decidingRows(link) {
			if strings.HasPrefix(row[0], prefix) {
				values = append(values, row[1])
			}
		}
		return strings.Join(values, "; ")
	}
}
