package core

import (
	"context"

	"hopring/internal/fair"
	"hopring/store"
)

// A Lane bounds one kind of the work on the store that is neither a redirect's read nor a link's
// write. Each has slots of its own, so that no kind can hold up another.
type Lane int

// The lanes. Work in Rankings may enter Lists, and no other work is in two lanes at once.
const (
	Lists Lane = iota
	// Records are API keys and the other small rows that describe an installation.
	Records
	Scans
	Statistics
	Rankings
	// Documents and the archive have a lane of their own, as their writes are conditional and may come by the thousand.
	Documents
)

var laneWidths = [...]int{Lists: 32, Records: 32, Scans: 8, Statistics: 4, Rankings: 2, Documents: 32}

// laneTerms gives no key more than half of a lane. Lists yield by their steps, and records and
// documents are too small to matter. The other kinds yield as a whole.
func (c *Core) laneTerms(lane Lane) func(fair.Client, int) fair.Terms {
	return func(client fair.Client, clients int) fair.Terms {
		share := float64(laneWidths[lane])
		if client.ID != "" {
			if share /= 2; lane != Lists && lane != Records && lane != Documents {
				share = min(share, c.Room(client, clients))
			}
		}
		return fair.Terms{Share: share}
	}
}

// InLane runs work in its client's turn, unless ctx ends first or too many are waiting.
func (c *Core) InLane(ctx context.Context, lane Lane, work func() error) error {
	leave, err := c.lanes[lane].Enter(ctx, 1)
	if err != nil {
		return err
	}
	defer leave()
	return work()
}

// List reads a page of links, as store.Lister does.
func (c *Core) List(ctx context.Context, q store.ListQuery) (links []store.Link, next string, err error) {
	err = c.InLane(ctx, Lists, func() error {
		links, next, err = c.store.List(fair.InBulk(ctx, c.turns), q)
		return err
	})
	return links, next, err
}

// ScanLinks visits every link, as store.Links does.
func (c *Core) ScanLinks(ctx context.Context, visit func(store.Link) error) error {
	return scan(ctx, c.lanes[Scans], c.store.ScanLinks, visit)
}

// ScanBlocks visits every claim, as store.Blocks does.
func (c *Core) ScanBlocks(ctx context.Context, visit func(store.Claim) error) error {
	return scan(ctx, c.lanes[Scans], c.store.ScanBlocks, visit)
}

// scan gives its slot up during each visit, which may wait for a slow client.
func scan[Row any](ctx context.Context, lane *fair.Queue, rows func(context.Context, func(Row) error) error, visit func(Row) error) error {
	leave, err := lane.Enter(ctx, 1)
	if err != nil {
		return err
	}
	defer func() {
		if leave != nil {
			leave()
		}
	}()
	return rows(ctx, func(row Row) (err error) {
		leave()
		leave = nil
		if err = visit(row); err == nil {
			leave, err = lane.Enter(ctx, 1)
		}
		return err
	})
}
