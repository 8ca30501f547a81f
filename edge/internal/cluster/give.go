package cluster

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"hopring/internal/retry"

	"hopring/edge/internal/cluster/peer"
)

const (
	// The reply to a Pull is the export's length (4 bytes), the links in this batch (4), and the batch.
	pullHeaderSize = 8
	maxExports     = 512
	// maxBatch keeps lookups on the same connection from waiting long.
	maxBatch = peer.MaxPayload / 4
)

// pullRequest asks for one batch of an export, which batch 0 starts. It may be repeated.
type pullRequest struct {
	ID       uint64   `json:"id"`
	Batch    int      `json:"batch"`
	MaxBytes int      `json:"max_bytes"`
	Slots    *slotSet `json:"slots"`
}

// A giver serves this node's cached links to their next owners.
type giver struct {
	cache Cache
	pace  pacer
	sent  atomic.Int64

	// One lock for all, so that a drain to many nodes still takes at most one core.
	mu      sync.Mutex
	exports map[uint64]*export
}

type export struct {
	Export
	batches int
	last    []byte // the latest reply, in case it was lost
	used    time.Time
}

func (g *giver) init(cfg Config) {
	g.cache, g.pace.rate, g.exports = cfg.Cache, cfg.HandoverRate, map[uint64]*export{}
}

func (g *giver) serve(ctx context.Context, request, _ []byte) ([]byte, error) {
	if g.pace.rate == 0 {
		return nil, errors.New("it runs with --handover-rate 0")
	}
	var pull pullRequest
	if err := json.Unmarshal(request, &pull); err != nil || pull.Slots == nil {
		return nil, errors.New("malformed pull")
	}
	// The wait comes first, so that the batch is fresh (rule 6).
	if !g.pace.wait(ctx) {
		return nil, ctx.Err()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	e, ok := g.exports[pull.ID]
	if !ok && pull.Batch == 0 && len(g.exports) < maxExports {
		e = &export{Export: g.cache.Hottest(pull.Slots.holds)}
		g.exports[pull.ID] = e
	}
	switch {
	case e != nil && pull.Batch == e.batches-1:
		return e.last, nil
	case e == nil || pull.Batch != e.batches:
		return nil, errors.New("the pull has lapsed, or there are too many")
	}

	reply, links := e.Next(make([]byte, pullHeaderSize), min(pull.MaxBytes, g.pace.batchBytes()))
	binary.BigEndian.PutUint32(reply, uint32(e.Len()))
	binary.BigEndian.PutUint32(reply[4:], uint32(links))
	if e.batches, e.last, e.used = e.batches+1, reply, time.Now(); links == 0 {
		delete(g.exports, pull.ID)
	}
	g.pace.spend(links)
	g.sent.Add(int64(links))
	return reply, nil
}

// busy drops the exports that have been abandoned, and reports whether any are left.
func (g *giver) busy() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for id, e := range g.exports {
		if time.Since(e.used) > pullTimeout {
			delete(g.exports, id)
		}
	}
	return len(g.exports) > 0
}

// A pacer holds batches to a rate of links. Their size is known only afterwards, so each waits
// for those before it to be paid off.
type pacer struct {
	rate int
	mu   sync.Mutex
	free time.Time
}

// batchBytes is about a tenth of a second's worth of ordinary links.
func (p *pacer) batchBytes() int { return 10 * min(p.rate, maxBatch/10) }

func (p *pacer) wait(ctx context.Context) bool {
	p.mu.Lock()
	debt := time.Until(p.free)
	p.mu.Unlock()
	return retry.Sleep(ctx, debt)
}

func (p *pacer) spend(links int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); p.free.Before(now) {
		p.free = now
	}
	p.free = p.free.Add(time.Duration(links) * time.Second / time.Duration(p.rate))
}
