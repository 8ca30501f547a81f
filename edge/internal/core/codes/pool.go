package codes

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"hopring/internal/retry"
)

const (
	// surplus lets several claims share a journal row.
	surplus    = 4
	maxClaims  = 32
	retryDelay = 250 * time.Millisecond
)

// A Stock is how many blocks a pool keeps ready: least, and so many times those that it has used in the last window.
type Stock struct {
	// least lets a node go on creating links without a quorum, and most bounds what a restart wastes.
	least, most, times int
	window             time.Duration
}

var (
	// Small is for a store whose quorum is never away for long.
	Small = Stock{least: 8, most: 256, times: 1, window: 10 * time.Second}
	// HoursWorth is for a region that may be cut off (rule 20).
	HoursWorth = Stock{least: 32, most: 4096, times: 12, window: 5 * time.Minute}
)

// A Pool hands out codes from blocks that it claims ahead of need.
type Pool struct {
	// claim returns up to n blocks that are claimed and journalled (rule 2).
	claim  func(ctx context.Context, n int) ([]uint64, error)
	stock  Stock
	hungry chan struct{}

	mu          sync.Mutex
	permutation Permutation
	resets      int
	ready       []uint64
	next, end   uint64      // ids left in the block in use
	opened      []time.Time // of blocks, within the window
	refilled    chan struct{}
	failure     error // of the last refill
}

// NewPool returns an empty pool, which needs Reset and then Run.
func NewPool(stock Stock, claim func(ctx context.Context, n int) ([]uint64, error)) *Pool {
	return &Pool{claim: claim, stock: stock, hungry: make(chan struct{}, 1), refilled: make(chan struct{})}
}

// Reset abandons every block, and makes later codes with permutation.
func (p *Pool) Reset(permutation Permutation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.permutation, p.ready, p.next, p.end = permutation, nil, 0, 0
	p.resets++
	retry.Wake(p.hungry)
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
			retry.Wake(p.hungry)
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
		for len(p.opened) > 0 && time.Since(p.opened[0]) > p.stock.window {
			p.opened = p.opened[1:]
		}
		lacking, resets := min(p.stock.least+p.stock.times*len(p.opened), p.stock.most)-len(p.ready), p.resets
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
