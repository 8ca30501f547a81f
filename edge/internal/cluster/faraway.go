package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"hopring/edge/internal/cluster/membership"
	"hopring/edge/internal/cluster/peer"
	"hopring/internal/retry"
	"hopring/internal/wire"
)

const (
	surveyInterval = time.Second
	// maxContacts lets a region lose a node without seeming to be away.
	maxContacts = 2
)

// A farRegion keeps in touch with another region, through a few of the nodes that --regions lists for it.
type farRegion struct {
	Region
	news atomic.Pointer[farNews]
}

// farNews is the outcome of the latest survey.
type farNews struct {
	// summary keeps its releases while the region is unreachable, as they still hold features back.
	summary
	// relays are the contacts that keep up with the journal.
	relays []*peer.Client
}

type contact struct {
	*peer.Client
	addr    netip.AddrPort
	summary summary
	err     error
}

func newFarRegion(r Region) *farRegion {
	far := &farRegion{Region: r}
	far.news.Store(far.unreachable(summary{}, errors.New("it has yet to be asked")))
	return far
}

func (r *farRegion) unreachable(last summary, cause error) *farNews {
	return &farNews{summary: summary{RingRegion: wire.RingRegion{Name: r.Name, State: wire.RegionUnreachable, Error: cause.Error()}, Releases: last.Releases}}
}

// Call implements peer.Peer. It fails at once for a region that was not up at the last survey.
func (r *farRegion) Call(kind peer.Kind, request, reply []byte, timeout time.Duration) ([]byte, error) {
	err, end := peer.ErrSilent, time.Now().Add(timeout)
	for _, relay := range r.news.Load().relays {
		var answer []byte
		if answer, err = relay.Call(kind, request, reply, time.Until(end)); err == nil || time.Now().After(end) {
			return answer, err
		}
	}
	return reply, err
}

// watch surveys a region until the cluster closes.
func (c *Cluster) watch(r *farRegion) {
	var contacts []*contact
	var addrs []netip.AddrPort
	var unresolved error
	resolve, wasUp := rate.Sometimes{Interval: resolveInterval}, true
	for first := true; first || retry.Sleep(c.ctx, surveyInterval); first = false {
		resolve.Do(func() { addrs, unresolved = r.resolve(c.ctx, addrs) })
		contacts = c.renew(contacts, addrs)
		each(contacts, func(_ int, k *contact) { k.survey(r.Name) })
		news := r.digest(contacts, unresolved)
		r.news.Store(news)
		switch up := news.State == wire.RegionUp; {
		case up == wasUp || c.ctx.Err() != nil:
		case up:
			c.log.Info("a region is up", "region", r.Name)
			wasUp = true
		default:
			c.log.Warn("a region is "+news.State, "region", r.Name, "reason", cmp.Or(news.Error, "no node there keeps up with the journal"))
			wasUp = false
		}
	}
}

// resolve keeps the addresses that it had if it finds none.
func (r *farRegion) resolve(ctx context.Context, last []netip.AddrPort) (addrs []netip.AddrPort, err error) {
	for _, s := range r.seeds {
		found, failure := s.resolve(ctx)
		addrs, err = append(addrs, found...), errors.Join(err, failure)
	}
	if addrs == nil {
		return last, err
	}
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return slices.Compact(addrs), err
}

// renew gives up the contacts that are of no use, as far as there are others to try.
func (c *Cluster) renew(contacts []*contact, addrs []netip.AddrPort) (kept []*contact) {
	untried := sample(slices.DeleteFunc(slices.Clone(addrs), func(addr netip.AddrPort) bool {
		return slices.ContainsFunc(contacts, func(k *contact) bool { return k.addr == addr })
	}), maxContacts)
	spare := len(untried)
	for _, k := range contacts {
		if slices.Contains(addrs, k.addr) && (k.err == nil && k.summary.Following || spare == 0) {
			kept = append(kept, k)
		} else {
			k.Close()
			spare = max(spare-1, 0)
		}
	}
	for _, addr := range untried[:min(len(untried), maxContacts-len(kept))] {
		kept = append(kept, &contact{Client: c.transport.ConnectAfar(membership.PeerAddr(addr)), addr: addr})
	}
	return kept
}

func (k *contact) survey(region string) {
	began, connected := time.Now(), k.Connections() > 0
	k.summary, k.err = call[summary](func(kind peer.Kind, request []byte) ([]byte, error) {
		return k.Call(kind, request, nil, callTimeout)
	}, peer.Survey, nil)
	switch {
	case k.err == nil && !connected:
		k.survey(region) // the handshake is no part of a round trip
	case k.err != nil:
		k.err = fmt.Errorf("%s: %w", k.addr, cmp.Or(k.Obstacle(), k.err))
	case k.summary.Name != region:
		k.err = fmt.Errorf("%s is in region %s: check --regions", k.addr, k.summary.Name)
	default:
		k.summary.RoundTrip = time.Since(began).Seconds()
	}
}

func (r *farRegion) digest(contacts []*contact, cause error) *farNews {
	var news *farNews
	for _, k := range contacts {
		if k.err != nil {
			cause = k.err
			continue
		}
		if news == nil || news.State != wire.RegionUp {
			news = &farNews{summary: k.summary}
		}
		if k.summary.Following {
			news.relays = append(news.relays, k.Client)
		}
	}
	if news == nil {
		return r.unreachable(r.news.Load().summary, cmp.Or(cause, peer.ErrSilent))
	}
	return news
}
