package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/retry"
	"hopring/internal/wire"
)

func init() { register(newEventsCommand) }

// An eventPrinter prints the feed from a cursor on.
type eventPrinter struct {
	cmd    *cobra.Command
	client *client.Client
	json   bool
	query  client.EventQuery
}

func newEventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show what has happened to links, oldest first",
		Long: `Show what has happened to links, oldest first. A user sees the events of the user's own links.

With --json each event has a cursor, from which --cursor goes on without skipping any. An event may come
twice, with the same id. --follow waits for a node that is down, and goes on where it was.`,
		Example: `  hopring events
  hopring events --follow --type link.created,link.deleted --json
  hopring events --limit 0 --json > events.jsonl`,
		Args: cobra.NoArgs,
	}
	f, p := addClientFlags(cmd), new(eventPrinter)
	follow := cmd.Flags().BoolP("follow", "f", false, "go on to show new events as they come")
	limit := cmd.Flags().Int("limit", 50, "how many of the latest events to show first, or 0 for all")
	cmd.Flags().StringVar(&p.query.Cursor, "cursor", "", "show all events after this `cursor` instead, or after \"now\"")
	cmd.Flags().StringSliceVar(&p.query.Types, "type", nil, fmt.Sprint("only these `types`, of ", wire.EventTypes))
	cmd.MarkFlagsMutuallyExclusive("cursor", "limit")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, _ []string) (err error) {
		if *limit < 0 {
			return usageErrorf("--limit cannot be negative")
		}
		p.cmd, p.client, p.json, p.query.Limit = cmd, c, f.json, wire.MaxBatch
		if p.query.Cursor == "" && *limit > 0 {
			err = p.latest(cmd.Context(), *limit)
		} else if !*follow { // which catches up too, and waits for a node that is down
			err = p.rest(cmd.Context())
		}
		if err == nil && *follow {
			err = p.follow(cmd.Context())
		}
		return err
	})
	return cmd
}

// latest leaves the cursor at the end that the feed had when it began.
func (p *eventPrinter) latest(ctx context.Context, limit int) error {
	var events []wire.Event
	q := p.query
	q.NewestFirst = true
	for more := true; more && len(events) < limit; {
		q.Limit = min(limit-len(events), wire.MaxBatch)
		page, err := p.client.Events(ctx, q)
		if err != nil {
			return err
		}
		if q.Cursor == "" {
			p.query.Cursor = page.EndCursor
		}
		events, q.Cursor, more = append(events, page.Events...), page.NextCursor, page.More
	}
	slices.Reverse(events)
	return p.print(events)
}

// rest prints until the feed has no more.
func (p *eventPrinter) rest(ctx context.Context) error {
	for {
		page, err := p.client.Events(ctx, p.query)
		if err != nil {
			return err
		}
		p.query.Cursor = page.NextCursor
		if err := p.print(page.Events); err != nil || !page.More {
			return err
		}
	}
}

func (p *eventPrinter) follow(ctx context.Context) error {
	p.query.Wait = wire.MaxEventWait
	for failing := false; ; {
		page, err := p.client.Events(ctx, p.query)
		switch status := wire.StatusOf(err); {
		case ctx.Err() != nil:
			return nil // which is how following ends
		case err == nil:
			p.query.Cursor, failing = page.NextCursor, false
			if err := p.print(page.Events); err != nil {
				return err
			}
		case status/100 == 4 && status != http.StatusTooManyRequests:
			return err
		case !failing:
			p.cmd.PrintErrln("Waiting to go on:", printable(err.Error()))
			failing = true
		default:
			retry.Sleep(ctx, time.Second)
		}
	}
}

func (p *eventPrinter) print(events []wire.Event) (err error) {
	for i := 0; i < len(events) && err == nil; i++ {
		if e := events[i]; p.json {
			err = printJSON(p.cmd, e)
		} else {
			_, err = fmt.Fprintf(p.cmd.OutOrStdout(), "%s  %-14s  %s  %s\n",
				e.Timestamp.Format(time.RFC3339), printable(string(e.Type)), printable(e.Data.ShortURL), printable(eventDetail(e)))
		}
	}
	return err
}

func eventDetail(e wire.Event) string {
	switch c := e.Data.Clicks; {
	case c != nil:
		return fmt.Sprintf("people: %d, bots: %d", c.People, c.Bots)
	case e.Data.Disabled && !e.Data.Deleted:
		return e.Data.LongURL + " (disabled)"
	}
	return e.Data.LongURL
}
