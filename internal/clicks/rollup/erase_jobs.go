package rollup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"sync"
	"time"

	"hopring/internal/clicks"
	"hopring/internal/region"
	"hopring/internal/retry"
)

const (
	maxJobs = 2
	// Erase waits this long for its job, and an outcome as long as jobMemory for Erase.
	stepTime  = 3 * time.Second
	jobMemory = time.Minute
	// After jobTime, the next step starts a new job.
	jobTime = time.Hour
)

// jobs are the erasures under way at this node. They run in the background, as one run may take
// minutes to rewrite.
type jobs struct {
	sync.Mutex
	byLinks map[[sha256.Size]byte]*job
	closed  bool
	running sync.WaitGroup
}

type job struct {
	cancel func()
	over   chan struct{}
	// These are set before over is closed.
	err   error
	ended time.Time
}

// Erase implements clicks.Eraser.
func (r *Rollups) Erase(ctx context.Context, keys []string) (done bool, _ error) {
	links := newLinkSet(clicks.KeysOf(keys...))
	id := sha256.Sum256(bytes.Join(links, nil))
	j, err := r.jobs.start(id, func(ctx context.Context) error { return r.erase(ctx, links) })
	if j == nil {
		return false, err
	}
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case <-time.After(stepTime):
		return false, nil
	case <-j.over:
	}
	r.jobs.Lock()
	defer r.jobs.Unlock()
	if r.jobs.byLinks[id] == j {
		delete(r.jobs.byLinks, id)
	}
	return j.err == nil, j.err
}

// start returns the job of that name, or nil if there is no room for it yet.
func (js *jobs) start(id [sha256.Size]byte, work func(context.Context) error) (*job, error) {
	js.Lock()
	defer js.Unlock()
	if js.closed {
		return nil, errors.New("the node is stopping")
	}
	busy := 0
	maps.DeleteFunc(js.byLinks, func(_ [sha256.Size]byte, j *job) bool {
		select {
		case <-j.over:
			return time.Since(j.ended) > jobMemory
		default:
			busy++
			return false
		}
	})
	if j := js.byLinks[id]; j != nil || busy >= maxJobs {
		return j, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), jobTime)
	j := &job{cancel: cancel, over: make(chan struct{})}
	if js.byLinks == nil {
		js.byLinks = map[[sha256.Size]byte]*job{}
	}
	js.byLinks[id] = j
	js.running.Go(func() {
		defer cancel()
		j.err = work(ctx)
		j.ended = time.Now()
		close(j.over)
	})
	return j, nil
}

// Close stops the erasures that are under way.
func (r *Rollups) Close() {
	r.jobs.Lock()
	r.jobs.closed = true
	for _, j := range r.jobs.byLinks {
		j.cancel()
	}
	r.jobs.Unlock()
	r.jobs.running.Wait()
}

// erase returns once no region has cells of the links.
func (r *Rollups) erase(ctx context.Context, links linkSet) error {
	// A region that is away may have runs of which no other knows.
	ctx = region.Within(ctx, region.Everywhere)
	e, order := newErasure(links), ""
	for {
		theirs, orphans, err := r.others(ctx)
		if err != nil {
			return err
		}
		var ours, others bool
		for _, s := range append(orphans, r.store) {
			done, err := e.purge(ctx, r.on(s))
			if err != nil {
				return err
			}
			ours = ours || !done
		}
		for _, s := range theirs {
			runs, trash, unsure, err := e.survey(ctx, r.on(s))
			if err != nil {
				return err
			}
			others = others || unsure || len(runs)+len(trash) > 0
		}
		if !ours && !others {
			return r.withdraw(ctx, order)
		}
		if others && order == "" {
			if order, err = r.order(ctx, links); err != nil {
				return err
			}
		}
		if !retry.Sleep(ctx, time.Second) {
			return ctx.Err()
		}
	}
}
