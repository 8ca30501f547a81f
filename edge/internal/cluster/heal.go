package cluster

import (
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"hopring/internal/retry"

	"golang.org/x/time/rate"

	"hopring/edge/internal/cluster/membership"
	"hopring/edge/internal/cluster/peer"
)

// resolveInterval spaces out DNS queries for the seeds.
const resolveInterval = 5 * time.Second

// A healer knocks at seeds that are not members, and at members that died or hung up. Gossip
// alone never mends a split, and is slow to find a seed that has restarted.
type healer struct {
	*Cluster
	seeds             []netip.AddrPort
	resolve, complain rate.Sometimes
	connections       map[*peer.Client]int64
	knocking          sync.Map // addresses with a knock under way
}

func (c *Cluster) heal() {
	h := &healer{
		Cluster: c,
		resolve: rate.Sometimes{Interval: resolveInterval}, complain: rate.Sometimes{Interval: time.Minute},
	}
	c.every(knockInterval, h.round)
}

func (h *healer) round() {
	v := h.view.Load()
	if !closed(h.joined) || v.self.Target == 0 {
		return
	}
	connections := map[*peer.Client]int64{}
	for name, client := range v.clients {
		if connections[client] = client.Connections(); connections[client] > max(h.connections[client], 1) {
			m, _ := v.member(name)
			h.knock(m.Addr, func(addr netip.AddrPort) error { return h.meet(h.patiently(h.ctx, name), addr) })
		}
	}
	h.connections = connections

	h.resolve.Do(func() { h.seeds, _ = h.resolveSeeds() })
	needless := func(addr netip.AddrPort) bool {
		_, busy := h.knocking.Load(addr)
		return busy || slices.ContainsFunc(v.members, func(m membership.Member) bool { return m.Addr == addr })
	}
	var dead []netip.AddrPort
	for _, m := range h.list.Dead() {
		dead = append(dead, m.Addr)
	}
	seeds := slices.DeleteFunc(slices.Clone(h.seeds), needless)
	for _, addr := range sample(seeds, maxKnocks) {
		h.knock(addr, h.meetSeed)
	}
	for _, addr := range sample(slices.DeleteFunc(dead, needless), 1) {
		h.knock(addr, func(addr netip.AddrPort) error { return h.meet(h.at(addr), addr) })
	}
}

func (h *healer) knock(addr netip.AddrPort, meet func(netip.AddrPort) error) {
	if _, busy := h.knocking.LoadOrStore(addr, true); busy {
		return
	}
	h.running.Go(func() {
		defer h.knocking.Delete(addr)
		switch err := meet(addr); {
		case errors.Is(err, errSelf): // under another address
			retry.Sleep(h.ctx, time.Hour)
		case errors.Is(err, peer.ErrRefused):
			h.complain.Do(func() { h.log.Warn("cannot join a seed or a former member", "address", addr.String(), "error", err) })
			retry.Sleep(h.ctx, resolveInterval)
		}
	})
}
