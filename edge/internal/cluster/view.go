package cluster

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/cluster/membership"
	"hopring/edge/internal/cluster/peer"
	"hopring/ring"
)

// A view is the ring as this node saw it at one moment. It never changes.
type view struct {
	self    membership.Member
	members []membership.Member     // by name, self included
	clients map[string]*peer.Client // the others
	*placement
	peers    []peer.Peer   // in the order of placed, and nil for self
	replaced chan struct{} // closed when there is a newer view
}

// A placement gives every slot an owner, unless no member is placed.
type placement struct {
	placed   []ring.Member
	owners   [ring.Slots]uint16 // indexes into placed
	checksum string
}

func weights(members []membership.Member) (placed []ring.Member) {
	for _, m := range members {
		if m.Weight > 0 {
			placed = append(placed, ring.Member{Name: m.Name, Weight: m.Weight})
		}
	}
	return placed
}

func place(placed []ring.Member) *placement {
	r, err := ring.New(placed)
	if err != nil { // there are none: the list holds only valid members, each once
		return &placement{checksum: "none"}
	}
	p, index, digest := &placement{placed: placed}, map[string]uint16{}, xxhash.New()
	for i, m := range placed {
		index[m.Name] = uint16(i)
	}
	for slot := range p.owners {
		p.owners[slot] = index[r.Owner(slot)]
		_, _ = digest.WriteString(r.Owner(slot))
		_, _ = digest.WriteString(" ")
	}
	p.checksum = fmt.Sprintf("%016x", digest.Sum64())
	return p
}

// owner returns "" if no member is placed.
func (p *placement) owner(slot int) string {
	if len(p.placed) == 0 {
		return ""
	}
	return p.placed[p.owners[slot]].Name
}

func (p *placement) slotsOf(name string) (slots slotSet) {
	for slot := range ring.Slots {
		if p.owner(slot) == name {
			slots.add(slot)
		}
	}
	return slots
}

// moves returns, for each member that gains slots from p to next, whose slots they are.
func (p *placement) moves(next *placement) map[string]sources {
	gains := map[string]sources{}
	for slot := range ring.Slots {
		if from, to := p.owner(slot), next.owner(slot); from != to && from != "" && to != "" {
			if gains[to] == nil {
				gains[to] = sources{}
			}
			gains[to].of(from).add(slot)
		}
	}
	return gains
}

func (v *view) member(name string) (membership.Member, bool) {
	if i := slices.IndexFunc(v.members, func(m membership.Member) bool { return m.Name == name }); i >= 0 {
		return v.members[i], true
	}
	return membership.Member{}, false
}

func (v *view) silent(name string) bool {
	client := v.clients[name]
	return client != nil && client.Silent()
}

// lost reports whether a member is gone, or has been silent for too long to wait for.
func (v *view) lost(name string) bool {
	client := v.clients[name]
	return name != v.self.Name && (client == nil || client.SilentFor() > shortSilence)
}

func (v *view) silentPeers() (names []string) {
	for _, m := range v.members {
		if v.silent(m.Name) {
			names = append(names, m.Name)
		}
	}
	return names
}

func (c *Cluster) follow() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-c.list.Changed():
			if c.refresh(); c.cfg.Changed != nil {
				c.cfg.Changed(c)
			}
		}
	}
}

// refresh brings the view up to date with the list, and returns it.
func (c *Cluster) refresh() *view {
	arrived := c.refreshes.Load()
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	// Placing is costly, so those who queued share one refresh that began after they came.
	if c.refreshes.Load() != arrived {
		return c.view.Load()
	}
	c.refreshes.Add(1)
	old, members := c.view.Load(), c.list.Alive()
	if slices.Equal(members, old.members) {
		return old
	}

	v := &view{members: members, clients: map[string]*peer.Client{}, placement: old.placement, replaced: make(chan struct{})}
	for _, m := range members {
		was, known := old.member(m.Name)
		switch {
		case m.Name == c.cfg.Name:
			v.self = m
			continue
		case known && was.Addr == m.Addr && was.Boot == m.Boot:
			v.clients[m.Name] = old.clients[m.Name]
		default:
			v.clients[m.Name] = c.transport.Connect(m.Name, membership.PeerAddr(m.Addr))
		}
		if !known || was.State() != m.State() || was.Weight != m.Weight && m.Target > 0 {
			c.log.Info("ring member", "member", m.Name, "state", m.State(), "weight", m.Weight, "address", address(m))
		}
	}
	if placed := weights(members); !slices.Equal(placed, old.placed) {
		v.placement = place(placed)
	}
	v.peers = make([]peer.Peer, len(v.placed))
	for i, m := range v.placed {
		if client, ok := v.clients[m.Name]; ok {
			v.peers[i] = client
		}
	}

	c.view.Store(v)
	close(old.replaced)
	for name, client := range old.clients {
		if v.clients[name] != client {
			client.Close()
		}
		if was, _ := old.member(name); v.clients[name] == nil && was.Target+was.Weight > 0 {
			c.log.Warn("ring member died", "member", name)
		}
	}
	if v.placement != old.placement {
		c.taker.moved(old, v)
	}
	return v
}

func address(m membership.Member) string {
	if !m.Addr.IsValid() {
		return ""
	}
	return m.Addr.String()
}
