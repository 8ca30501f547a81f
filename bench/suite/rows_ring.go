package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"hopring/bench"
	"hopring/bench/internal/proc"
	"hopring/bench/internal/workload"
	"hopring/ring"
)

var errNoCassandra = errors.New("it needs Cassandra: use make bench, or pass -cassandra")

func (s *suite) cassandraNodes(n int, inRing bool, flags ...string) (*fixture, error) {
	if s.cassandra == "" {
		return nil, errNoCassandra
	}
	return s.newNodes(n, inRing, append(flags, "--cassandra", s.cassandra, "--keyspace", "hopring_bench")...)
}

// unpinnedNodes starts nodes on Cassandra that may use every core, for one row.
func (s *suite) unpinnedNodes(n int, inRing bool, flags ...string) (*fixture, error) {
	return s.startUnpinned(func() (*fixture, error) { return s.cassandraNodes(n, inRing, flags...) })
}

func (s *suite) startUnpinned(prepare func() (*fixture, error)) (*fixture, error) {
	pinned := s.onServerCore
	s.onServerCore = nil
	f, err := prepare()
	if s.onServerCore = pinned; err != nil {
		return nil, err
	}
	return f, s.start(&s.ofRow, f.All...)
}

// twoOfThree starts two of three nodes. Their caches hold all the links, but the near caches only a
// fifth of them, as with the default size they would answer in the owners' place.
func (s *suite) twoOfThree() (*fixture, error) {
	f, err := s.cassandraNodes(3, true, "--cache-size", strconv.Itoa(max(256*s.usualLinks(), 2<<20)))
	if err != nil {
		return nil, err
	}
	return f, s.start(&s.shared, f.All[:2]...)
}

func (s *suite) startRing() (*fixture, error) {
	f, err := s.twoOfThree()
	if err != nil {
		return nil, err
	}
	return f, s.seed(f, s.usualLinks())
}

func (s *suite) ringOfThree() (*fixture, error) {
	f, err := s.inRing()
	if err != nil {
		return nil, err
	}
	return f, s.start(&s.shared, f.All...)
}

// againstLone asks the first loaded of a ring's nodes for some links, and a lone node for as many.
// It also says what share of the ring's lookups went to a peer.
func (s *suite) againstLone(order string, links []workload.Link, loaded int, nodes []*proc.Node) (p pair, peerShare float64, err error) {
	lone, err := s.lone()
	if err != nil {
		return p, 0, err
	}
	ours, errOurs := s.listScript(order, links)
	theirs, errTheirs := s.listScript(order, lone.links[:len(links)])
	if err := errors.Join(errOurs, errTheirs); err != nil {
		return p, 0, err
	}
	var peer, all float64
	count := func(sign float64) error {
		for _, n := range nodes {
			fromPeer, errPeer := metric(n, `hopring_lookups_total\{source="peer"\}`)
			fromAny, errAny := metric(n, `hopring_lookups_total\S+`)
			if peer, all = peer+sign*fromPeer, all+sign*fromAny; errPeer != nil || errAny != nil {
				return errors.Join(errPeer, errAny)
			}
		}
		return nil
	}
	if err := count(-1); err != nil {
		return p, 0, err
	}
	p, err = s.compare(s.window, nodeSide("ring", ours, loaded, nodes...), nodeSide("one node", theirs, 1, lone.All...))
	err = errors.Join(err, count(1))
	return p, peer / all, err
}

// peer asks one node for the other's links in turn, an order that the near cache seldom keeps.
// The few near hits are taken out at the cost of a local hit.
func (s *suite) peer() error {
	f, err := s.inRing()
	if err != nil {
		return err
	}
	nodes := f.All[:2]
	placed, err := ring.New([]ring.Member{{Name: nodes[0].Name, Weight: 1}, {Name: nodes[1].Name, Weight: 1}})
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(f.links), func(l workload.Link) bool {
		return placed.Owner(ring.Slot(l.Code)) == nodes[0].Name
	})
	p, share, err := s.againstLone("cycle", others, 1, nodes)
	if err != nil {
		return err
	}
	if share < 0.85 {
		return fmt.Errorf("only %.1f%% of the lookups went to the peer", 100*share)
	}
	// The few that the near cache did answer cost what a local hit costs, and must not dilute the rest.
	p[0] = (p[0] - (1-share)*p[1]) / share
	s.addPair("A lookup at a peer (both nodes' CPU), against a local hit", atMost(1.5), p)
	return s.againstReleased("CPU for a lookup at a peer", "cycle", others, 1, nodes)
}

// ring has a wrk for each of three nodes, whose near caches hold about a fifth of the links.
func (s *suite) ring() error {
	f, err := s.ringOfThree()
	if err != nil {
		return err
	}
	p, share, err := s.againstLone("zipf", f.links, 3, f.All)
	if err != nil {
		return err
	}
	s.addPair("A three-node ring under Zipf 0.99, against one node", atMost(1.25), p)
	s.figures[len(s.figures)-1].measured += fmt.Sprintf(", %.0f%% asked of a peer", 100*share)
	return s.againstReleased("CPU for a redirect in that ring", "zipf", f.links, 3, f.All)
}

func (s *suite) loadRing(configure func(*bench.Config)) (*bench.Report, error) {
	f, err := s.ringOfThree()
	if err != nil {
		return nil, err
	}
	r, err := s.load(f, configure)
	if err == nil && len(r.Nodes) != len(f.All) {
		err = errors.New("a node's metrics showed no lookups")
	}
	return r, err
}

func (s *suite) viral() error {
	r, err := s.loadRing(func(c *bench.Config) {
		c.Workload, c.Rate, c.Connections, c.Duration = "viral", 15_000/float64(s.shrink), 63, s.window/2
	})
	if err != nil {
		return err
	}
	var most, mean float64
	for _, n := range r.Nodes {
		most, mean = max(most, n.CPUSeconds), mean+n.CPUSeconds/float64(len(r.Nodes))
	}
	s.add("The busiest node's CPU with 90% of requests on one link, against the mean", atMost(1.2), most/mean, "%.2f", most/mean)
	return nil
}

func (s *suite) flood() error {
	r, err := s.loadRing(func(c *bench.Config) { c.Workload, c.Requests, c.Connections = "flood", uint64(s.usualLinks()), 384 })
	if err == nil {
		share := 100 * float64(r.StoreReads) / float64(r.Counts.Requests)
		s.add("Store reads under a flood of unknown codes, % of requests", atMost(0.5), share, "%.3f (%d of %s)", share, r.StoreReads, commas(float64(r.Counts.Requests)))
	}
	return err
}

// creates takes turns, as both need all of Cassandra. Neither is pinned, and both have 64 in flight.
func (s *suite) creates() error {
	f, err := s.unpinnedNodes(1, false)
	if err != nil {
		return err
	}
	const rounds = 2
	d := max(s.window/3, time.Second).Round(time.Second)
	var ours, theirs float64
	for range rounds {
		plain, err := s.goBenchmark("hopring/store/cassandra", "^BenchmarkPut$/^gocql$", d.String())
		if err != nil {
			return err
		}
		result, err := s.wrk(nil, d, "http://"+f.All[0].Listen, f.Key, "create")
		if err != nil {
			return err
		}
		ours, theirs = ours+result.rate/rounds, theirs+plain["Put/gocql"]["creates/s"]/rounds
	}
	s.add("Generated creates a second over HTTP, against plain gocql", atLeast(0.7), ours/theirs, "%.2f (%s against %s)", ours/theirs, commas(ours), commas(theirs))
	return nil
}

// pays gives three nodes a uniform working set of 2.5 times what one of their caches holds.
func (s *suite) pays() error {
	seeded, err := s.inRing()
	if err != nil {
		return err
	}
	small := []string{"--cache-size", "1MiB"}
	apart, errApart := s.cassandraNodes(3, false, small...)
	joined, errJoined := s.cassandraNodes(3, true, small...)
	if err := errors.Join(errApart, errJoined); err != nil {
		return err
	}
	if err := s.start(&s.ofRow, slices.Concat(apart.All, joined.All)...); err != nil {
		return err
	}
	use := func(links int) error {
		if links > len(seeded.links) {
			return errors.New("it needs more links: lower -shrink")
		}
		joined.linksFile = apart.linksFile
		return apart.use(seeded.links[:links])
	}
	// Each link takes more than 100 bytes, so this overfills the first node's cache.
	if err := use(1 << 20 / 100); err != nil {
		return err
	}
	if _, err := s.load(apart, func(c *bench.Config) { c.Targets, c.Warmup, c.Requests = c.Targets[:1], visitOnly, 1 }); err != nil {
		return err
	}
	holds, err := metric(apart.All[0], cachedLinks)
	if err != nil {
		return err
	}
	working := int(2.5 * holds)
	if err := use(working); err != nil {
		return err
	}
	var reads [2]float64
	for i, f := range []*fixture{joined, apart} {
		// The first round fills the caches.
		for round, warmup := range []time.Duration{visitOnly, 0} {
			r, err := s.load(f, func(c *bench.Config) {
				c.Workload, c.Seed, c.Requests, c.Warmup = "uniform", uint64(round), uint64(working), warmup
			})
			if err != nil {
				return err
			}
			reads[i] = 100 * float64(r.StoreReads) / float64(r.Counts.Requests)
		}
	}
	s.add("Store reads per 100 requests with 2.5 caches' worth of links: a ring of three, against three unconnected nodes",
		target{"fewer", func(v float64) bool { return v < 0 }}, reads[0]-reads[1], "%.1f against %.1f (%s links)", reads[0], reads[1], commas(float64(working)))
	return nil
}
