package cluster

import (
	"cmp"
	"context"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"hopring/edge/internal/cluster/membership"
	"hopring/edge/internal/cluster/peer"
	"hopring/internal/wire"
	"hopring/ring"
)

// compareInterval is how often a node asks for its peers' checksums and settings, for its log and metrics.
const compareInterval = 10 * time.Second

// An account answers a Status call. Only its report is shown to an operator as it is.
type account struct {
	wire.RingReport
	Settings digests `json:"settings"`
	// Dead is for a member that has started since they died.
	Dead []wire.RingMember `json:"dead,omitempty"`
}

func (c *Cluster) serveStatus(context.Context, struct{}) (account, error) {
	v := c.view.Load()
	a := account{RingReport: c.meter.report(c.cfg.Cache.Stats()), Settings: c.cfg.Settings().digests()}
	a.Checksum, a.URL, a.Handover = v.checksum, reachable(c.cfg.URL, v.self.Addr.Addr()), c.progress.Load()
	a.Silent, a.UnreachedSeeds = v.silentPeers(), c.unreachedSeeds(v)
	for _, m := range c.list.Dead() {
		dead := describe(m)
		dead.State, dead.NextWeight = wire.StateDead, 0
		a.Dead = append(a.Dead, dead)
	}
	return a, nil
}

// reachable puts the node's own address in the place of a wildcard.
func reachable(listener url.URL, own netip.Addr) string {
	if addr, err := netip.ParseAddrPort(listener.Host); err == nil && addr.Addr().IsUnspecified() && own.IsValid() {
		listener.Host = netip.AddrPortFrom(own, addr.Port()).String()
	}
	return listener.String()
}

// accounts has an entry for each member, which is nil if it did not answer.
func (c *Cluster) accounts(v *view) []*account {
	accounts := make([]*account, len(v.members))
	each(v.members, func(i int, m membership.Member) {
		if a, err := call[account](c.to(m.Name), peer.Status, nil); err == nil {
			accounts[i] = &a
		}
	})
	return accounts
}

// compare keeps the log and the metrics true while nobody asks for the status. It asks sooner
// when the members change, so that a node with a wrong setting is named as it joins.
func (c *Cluster) compare() {
	last := time.Now()
	c.every(time.Second, func() {
		if time.Since(last) >= compareInterval || c.comparer.behind(c.view.Load()) {
			c.Status()
			last = time.Now()
		}
	})
}

// Status describes the ring, with what each member says of itself.
func (c *Cluster) Status() wire.Ring {
	v := c.refresh()
	status := wire.Ring{Node: v.self.Name, Checksum: v.checksum, Left: []wire.RingMember{}}
	var dead []wire.RingMember
	disagreeing := int64(0)
	for i, a := range c.accounts(v) {
		m := describe(v.members[i])
		if a != nil {
			c.comparer.hear(v.members[i], a.Settings)
			if m.Report, dead = &a.RingReport, append(dead, a.Dead...); a.Checksum != v.checksum {
				disagreeing++
			}
		}
		status.Members = append(status.Members, m)
	}
	status.Agreed, status.HitRatio = disagreeing == 0, hitRatio(status.Members)
	c.disagreeing.Store(disagreeing)
	status.DifferingSettings, status.SettingsUnknown = c.compareSettings()
	countSlots(&status, v)

	for _, m := range c.list.Left() {
		if _, listed := v.member(m.Name); !listed {
			gone := describe(m)
			gone.State = wire.StateLeft
			status.Left = append(status.Left, gone)
		}
	}
	status.Dead = without(dead, slices.Concat(status.Members, status.Left))
	if status.Region = c.cfg.Region; status.Region != "" {
		c.summarise(status, v)
		status.Regions = c.Regions()
	}
	return status
}

func countSlots(status *wire.Ring, v *view) {
	index := map[string]int{"": -1}
	for i, m := range status.Members {
		index[m.Name] = i
	}
	for slot := range ring.Slots {
		i := index[v.owner(slot)]
		if status.Owners = append(status.Owners, i); i >= 0 {
			status.Members[i].Slots++
			status.Members[i].Share += 1.0 / ring.Slots
		}
	}
}

// without returns each of the members once, unless others has its name.
func without(members, others []wire.RingMember) []wire.RingMember {
	kept, seen := []wire.RingMember{}, map[string]bool{}
	for i, m := range slices.Concat(others, members) {
		if i >= len(others) && !seen[m.Name] {
			kept = append(kept, m)
		}
		seen[m.Name] = true
	}
	return kept
}

func describe(m membership.Member) wire.RingMember {
	d := wire.RingMember{Name: m.Name, State: m.State(), Address: address(m), Version: m.Version, Weight: m.Weight}
	if d.State == wire.StateJoining {
		d.Weight = m.Target
	} else if m.Changing() {
		d.NextWeight = m.Target
	}
	if !m.Changing() {
		d.LastHandover = m.LastHandover()
	}
	return d
}

// Locate says where a code is cached. While no member is active, each node stands in for all.
func (c *Cluster) Locate(code string) wire.RingOwner {
	slot := ring.Slot(code)
	return wire.RingOwner{Code: code, Slot: slot, Owner: cmp.Or(c.view.Load().owner(slot), c.cfg.Name)}
}
