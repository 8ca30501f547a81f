// Package region has what the node, the commands and the Cassandra store say to each other about regions.
package region

import (
	"context"
	"sync/atomic"
)

// A Reach is whose replicas must answer a read that the store would otherwise make at a quorum. A
// store with one region ignores it. It travels in the context, as the store's interfaces cannot grow.
type Reach int

// The reaches.
const (
	// Usual leaves the choice to the store.
	Usual Reach = iota
	// Local is a majority in this region. It may lack anything that was written elsewhere. It is also the
	// one reach that the write of an item heeds, in any store: that then needs no more than a generated link.
	Local
	// Majority is a majority of all replicas. It may lack a generated link.
	Majority
	// Everywhere is a majority in every region.
	Everywhere
	// Answering is Everywhere, or else Majority, which falls short.
	Answering
)

type reachKey struct{}

// Within gives the reads that are made under the returned context a reach.
func Within(ctx context.Context, r Reach) context.Context {
	return context.WithValue(ctx, reachKey{}, r)
}

// ReachOf returns what Within has set.
func ReachOf(ctx context.Context) Reach {
	r, _ := ctx.Value(reachKey{}).(Reach)
	return r
}

type shortKey struct{}

// Watch tells whether a read under the returned context had to do without a region.
func Watch(ctx context.Context) (_ context.Context, fellShort func() bool) {
	short := new(atomic.Bool)
	return context.WithValue(ctx, shortKey{}, short), short.Load
}

// FallShort is how a store says so.
func FallShort(ctx context.Context) {
	if short, ok := ctx.Value(shortKey{}).(*atomic.Bool); ok {
		short.Store(true)
	}
}
