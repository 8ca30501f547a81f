package cluster

import (
	"cmp"
	"context"
	"sync"
	"time"

	"hopring/edge/internal/cluster/membership"
	"hopring/edge/internal/cluster/peer"
	"hopring/internal/wire"
	"hopring/ring"
)

const (
	// Rates cover meterWindow readings, taken a second apart.
	meterWindow = 5
	// compareInterval is how often a node asks its peers for their checksums, for the metric.
	compareInterval = 10 * time.Second
)

// A meter turns the node's counters into rates.
type meter struct {
	mu       sync.Mutex
	readings []reading // oldest first
}

type reading struct {
	Stats
	at time.Time
}

func (m *meter) add(s Stats) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readings = append(m.readings[max(len(m.readings)+1-meterWindow, 0):], reading{s, time.Now()})
}

func (m *meter) oldest() reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.readings[0]
}

func (c *Cluster) serveStatus(context.Context, struct{}) (wire.RingReport, error) {
	v, then, now := c.view.Load(), c.meter.oldest(), c.cfg.Cache.Stats()
	report := wire.RingReport{
		Checksum:      v.checksum,
		RequestRate:   float64(now.Requests-then.Requests) / max(time.Since(then.at).Seconds(), 1),
		CachedLinks:   now.Links,
		CacheBytes:    now.Bytes,
		CacheCapacity: now.Capacity,
		JournalLag:    now.JournalLag.Seconds(),
		Silent:        v.silentPeers(),
		Handover:      c.progress.Load(),
	}
	if answered := now.Answered - then.Answered; answered > 0 {
		report.HitRatio = new(max(1-float64(now.Reads-then.Reads)/float64(answered), 0))
	}
	return report, nil
}

// reports has an entry for each member, which is nil if it did not answer.
func (c *Cluster) reports(v *view) []*wire.RingReport {
	reports := make([]*wire.RingReport, len(v.members))
	each(v.members, func(i int, m membership.Member) {
		if report, err := call[wire.RingReport](c.to(m.Name), peer.Status, nil); err == nil {
			reports[i] = &report
		}
	})
	return reports
}

// Status describes the ring, with what each member says of itself.
func (c *Cluster) Status() wire.Ring {
	v := c.refresh()
	status := wire.Ring{Node: v.self.Name, Checksum: v.checksum, Dead: []wire.RingMember{}}
	index, disagreeing := map[string]int{"": -1}, int64(0)
	for i, report := range c.reports(v) {
		m := describe(v.members[i])
		if m.Report = report; report != nil && report.Checksum != v.checksum {
			disagreeing++
		}
		index[m.Name], status.Members = i, append(status.Members, m)
	}
	status.Agreed = disagreeing == 0
	c.disagreeing.Store(disagreeing)

	for slot := range ring.Slots {
		i := index[v.owner(slot)]
		if status.Owners = append(status.Owners, i); i >= 0 {
			status.Members[i].Slots++
			status.Members[i].Share += 1.0 / ring.Slots
		}
	}
	for _, m := range c.list.Dead() {
		dead := describe(m)
		dead.State, dead.NextWeight = wire.StateDead, 0
		status.Dead = append(status.Dead, dead)
	}
	return status
}

func describe(m membership.Member) wire.RingMember {
	d := wire.RingMember{Name: m.Name, State: m.State(), Address: address(m), Version: m.Version, Weight: m.Weight}
	if d.State == wire.StateJoining {
		d.Weight = m.Target
	} else if m.Changing() {
		d.NextWeight = m.Target
	}
	return d
}

// Locate says where a code is cached. While no member is active, each node stands in for all.
func (c *Cluster) Locate(code string) wire.RingOwner {
	slot := ring.Slot(code)
	return wire.RingOwner{Code: code, Slot: slot, Owner: cmp.Or(c.view.Load().owner(slot), c.cfg.Name)}
}
