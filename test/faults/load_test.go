package faults

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// A pacer starts work at set rates, however long the work takes.
type pacer struct {
	ctx     context.Context
	cancel  func()
	running sync.WaitGroup
}

func newPacer(t testing.TB) *pacer {
	p := new(pacer)
	p.ctx, p.cancel = context.WithCancel(context.Background())
	t.Cleanup(p.stop)
	return p
}

func (p *pacer) every(perSecond float64, act func()) {
	p.running.Go(func() {
		began := time.Now()
		for done, tick := 0.0, time.Tick(10*time.Millisecond); p.ctx.Err() == nil; <-tick {
			due := time.Since(began).Seconds() * perSecond
			// After a stall, catch up with a tenth of a second at most.
			for done = max(done, due-1-perSecond/10); done < due; done++ {
				p.running.Go(act)
			}
		}
	})
}

// repeat is a closed loop: each of the workers acts again as soon as it is done.
func (p *pacer) repeat(workers int, act func()) {
	for range workers {
		p.running.Go(func() {
			for p.ctx.Err() == nil {
				act()
			}
		})
	}
}

// stop waits for the work that has started.
func (p *pacer) stop() {
	p.cancel()
	p.running.Wait()
}

// A tally holds how long answers took, by status.
type tally struct {
	mu   sync.Mutex
	took map[int][]time.Duration
	// causes counts the requests that got no answer.
	causes map[string]int
}

func (t *tally) add(op Op) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.took == nil {
		t.took, t.causes = map[int][]time.Duration{}, map[string]int{}
	}
	t.took[op.Status] = append(t.took[op.Status], op.End-op.Start)
	if op.Status == 0 {
		// The rest of a cause names the connection's ports.
		t.causes[op.Cause[strings.LastIndex(op.Cause, ":")+1:]]++
	}
}

func (t *tally) count(status int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.took[status])
}

// other counts the answers with none of these statuses.
func (t *tally) other(statuses ...int) (n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for status, took := range t.took {
		if !slices.Contains(statuses, status) {
			n += len(took)
		}
	}
	return n
}

// millis is a quantile of the time that answers with a status took.
func (t *tally) millis(status int, quantile float64) float64 {
	took := t.took[status]
	if slices.Sort(took); len(took) == 0 {
		return 0
	}
	return took[int(quantile*float64(len(took)-1))].Seconds() * 1000
}

// seedCold generates links at a node outside the ring, which leaves them in none of its caches.
func (tr *tier) seedCold(count int) []string {
	outsider := &node{Node: testnode.Start(tr.t, tr.args...)}
	defer outsider.Stop()
	return seed(tr.t, outsider, count)
}

func seed(t testing.TB, n *node, count int, tags ...string) (codes []string) {
	api := n.Client()
	defer api.Close()
	for batch := range slices.Chunk(make([]wire.NewLink, count), wire.MaxBatch) {
		for i := range batch {
			batch[i].LongURL, batch[i].Tags = newURL(), tags
		}
		results, err := api.CreateAll(t.Context(), batch)
		if err != nil {
			t.Fatal(err)
		}
		for _, result := range results {
			if result.Status != http.StatusCreated {
				t.Fatal(result.Error)
			}
			codes = append(codes, result.Link.Code)
		}
	}
	return codes
}

// atOnce sends a request for each code, all at the same time.
func (tr *tier) atOnce(n *node, kind Kind, codes []string) *tally {
	var answers tally
	var running sync.WaitGroup
	for _, code := range codes {
		op := Op{Kind: kind, Code: code}
		if op.writes() {
			op.URL = newURL()
		}
		running.Go(func() { answers.add(tr.send(n, op)) })
	}
	running.Wait()
	return &answers
}

// residentMiB waits for its scrape, as an overloaded node can take longer than metrics allows.
func (n *node) residentMiB() float64 { return n.Metric("process_resident_memory_bytes") / (1 << 20) }
