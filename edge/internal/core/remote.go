package core

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/cluster/peer"
	"hopring/store"
)

// A lookup's request is: flags 1 | flat key. Its reply is: stamp | verdict 1 | target, if found.
const (
	// askerIsCurrent lets an owner that cannot reach the store hand the read back.
	askerIsCurrent = 1 << 0

	verdictFound  = 0
	verdictBusy   = 1
	verdictFailed = 2

	// askTimeout is longer than the owner's own waits put together.
	askTimeout = 2*time.Second + 2*readTimeout
	// MaxKey bounds a flat key: 128 characters of any script, and room for a namespace.
	MaxKey = 1024
)

var (
	errAskTheStore = errors.New("the owner's answer is of no use")
	errOwnerFailed = errors.New("neither this node nor the code's owner can reach the store")
)

// ask looks a link up at its owner. Each request asks for itself, so an "absent" is always fresh
// enough for rule 4.
func (c *Core) ask(owner peer.Peer, hash uint64, key, buf []byte) (Target, error) {
	flags := byte(0)
	if c.Current() {
		flags = askerIsCurrent
	}
	// The request borrows the start of buf, and the reply goes behind it.
	request := append(append(buf, flags), key...)
	reply, err := owner.Call(peer.Lookup, request, request[len(request):], askTimeout)
	if err != nil || len(reply) <= stampSize {
		return nil, errAskTheStore
	}
	stamp, verdict, target := readStamp(reply), reply[stampSize], Target(reply[stampSize+1:])
	switch {
	case verdict == verdictBusy:
		// Reading in its place would only add to the store's load.
		return nil, ErrBusy
	case verdict == verdictFailed && !c.Current() && flags == 0 && c.regions == nil: // a region has its own copy to try
		return nil, errOwnerFailed
	case verdict != verdictFound || len(target) < targetHeader || target.unusable():
		return nil, errAskTheStore
	case target.absent():
		return target, nil
	}

	c.view.RLock()
	defer c.view.RUnlock()
	if !c.trusts(stamp, key, target) {
		if c.syncs.Failing() && !c.Current() && !c.view.outdates(key, target) {
			// In an outage, a link that may be stale is better than none (P4). It is not kept.
			return target, nil
		}
		return nil, errAskTheStore
	}
	if c.regulars.seen(hash) {
		c.near.Put(hash, key, target)
	}
	return target, nil
}

// tryPeerLookup answers from memory alone.
func (c *Core) tryPeerLookup(request, reply []byte) ([]byte, bool) {
	if len(request) < 2 {
		return reply, false
	}
	key, head := request[1:], append(c.appendStamp(reply), verdictFound)
	hash, now := xxhash.Sum64(key), c.now()
	// A slot that has just moved here may still have its hottest links in the near cache.
	target, _ := c.cached(hash, key, head[len(head):], now)
	if target == nil {
		return reply, false
	}
	c.counts.peerLookups.Add(1)
	return append(head, target...), true
}

// servePeerLookup is the lookup path of an owner, which never forwards.
func (c *Core) servePeerLookup(_ context.Context, request, reply []byte) ([]byte, error) {
	if len(request) < 2 || len(request) > 1+MaxKey {
		return nil, errors.New("malformed lookup")
	}
	c.counts.peerLookups.Add(1)
	key, reply := request[1:], c.appendStamp(reply)
	if request[0]&askerIsCurrent != 0 && c.syncs.Failing() {
		return append(reply, verdictFailed), nil
	}
	hash, now := xxhash.Sum64(key), c.now()
	absent, budget := c.consultFilter(hash, key, now)
	if absent {
		return appendTarget(append(reply, verdictFound), store.Link{}, now), nil
	}
	found, err := c.read(c.own, budget, hash, key, append(reply, verdictFound))
	switch {
	case err == nil:
		return found, nil
	case errors.Is(err, ErrBusy) && c.Current():
		return append(reply, verdictBusy), nil
	}
	return append(reply, verdictFailed), nil
}

// A doorkeeper admits a link to the near cache on its second recent visit, so that links which are
// visited once do not push out the hot ones.
type doorkeeper []atomic.Uint32

// newDoorkeeper remembers about a quarter as many links as the near cache holds.
func newDoorkeeper(nearSize int64) doorkeeper { return make(doorkeeper, nearSize/512+1) }

func (d doorkeeper) seen(hash uint64) bool {
	mark := uint32(hash) | 1
	return d[(hash>>32)*uint64(len(d))>>32].Swap(mark) == mark
}
