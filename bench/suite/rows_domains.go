package main

import (
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"hopring/bench/internal/workload"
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
	r, err := s.compareRounds(domainRounds, many, one)
	if err == nil {
		s.add(fmt.Sprintf("CPU per cached redirect with %s domains, against one", commas(float64(count))), atMost(1.03), r.middle().ratio(), "%s", r)
	}
	return err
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
	c, err := f.client()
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
	made, err := s.create(f, links...)
	if err != nil {
		return side{}, err
	}
	var lines strings.Builder
	for i, link := range made {
		fmt.Fprintf(&lines, "%s %s\n", link.Path(), links[i].Domain)
	}
	script, err := s.pathScript("zipf", lines.String())
	return nodeSide(fmt.Sprint(count, " added domains"), script, 1, f.All...), err
}
