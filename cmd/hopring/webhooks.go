package main

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
)

func init() { register(newWebhooksCommand) }

const webhookEventsUsage = "`types` of event to send, such as link.created,link.broken, or all"

func newWebhooksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "webhooks",
		Short:   "Have events sent to a URL of yours",
		Example: "  hopring webhooks create https://example.com/hooks\n  hopring webhooks list",
	}
	f := addClientFlags(cmd)
	cmd.AddCommand(
		newWebhooksCreateCommand(f), newWebhooksListCommand(f), newWebhooksEditCommand(f),
		webhookCommand(f, "get", "Show a webhook, and how its deliveries are going", func(cmd *cobra.Command, c *client.Client, id string) error {
			hook, err := c.Webhook(cmd.Context(), id)
			return f.printWebhook(cmd, hook, err)
		}),
		patchCommand(f, "pause", "Stop sending; events wait for as long as the feed keeps them", &wire.WebhookPatch{Paused: new(true)}),
		patchCommand(f, "resume", "Send what has been waiting, at once", &wire.WebhookPatch{Paused: new(false)}),
		patchCommand(f, "rotate", "Print a new secret; the old one signs too for a day", &wire.WebhookPatch{RotateSecret: true}),
		webhookCommand(f, "test", "Send a test event, and fail unless the receiver takes it", f.testWebhook),
		webhookCommand(f, "attempts", "List the last 50 attempts that failed and the last 50 that did not", f.listAttempts),
		webhookCommand(f, "delete", "Remove a webhook, with the events that wait for it", f.deleteWebhook),
	)
	return cmd
}

// webhookCommand makes a command that takes one webhook's id.
func webhookCommand(f *clientFlags, name, short string, do func(*cobra.Command, *client.Client, string) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID", Short: short, Example: "  hopring webhooks " + name + " wh_5f0c2a9e71d4b8633ae0k7mzt2c6hx", Args: cobra.ExactArgs(1),
		RunE: f.run(func(cmd *cobra.Command, c *client.Client, args []string) error { return do(cmd, c, args[0]) }),
	}
}

func patchCommand(f *clientFlags, name, short string, patch *wire.WebhookPatch) *cobra.Command {
	return webhookCommand(f, name, short, func(cmd *cobra.Command, c *client.Client, id string) error {
		if *patch == (wire.WebhookPatch{}) {
			return usageErrorf("give --url or --events")
		}
		hook, err := c.EditWebhook(cmd.Context(), id, *patch)
		return f.printWebhook(cmd, hook, err)
	})
}

// eventTypes reads a flag's value, of which the API has no types for all.
func eventTypes(text string) []wire.EventType {
	types := []wire.EventType{}
	if text != "all" {
		for name := range strings.SplitSeq(text, ",") {
			types = append(types, wire.EventType(strings.TrimSpace(name)))
		}
	}
	return types
}

func newWebhooksCreateCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create URL",
		Short: "Create a webhook and print its secret, this once",
		Long: `Create a webhook and print its secret, this once. It gets the events of the key's own links from now on,
or with an admin's key those of all links. It is paused when that key is revoked or expires.`,
		Example: "  hopring webhooks create https://example.com/hooks --events link.broken,link.recovered",
		Args:    cobra.ExactArgs(1),
	}
	types := cmd.Flags().String("events", "all", webhookEventsUsage)
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
		hook, err := c.CreateWebhook(cmd.Context(), wire.NewWebhook{URL: args[0], Events: eventTypes(*types)})
		return f.printWebhook(cmd, hook, err)
	})
	return cmd
}

func newWebhooksEditCommand(f *clientFlags) *cobra.Command {
	var patch wire.WebhookPatch
	cmd := patchCommand(f, "edit", "Change a webhook's URL or events, also for what is waiting", &patch)
	cmd.Example += " --events link.created"
	cmd.Flags().Func("url", "the receiver's `URL`", func(text string) error { patch.URL = &text; return nil })
	cmd.Flags().Func("events", webhookEventsUsage, func(text string) error { patch.Events = new(eventTypes(text)); return nil })
	return cmd
}

func newWebhooksListCommand(f *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List webhooks, newest first", Example: "  hopring webhooks list", Args: cobra.NoArgs,
		RunE: f.run(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			list, err := c.Webhooks(cmd.Context())
			return printRows(cmd, f, list, err, "ID\tRECEIVER\tOWNER\tSTATE\tWAITING SINCE\tDROPPED\tEVENTS", list.Webhooks, func(h wire.Webhook) []string {
				return []string{h.ID, h.Origin, h.Owner, h.State, cmp.Or(timeIfAny(h.WaitingSince), "-"), fmt.Sprint(h.Dropped), eventsOf(h)}
			})
		}),
	}
}

func (f *clientFlags) listAttempts(cmd *cobra.Command, c *client.Client, id string) error {
	list, err := c.WebhookAttempts(cmd.Context(), id)
	return printRows(cmd, f, list, err, "TIME\tEVENT\tTYPE\tATTEMPT\tTOOK\tRESULT", list.Attempts, func(a wire.Attempt) []string {
		return []string{timeIfAny(a.At), a.EventID, a.EventType, fmt.Sprint(a.Number), fmt.Sprint(a.Milliseconds, "ms"), cmp.Or(a.Error, fmt.Sprint(a.Status))}
	})
}

// printRows prints a call's answer whole as JSON, or else its items as a table.
func printRows[Item any](cmd *cobra.Command, f *clientFlags, answer any, err error, head string, items []Item, cells func(Item) []string) error {
	if err != nil {
		return err
	} else if f.json {
		return printJSON(cmd, answer)
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, head)
	for _, item := range items {
		row := cells(item)
		for i := range row {
			row[i] = printable(row[i])
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// printWebhook prints a call's answer. A new secret goes to standard output alone, for scripts.
func (f *clientFlags) printWebhook(cmd *cobra.Command, h wire.Webhook, err error) error {
	switch {
	case err != nil:
		return err
	case f.json:
		return printJSON(cmd, h)
	case h.Secret != "":
		cmd.PrintErrf("Webhook %s signs with this secret. Keep it now, as it is never shown again.\n", printable(h.ID))
		_, err = fmt.Fprintln(cmd.OutOrStdout(), printable(h.Secret))
		return err
	}
	if h.AllOwners {
		h.Owner += ", with the events of all owners"
	}
	return printDetails(cmd, h.ID, [][2]string{
		{"Receiver", cmp.Or(h.URL, h.Origin)}, {"Events", eventsOf(h)}, {"Owner", h.Owner}, {"Created", timeIfAny(h.CreatedAt)},
		{"State", h.State}, {"Reason", h.Reason}, {"Waiting since", timeIfAny(h.WaitingSince)},
		{"Delivered", fmt.Sprint(h.Delivered)}, {"Dropped", fmt.Sprint(h.Dropped)}, {"Last loss", timeIfAny(h.LostAt)},
	})
}

func eventsOf(h wire.Webhook) string {
	return cmp.Or(strings.ReplaceAll(strings.Trim(fmt.Sprint(h.Events), "[]"), " ", ","), "all")
}

func timeIfAny(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

func (f *clientFlags) testWebhook(cmd *cobra.Command, c *client.Client, id string) error {
	attempt, err := c.TestWebhook(cmd.Context(), id)
	if err == nil && f.json {
		err = printJSON(cmd, attempt)
	} else if err == nil && attempt.Error == "" {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "The receiver answered %d in %d ms\n", attempt.Status, attempt.Milliseconds)
	}
	if err == nil && attempt.Error != "" {
		return fmt.Errorf("the test event was not delivered: %s", attempt.Error)
	}
	return err
}

func (f *clientFlags) deleteWebhook(cmd *cobra.Command, c *client.Client, id string) error {
	if err := c.DeleteWebhook(cmd.Context(), id); err != nil {
		return err
	} else if f.json {
		return printJSON(cmd, map[string]any{"id": id, "deleted": true})
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), "Deleted", printable(id))
	return err
}
