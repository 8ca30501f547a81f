package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"hopring/edge/internal/peer"
)

// A Pull request is an id for the export (8 bytes) and, the first time, a slotSet. Its reply is
// the export's length (4), the number of links in this batch (4), and the batch.
const (
	pullIDSize     = 8
	pullHeaderSize = 8

	maxExports = 512
	// pullTimeout covers the wait behind other pullers, and how long an export outlives its puller.
	pullTimeout = 30 * time.Second
	// maxBatch keeps lookups on the same connection from waiting long.
	maxBatch = peer.MaxPayload / 4
)

// A giver serves this node's cached links to their next owners.
type giver struct {
	cache      Cache
	pace       pacer
	batchBytes int
	sent       atomic.Int64

	// One lock for all, so that a drain to many nodes still takes at most one core.
	mu      sync.Mutex
	exports map[uint64]*export
}

type export struct {
	Export
	total int
	used  time.Time
}

func (g *giver) init(cfg Config) {
	g.cache, g.pace.rate, g.exports = cfg.Cache, cfg.HandoverRate, map[uint64]*export{}
	// About a tenth of a second's worth of ordinary links.
	g.batchBytes = 10 * min(max(cfg.HandoverRate, 100), maxBatch/10)
}

func (g *giver) serve(ctx context.Context, request, reply []byte) ([]byte, error) {
	if g.pace.rate == 0 {
		return nil, errors.New("it runs with --handover-rate 0")
	}
	if len(request) != pullIDSize && len(request) != pullIDSize+len(slotSet{}) {
		return nil, errors.New("malformed pull")
	}
	// The wait comes first, so that the batch is fresh (rule 6).
	if !g.pace.wait(ctx) {
		return nil, ctx.Err()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	id := binary.BigEndian.Uint64(request)
	if len(request) > pullIDSize && len(g.exports) < maxExports {
		slots := slotSet(request[pullIDSize:])
		links := g.cache.Hottest(slots.holds)
		g.exports[id] = &export{Export: links, total: links.Len()}
	}
	e, ok := g.exports[id]
	if !ok {
		return nil, errors.New("the pull has lapsed, or there are too many")
	}
	e.used = time.Now()

	start := len(reply)
	reply, links := e.Next(append(reply, make([]byte, pullHeaderSize)...), g.batchBytes)
	binary.BigEndian.PutUint32(reply[start:], uint32(e.total))
	binary.BigEndian.PutUint32(reply[start+4:], uint32(links))
	if links == 0 {
		delete(g.exports, id)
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

func (p *pacer) wait(ctx context.Context) bool {
	p.mu.Lock()
	debt := time.Until(p.free)
	p.mu.Unlock()
	return pause(ctx, debt, nil)
}

func (p *pacer) spend(links int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); p.free.Before(now) {
		p.free = now
	}
	p.free = p.free.Add(time.Duration(links) * time.Second / time.Duration(p.rate))
}
