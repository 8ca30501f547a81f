package core

import (
	"context"
	"errors"
	"testing"
	"time"

	"hopring/edge/internal/policy/auth"
	"hopring/internal/region"
	"hopring/internal/wire"
	"hopring/store"
)

// endedItems is an archive in three regions, whose groups have one item each.
type endedItems struct {
	store.Archive
	replicas replicatedStore
}

func (a endedItems) PutItem(ctx context.Context, item store.Item) error {
	return a.replicas.writePlainly(ctx, region.Majority, "PutItem", item.Group, func() any { return item })
}

func (a endedItems) Items(ctx context.Context, group, _ string, _ int) ([]store.Item, error) {
	item, err := readAtQuorum[store.Item](ctx, a.replicas, "Items", group)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return []store.Item{item}, err
}

func (n *simNode) sessions() *auth.Sessions {
	n.archive = endedItems{replicas: n.regions.regionalStore.(replicatedStore)}
	sessions := auth.NewSessions(n, auth.Seal{Node: n}, time.Hour)
	n.OnKeyRevoked(sessions.Forget)
	return sessions
}

// inSession begins one in the first region, and gives the test a way to check it in the third.
func inSession(t *testing.T, test func(w *world, a, c *simNode, end, check func() error)) {
	trio(t, func(w *world, a, _, c *simNode) {
		end, check := beginSession(w, a, c)
		test(w, a, c, end, check)
	})
}

func beginSession(w *world, a, c *simNode) (end, check func() error) {
	here, there := a.sessions(), c.sessions()
	session, token, err := here.Begin(wire.Identity{Owner: "ann"})
	w.must(err)
	return func() error { return here.End(context.Background(), session) }, func() error {
		_, err := there.Check(context.Background(), token)
		return err
	}
}

func TestRule24ASessionIsCheckedLocallyBeforeAndThroughACut(t *testing.T) {
	inSession(t, func(w *world, _, c *simNode, _, check func() error) {
		w.atOnce("checking a session", func() { w.must(check()) })
		c.isolate()
		w.atOnce("checking a session in a cut", func() { w.must(check()) })
	})
}

func TestRule24ASessionEndsWithinASecondThoughItsRegionMissedThat(t *testing.T) {
	inSession(t, func(w *world, _, c *simNode, end, check func() error) {
		w.must(check())
		w.wan.stop(6, 7, 8)
		w.must(end())
		w.wan.mend()
		time.Sleep(time.Second)
		if err := check(); !errors.Is(err, auth.ErrEnded) {
			t.Error("the session is checked with", err)
		}
		if c.isolate(); check() == nil {
			t.Error("a cut brings the session back")
		}
	})
}

func TestAReadOnlyNodeEndsASessionWithoutTheJournal(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		a.crash()
		a = w.prepare(a.name, 0)
		a.readOnly = true
		end, check := beginSession(w, a.boot(), c)
		time.Sleep(time.Minute) // the nodes claim their blocks
		w.must(check())
		before := c.Stats().JournalRows
		w.must(end())
		time.Sleep(10 * time.Second)
		if err := check(); !errors.Is(err, auth.ErrEnded) || c.Stats().JournalRows != before {
			t.Error("the journal has grown, or the session is checked with", err)
		}
	})
}
