package codes

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"
)

const (
	// minReady blocks let a node go on creating links without a quorum.
	minReady = 8
	// maxReady bounds the blocks that a restart wastes.
	maxReady = 256
	// A busy node keeps as many blocks as it used in the last horizon.
	horizon = 10 * time.Second
	// surplus lets several claims share a journal row.
	surplus    = 4
	maxClaims  = 32
	retryDelay = 250 * time.Millisecond
)

// A Pool hands out codes from blocks that it claims ahead of need.
type Pool struct {
	// claim returns up to n blocks that are claimed and journalled (rule 2).
	claim  func(ctx context.Context, n int) ([]uint64, error)
	hungry chan struct{}

	mu          sync.Mutex
	permutation Permutation
	resets      int
	ready       []uint64
	next, end   uint64      // ids left in the block in use
	opened      []time.Time // of blocks, within the horizon
	refilled    chan struct{}
	failure     error // of the last refill
}

// NewPool returns an empty pool, which needs Reset and then Run.
func NewPool(claim func(ctx context.Context, n int) ([]uint64, error)) *Pool {
	return &Pool{claim: claim, hungry: make(chan struct{}, 1), refilled: make(chan struct{})}
}

// Reset abandons every block, and makes later codes with permutation.
func (p *Pool) Reset(permutation Permutation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.permutation, p.ready, p.next, p.end = permutation, nil, 0, 0
	p.resets++
	p.wake()
}

func (p *Pool) wake() {
	select {
	case p.hungry <- struct{}{}:
	default:
	}
}

// Ready counts the blocks that are not yet opened.
func (p *Pool) Ready() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.ready)
}

// Take returns a code that is never returned again, by this pool or any other.
func (p *Pool) Take(ctx context.Context) (string, error) {
	for {
		p.mu.Lock()
		if p.next == p.end && len(p.ready) > 0 {
			p.next, p.end = p.ready[0]*BlockSize, (p.ready[0]+1)*BlockSize
			p.ready, p.opened = p.ready[1:], append(p.opened, time.Now())
			p.wake()
		}
		id, ok, permutation := p.next, p.next < p.end, p.permutation
		if ok {
			p.next++
		}
		refilled, failure := p.refilled, p.failure
		p.mu.Unlock()

		if ok {
			if code := permutation.Code(id); !couldBeRoute(code) {
				return code, nil
			}
			continue
		}
		select {
		case <-refilled:
		case <-ctx.Done():
			if failure == nil {
				failure = ctx.Err()
			}
			return "", fmt.Errorf("no block of ids is ready: %w", failure)
		}
	}
}

// couldBeRoute keeps words such as "console" and "healthz" free, for today's routes and later ones.
func couldBeRoute(code string) bool {
	return !strings.ContainsFunc(code, func(r rune) bool { return r < 'a' })
}

// Refill claims blocks until enough are ready.
func (p *Pool) Refill(ctx context.Context) error {
	for {
		p.mu.Lock()
		for len(p.opened) > 0 && time.Since(p.opened[0]) > horizon {
			p.opened = p.opened[1:]
		}
		lacking, resets := min(minReady+len(p.opened), maxReady)-len(p.ready), p.resets
		p.mu.Unlock()
		if lacking <= 0 {
			return nil
		}

		blocks, err := p.claim(ctx, min(lacking+surplus, maxClaims))

		p.mu.Lock()
		if p.failure = err; resets == p.resets {
			p.ready = append(p.ready, blocks...)
		}
		close(p.refilled)
		p.refilled = make(chan struct{})
		p.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// Run keeps the pool filled until ctx ends.
func (p *Pool) Run(ctx context.Context) {
	for {
		hungry, retry := p.hungry, (<-chan time.Time)(nil)
		if p.Refill(ctx) != nil {
			hungry, retry = nil, time.After(retryDelay)
		}
		select {
		case <-hungry:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}
