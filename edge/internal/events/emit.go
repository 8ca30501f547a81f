package events

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"hopring/internal/wire"
	"hopring/store"
)

// emitTimeout bounds the wait for an outbox.
const emitTimeout = 10 * time.Second

// News is what has happened to a link without an edit.
type News struct {
	Type wire.EventType
	Link store.Link
	// Occasion makes the event's id, with the type and the link's key. It must be the same when the same
	// news is told again, at any node, and differ from the last time that such a thing happened.
	Occasion string
	// Extra, unless it is nil, encodes to members of wire.EventData, which are laid over the link's own.
	Extra any
}

// Emit returns once news is sure to reach the feed. After an error it may or may not, so emit it again.
// While events are off it does nothing, and On tells a caller whether to look for news at all.
func (f *Feed) Emit(ctx context.Context, news ...News) error {
	if !f.On() {
		return nil
	}
	var together Group
	for _, n := range news {
		e, err := newEntry(n.Type, n.Link, n.Occasion, f.core.Now())
		if err == nil && n.Extra != nil {
			e.Extra, err = json.Marshal(n.Extra)
		}
		if err == nil {
			err = together.add(ctx, f.firm, e)
		}
		if err != nil {
			return err
		}
	}
	return together.Wait(ctx)
}

// creation has one id for a link, whichever try tells of it.
func creation(link store.Link) (entry, error) {
	kind, at := wire.LinkCreated, link.UpdatedAt
	if link.EditNonce != 0 { // a repeat has found it edited
		at = link.CreatedAt
	} else if link.Deleted { // an import brings it so
		kind = wire.LinkDeleted
	}
	return newEntry(kind, link, fmt.Sprint("create ", link.CreateNonce), at)
}

// Generated implements core.ChangeLog.
func (f *Feed) Generated(ctx context.Context, link store.Link) error {
	e, err := creation(link)
	if err != nil {
		return err
	}
	if together, ok := ctx.Value(groupKey{}).(*Group); ok {
		return together.add(ctx, f.loose, e)
	}
	return f.loose.put(ctx, e)
}

// Intend implements core.ChangeLog.
func (f *Feed) Intend(ctx context.Context, prev, next store.Link) error {
	if prev.Version == 0 {
		e, err := creation(next)
		if e.Nonce = next.CreateNonce; err != nil {
			return err
		}
		return f.firm.put(ctx, e)
	}
	// This write takes from the row the only proof of the edit before, whose intent may not have been checked yet.
	if prev.EditNonce != 0 {
		if err := f.core.PutItem(ctx, store.Item{
			Group: witnessGroup(prev.Key, prev.Version), Key: rowKey(prev.Version),
			Data: strconv.AppendUint(nil, uint64(prev.EditNonce), 10), Until: time.Now().Add(f.outboxLife()),
		}); err != nil {
			return err
		}
	}
	kind := wire.LinkUpdated
	if prev.Deleted {
		return nil // a repeat, or an owner's erasure
	} else if next.Deleted {
		kind = wire.LinkDeleted
	}
	e, err := newEntry(kind, next, fmt.Sprint("edit ", next.Version, next.EditNonce), next.UpdatedAt)
	if e.Nonce, e.Edit = next.EditNonce, true; err != nil {
		return err
	}
	return f.firm.put(ctx, e)
}

type groupKey struct{}

// A Group lets the generated links of a batch share a few rows of the outbox, as none waits for its own.
// The zero Group is ready for use.
type Group struct {
	mu   sync.Mutex
	rows map[*outboxRow]bool
}

// Join returns a context whose generated links must not be acknowledged until Wait has returned nil.
func (g *Group) Join(ctx context.Context) context.Context {
	return context.WithValue(ctx, groupKey{}, g)
}

func (g *Group) add(ctx context.Context, o *outbox, e entry) error {
	row, crowded, err := o.add(e)
	if err != nil {
		return err
	} else if crowded {
		return row.wait(ctx)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.rows == nil {
		g.rows = map[*outboxRow]bool{}
	}
	g.rows[row] = true
	return nil
}

// Wait is for after the last of the group's creates has returned.
func (g *Group) Wait(ctx context.Context) error {
	for row := range g.rows {
		if err := row.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}
