package client

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"hopring/internal/wire"
)

// Owners adds up the pages of owners, and tells scanned how many links each has covered.
func (c *Client) Owners(ctx context.Context, scanned func(links int)) ([]wire.Owner, error) {
	owners := map[string]wire.Owner{}
	for cursor := ""; ; {
		var page wire.OwnerPage
		if err := c.Do(ctx, http.MethodGet, wire.OwnersPath+"?cursor="+url.QueryEscape(cursor), nil, &page); err != nil {
			return nil, explainRoute(err)
		}
		links := 0
		for _, part := range page.Owners {
			sum := owners[part.Owner]
			owners[part.Owner] = wire.Owner{
				Owner: part.Owner, Keys: append(part.Keys, sum.Keys...), Links: sum.Links + part.Links, Deleted: sum.Deleted + part.Deleted,
			}
			links += part.Links + part.Deleted
		}
		scanned(links)
		if cursor = page.NextCursor; cursor == "" {
			return slices.SortedFunc(maps.Values(owners), func(a, b wire.Owner) int { return strings.Compare(a.Owner, b.Owner) }), nil
		}
	}
}

// TransferOwner gives an owner's links to another, and tells stepped of each step.
func (c *Client) TransferOwner(ctx context.Context, owner string, in wire.OwnerTransfer, stepped func(wire.OwnerStep)) error {
	return c.inSteps(ctx, wire.OwnerPath(owner, "transfer"), &in, &in.Cursor, stepped)
}

// EraseOwner erases an owner for good, from the start or from a step's cursor.
func (c *Client) EraseOwner(ctx context.Context, owner, cursor string, stepped func(wire.OwnerStep)) error {
	in := wire.OwnerErasure{Confirm: owner, Cursor: cursor}
	return c.inSteps(ctx, wire.OwnerPath(owner, "erase"), &in, &in.Cursor, stepped)
}

// inSteps repeats a request whose body holds cursor.
func (c *Client) inSteps(ctx context.Context, path string, body any, cursor *string, stepped func(wire.OwnerStep)) error {
	for {
		var step wire.OwnerStep
		if err := c.persist(ctx, func() error { return c.Do(ctx, http.MethodPost, path, body, &step) }); err != nil {
			return explainRoute(err)
		}
		stepped(step)
		if *cursor = step.NextCursor; *cursor == "" {
			return nil
		}
	}
}
