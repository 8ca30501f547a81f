package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core"
	"hopring/internal/wire"
	"hopring/ring"
)

const (
	// summaryInterval is how often a node among several regions asks its own ring how it is.
	summaryInterval = 2 * time.Second
	// followingLag is well above P3's second, as a busy moment must not move the appender. A node
	// whose syncs fail refuses entries by itself.
	followingLag = 3 * time.Second
)

// A summary answers a Survey. Its Appender is the member that would append, were this region the first.
type summary struct {
	wire.RingRegion
	// Following and Settings are the answering node's own.
	Following bool    `json:"following"`
	Settings  digests `json:"settings"`
	// Releases has the members, dead ones too, by the features that they list.
	Releases map[string][]string `json:"releases"`
}

func (c *Cluster) initRegions() {
	for _, r := range c.cfg.Regions {
		if r.Name == c.cfg.Region {
			c.seeds = append(c.seeds, r.seeds...)
		} else {
			c.far = append(c.far, newFarRegion(r))
		}
	}
	c.summary.Store(&summary{RingRegion: wire.RingRegion{Name: c.cfg.Region, State: wire.RegionLagging}})
}

func (c *Cluster) watchRegions() {
	for _, r := range c.far {
		c.running.Go(func() { c.watch(r) })
	}
	c.running.Go(func() {
		c.Status()
		c.every(summaryInterval, func() { c.Status() })
	})
}

// EarlierRegions returns a way to each region that comes before this node's, in order.
func (c *Cluster) EarlierRegions() (earlier []peer.Peer) {
	for _, r := range c.far[:slices.Index(Names(c.cfg.Regions), c.cfg.Region)] {
		earlier = append(earlier, r)
	}
	return earlier
}

// summarise keeps what other regions are to hear of a status.
func (c *Cluster) summarise(status wire.Ring, v *view) {
	s := &summary{Releases: map[string][]string{}, RingRegion: wire.RingRegion{
		Name: c.cfg.Region, State: wire.RegionLagging, Nodes: len(status.Members) + len(status.Dead),
		Appender: cmp.Or(v.owner(int(core.AppenderHash%ring.Slots)), c.cfg.Name), URL: reachable(c.cfg.URL, v.self.Addr.Addr()),
	}}
	for _, m := range status.Members {
		if r := m.Report; r != nil {
			s.RequestRate, s.JournalLag = s.RequestRate+r.RequestRate, max(s.JournalLag, r.JournalLag)
			if r.JournalLag < followingLag.Seconds() {
				s.State = wire.RegionUp
			}
			if m.State == wire.StateActive {
				s.Active++
			}
		}
	}
	for _, m := range slices.Concat(v.members, c.list.Dead()) {
		s.Releases[m.Features] = append(s.Releases[m.Features], m.Name)
	}
	c.summary.Store(s)
}

func (c *Cluster) ownSummary() summary {
	s := *c.summary.Load()
	if s.Following = c.cfg.Cache.Stats().JournalLag < followingLag; s.Following {
		s.State = wire.RegionUp
	}
	return s
}

func (c *Cluster) serveSurvey(context.Context, struct{}) (summary, error) {
	if c.cfg.Region == "" {
		return summary{}, errors.New("it runs without --regions")
	}
	s := c.ownSummary()
	s.Settings = c.cfg.Settings().digests()
	return s, nil
}

// Regions describes each, in order, as of the last few seconds. It is nil for a node that has none.
func (c *Cluster) Regions() (regions []wire.RingRegion) {
	if c.cfg.Region == "" {
		return nil
	}
	settings := c.cfg.Settings()
	own := settings.digests()
	for _, r := range c.far {
		s := r.news.Load().summary
		for _, name := range slices.Sorted(maps.Keys(s.Settings.ByName)) {
			digest, ours := own.ByName[name]
			if ours && s.Settings.KeyID == own.KeyID && s.Settings.ByName[name] != digest && !slices.Contains(settings.ByRegion, name) {
				s.DifferingSettings = append(s.DifferingSettings, name)
			}
		}
		regions = append(regions, s.RingRegion)
	}
	regions = slices.Insert(regions, slices.Index(Names(c.cfg.Regions), c.cfg.Region), c.ownSummary().RingRegion)
	first := slices.IndexFunc(regions, func(r wire.RingRegion) bool { return r.State == wire.RegionUp })
	for i := range regions {
		if i != first {
			regions[i].Appender = ""
		}
	}
	return regions
}

// Away names the regions that a read may have had to do without: the others that are not up, or else
// all the others, as a region's nodes can do without its Cassandra's answers for a moment.
func (c *Cluster) Away() []string {
	var others, away []string
	for _, r := range c.far {
		if others = append(others, r.Name); r.news.Load().State != wire.RegionUp {
			away = append(away, r.Name)
		}
	}
	if away == nil {
		return others
	}
	return away
}
