package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/bench"
	"hopring/bench/internal/workload"
	"hopring/internal/client"
	"hopring/internal/retry"
	"hopring/internal/role"
	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/cassandra"
	"hopring/store/embedded"
)

const (
	editRounds, editVisits = 3, 500
	// cassandraBatch is the most items of batches that a node has at Cassandra at once.
	cassandraBatch = 128
)

// edit sets a bulk edit against the store's own conditional writes. Visitors ask for the links that are
// being edited, and so miss the cache, and they go on during the plain writes too.
func (s *suite) edit() error {
	dir, err := os.MkdirTemp(s.dir, s.row)
	if err != nil {
		return err
	}
	local, err := embedded.Open(dir)
	if err != nil {
		return err
	}
	defer local.Close()
	if err := s.editOn("the embedded store", local, role.Must[role.Batcher](local).WritesInFlight()/2); err != nil {
		return err
	}
	s.endRow()
	flags, err := s.newKeyspace()
	if err != nil {
		return err
	}
	// Both sides have the same keyspace, and links of their own.
	remote, err := cassandra.Open(s.ctx, cassandra.Config{Hosts: strings.Split(s.cassandra, ","), Keyspace: flags[len(flags)-1]})
	if err != nil {
		return err
	}
	defer remote.Close()
	return s.editOn("Cassandra", remote, cassandraBatch, flags...)
}

func (s *suite) editOn(where string, plain store.Links, width int, flags ...string) error {
	// The plain writes may use every core, and so may the node.
	f, err := s.startUnpinned(func() (*fixture, error) { return s.newNodes(1, false, flags...) })
	if err == nil {
		err = s.startSeeded(&s.ofRow, f)
	}
	if err != nil {
		return err
	}
	writer := plainWriter{store: plain, width: width, links: make([]store.Link, len(f.links))}
	if err := writer.fill(s.ctx); err != nil {
		return err
	}
	editor, visits, failed := bulkEditor{fixture: f}, int64(0), int64(0)
	// rate is of the work that is done while one window of visits lasts.
	rate := func(work func(goOn func() bool) (int64, error)) (float64, error) {
		var ended atomic.Bool
		var visitors errgroup.Group
		visitors.Go(func() error {
			defer ended.Store(true)
			r, err := s.load(f, func(c *bench.Config) { c.Workload, c.Rate, c.Duration, c.MaxFailed = "zipf", editVisits, s.window, 100 })
			if err == nil {
				visits, failed = visits+r.Counts.Requests, failed+r.Counts.Failed()
			}
			return err
		})
		began := time.Now()
		done, err := work(func() bool { return !ended.Load() })
		return float64(done) / time.Since(began).Seconds(), errors.Join(err, visitors.Wait())
	}
	r, err := measureRounds(editRounds, func() (pair, error) {
		theirs, errPlain := rate(func(goOn func() bool) (int64, error) { return writer.update(s.ctx, goOn) })
		ours, errBulk := rate(func(goOn func() bool) (int64, error) { return editor.edit(s.ctx, goOn) })
		return pair{ours, theirs}, errors.Join(errPlain, errBulk)
	})
	if err != nil {
		return err
	}
	p := r.middle()
	s.add(fmt.Sprintf("Links a second in a bulk edit, against plain conditional writes %d at a time, on %s", width, where),
		atLeast(0.5), p.ratio(), "%.2f (%s against %s); %s", p.ratio(), commas(p[0]), commas(p[1]), r.spread())
	s.add("Visits to those links that failed meanwhile", atMost(0), float64(failed), "%d of %s", failed, commas(float64(visits)))
	return nil
}

// A bulkEditor goes round a fixture's links as the commands do, with another title each time.
type bulkEditor struct {
	*fixture
	sent int
}

func (e *bulkEditor) edit(ctx context.Context, goOn func() bool) (done int64, refusal error) {
	c, err := e.client()
	if err != nil {
		return 0, err
	}
	defer c.Close()
	err = c.EditAll(ctx, client.AdminBatches, func(yield func(wire.Edit, error) bool) {
		for more := true; more && goOn(); e.sent++ {
			patch := fmt.Appendf(nil, `{"title":"Round %d"}`, e.sent/len(e.links))
			more = yield(wire.Edit{Code: e.links[e.sent%len(e.links)].Code, Patch: patch}, nil)
		}
	}, func(edit wire.Edit, result wire.Result) {
		if result.Error != nil {
			refusal = fmt.Errorf("%s: %w", edit.Code, result.Error)
		} else if !result.Unchanged {
			done++
		}
	})
	return done, errors.Join(err, refusal)
}

// A plainWriter has its links in memory, so it reads nothing.
type plainWriter struct {
	store store.Links
	width int
	links []store.Link
	next  int
}

// each goes on through the links, so many at a time, and at most once round.
func (w *plainWriter) each(ctx context.Context, goOn func() bool, write func(context.Context, int) error) (done int64, _ error) {
	writes, ctx := errgroup.WithContext(ctx)
	writes.SetLimit(w.width)
	for ; done < int64(len(w.links)) && goOn() && ctx.Err() == nil; done++ {
		i := w.next
		w.next = (i + 1) % len(w.links)
		writes.Go(func() error { return write(ctx, i) })
	}
	return done, writes.Wait()
}

func (w *plainWriter) fill(ctx context.Context) error {
	_, err := w.each(ctx, func() bool { return true }, func(ctx context.Context, i int) error {
		now := time.Now().UTC().Truncate(time.Millisecond)
		w.links[i] = store.Link{
			Key: store.Key{Code: "plain-" + scatteredCode(i)}, Owner: "plain", LongURL: workload.Destination(uint64(i)),
			CreatedAt: now, UpdatedAt: now, RedirectStatus: 302, Version: 1, CreateNonce: retry.NewNonce(),
		}
		return w.store.Put(ctx, w.links[i])
	})
	return err
}

func (w *plainWriter) update(ctx context.Context, goOn func() bool) (total int64, err error) {
	for done := int64(0); err == nil && goOn(); total += done {
		done, err = w.each(ctx, goOn, w.updateOne)
	}
	return total, err
}

func (w *plainWriter) updateOne(ctx context.Context, i int) error {
	prev, next := w.links[i], &w.links[i]
	next.Version, next.EditNonce, next.Title = prev.Version+1, retry.NewNonce(), fmt.Sprint("Round ", prev.Version)
	return retry.Backoff{First: 10 * time.Millisecond, Max: time.Second, Limit: 10}.Do(ctx, func() error {
		outcome, err := w.store.Update(ctx, prev, *next)
		if err == nil && outcome.Nonce != next.EditNonce {
			return fmt.Errorf("%w: a plain write of %s was refused", store.ErrRejected, prev.Code)
		}
		return err
	})
}
