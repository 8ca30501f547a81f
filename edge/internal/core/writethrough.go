package core

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/cluster/peer"
	"hopring/internal/linkkey"
	"hopring/store"
)

// An offer is new links, each a stamp, a flat key and a target with 2-byte lengths.
const (
	// maxOffer bounds the bytes that wait for one owner. Links beyond it are read at their first visit.
	maxOffer     = peer.MaxPayload
	offerTimeout = time.Second
)

// An outbox holds the links that wait for each owner. An owner that is in it has a sender at work.
type outbox struct {
	sync.Mutex
	waiting map[peer.Peer][]byte
}

// writtenThrough makes a create send its link to the owner's cache. Nobody waits for that.
func (c *Core) writtenThrough(create func(context.Context) (store.Link, error)) func(context.Context) (store.Link, error) {
	return func(ctx context.Context) (store.Link, error) {
		// An edit can be journalled before the create returns (rule 6).
		stamp := c.appendStamp(nil)
		link, err := create(ctx)
		if err == nil {
			c.writeThrough(stamp, link)
		}
		return link, err
	}
}

func (c *Core) writeThrough(stamp []byte, link store.Link) {
	key, target := []byte(linkkey.Flatten(link.Key)), appendTarget(nil, link, c.now())
	if owner := c.owner(xxhash.Sum64(key)); owner != nil {
		c.outbox.post(owner, appendField(appendField(appendField(nil, stamp), key), target))
	} else {
		c.takeOffer(readStamp(stamp), key, target)
	}
}

func (o *outbox) post(owner peer.Peer, link []byte) {
	o.Lock()
	defer o.Unlock()
	waiting, sending := o.waiting[owner]
	if len(waiting)+len(link) > maxOffer {
		return
	}
	if o.waiting == nil {
		o.waiting = map[peer.Peer][]byte{}
	}
	if o.waiting[owner] = append(waiting, link...); !sending {
		go o.send(owner)
	}
}

// send has one call in flight. The links that come meanwhile share the next.
func (o *outbox) send(owner peer.Peer) {
	for offer := o.next(owner); offer != nil; offer = o.next(owner) {
		_, _ = owner.Call(peer.Offer, offer, nil, offerTimeout) // the first release refuses it
	}
}

func (o *outbox) next(owner peer.Peer) []byte {
	o.Lock()
	defer o.Unlock()
	offer := o.waiting[owner]
	if o.waiting[owner] = nil; offer == nil {
		delete(o.waiting, owner)
	}
	return offer
}

func (c *Core) servePeerOffer(_ context.Context, offer, reply []byte) ([]byte, error) {
	for len(offer) > 0 {
		var stamp, key, target []byte
		stamp, offer, _ = cutField(offer)
		key, offer, _ = cutField(offer)
		if target, offer, _ = cutField(offer); len(stamp) < stampSize || !wellFormed(key, target) {
			return nil, errors.New("malformed offer")
		}
		c.takeOffer(readStamp(stamp), key, target)
	}
	return reply, nil
}

func (c *Core) takeOffer(s stamp, key []byte, target Target) {
	c.view.RLock()
	defer c.view.RUnlock()
	if !target.unusable() && c.trusts(s, key, target) {
		c.keepUnvisited(xxhash.Sum64(key), key, target)
	}
}

// keepUnvisited never evicts a link that was visited, so a campaign cannot flush the hot set.
func (c *Core) keepUnvisited(hash uint64, key []byte, target Target) {
	if !c.own.PutSpare(hash, key, target) {
		c.fresh.Put(hash, key, target)
	}
}

// firstVisit moves a link from the part that is set aside for new ones to the node's own.
func (c *Core) firstVisit(hash uint64, key, buf []byte, now time.Time) (Target, bool) {
	if _, ok := c.fresh.Peek(hash, key, buf); !ok {
		return nil, false
	}
	// The view's lock keeps a sync from passing while the link is on its way.
	c.view.RLock()
	if value, ok := c.fresh.Peek(hash, key, buf); ok {
		c.own.Put(hash, key, value[len(buf):])
		c.fresh.DeleteIf(hash, key, func([]byte) bool { return true })
	}
	c.view.RUnlock()
	return c.hit(c.own, hash, key, buf, now)
}
