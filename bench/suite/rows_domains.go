package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"hopring/bench/internal/workload"
	"hopring/internal/client"
	"hopring/internal/wire"
)

const domainRounds = 7

// domains sets a node whose links are spread over 10,000 domains against one that has only the default
// domain. Their requests differ only in the digits of the host.
func (s *suite) domains() error {
	count := 10_000 / s.shrink
	many, err := s.withDomains(count)
	if err != nil {
		return err
	}
	one, err := s.withDomains(0)
	if err != nil {
		return err
	}
	var rounds []pair
	for range domainRounds {
		p, err := s.compare(s.window, many, one)
		if err != nil {
			return err
		}
		rounds = append(rounds, p)
	}
	slices.SortFunc(rounds, func(a, b pair) int { return cmp.Compare(a.ratio(), b.ratio()) })
	middle := rounds[len(rounds)/2]
	s.add(fmt.Sprintf("CPU per cached redirect with %s domains, against one", commas(float64(count))), atMost(1.03), middle.ratio(),
		"%s; rounds from %.2f to %.2f", middle, rounds[0].ratio(), rounds[len(rounds)-1].ratio())
	return nil
}

func brandName(i int) string { return fmt.Sprintf("go.brand%05d.example", i) }

// withDomains starts a node with the usual number of links, dealt out in turn to so many added domains.
func (s *suite) withDomains(count int) (side, error) {
	f, err := s.newNodes(1, false, "--base-url", "http://"+brandName(0))
	if err == nil {
		err = s.start(&s.ofRow, f.All...)
	}
	if err != nil {
		return side{}, err
	}
	c, err := client.New("http://"+f.All[0].Listen, f.Key)
	if err != nil {
		return side{}, err
	}
	defer c.Close()
	var adding errgroup.Group
	adding.SetLimit(256)
	for i := range count {
		adding.Go(func() error {
			_, err := c.AddDomain(s.ctx, wire.NewDomain{Name: brandName(i + 1)})
			return err
		})
	}
	if err := adding.Wait(); err != nil {
		return side{}, err
	}

	links := make([]wire.NewLink, s.usualLinks())
	for i := range links {
		if links[i] = (wire.NewLink{LongURL: workload.Destination(uint64(i)), Domain: brandName(0)}); count > 0 {
			links[i].Domain = brandName(1 + i%count)
		}
	}
	var lines strings.Builder
	for batch := range slices.Chunk(links, wire.MaxBatch) {
		results, err := c.CreateBatch(s.ctx, batch)
		if err != nil {
			return side{}, err
		}
		for i, result := range results {
			if result.Error != nil {
				return side{}, result.Error
			}
			fmt.Fprintf(&lines, "/%s %s\n", result.Link.Code, batch[i].Domain)
		}
	}
	script, err := s.pathScript("zipf", lines.String())
	return nodeSide(fmt.Sprint(count, " added domains"), script, 1, f.All...), err
}
