package main

import (
	"errors"
	"os"
	"path/filepath"

	"hopring/bench"
	"hopring/bench/internal/proc"
	"hopring/bench/internal/workload"
)

// startReleasedRing is startRing with the released version, and the same links.
func (s *suite) startReleasedRing() (*fixture, error) {
	ours, err := s.inRing()
	if err != nil {
		return nil, err
	}
	source, current := filepath.Join(s.dir, "released"), s.binary
	defer func() { s.binary = current }()
	s.binary = filepath.Join(source, "hopring")
	if err := os.Mkdir(source, 0o700); err != nil {
		return nil, err
	}
	for _, command := range [][]string{
		{"git", "-C", s.root, "archive", "-o", source + ".tar", s.released},
		{"tar", "-xf", source + ".tar", "-C", source},
		{"go", "build", "-C", source, "-o", s.binary, "./cmd/hopring"},
	} {
		if _, err := s.output(command...); err != nil {
			return nil, err
		}
	}
	f, err := s.twoOfThree()
	if err != nil {
		return nil, err
	}
	f.linksFile = ours.linksFile
	_, err = s.load(f, func(c *bench.Config) { c.Warmup, c.Requests = visitOnly, 1 })
	return f, err
}

// againstReleased asks the first loaded of a ring's nodes for some links, and as many released ones.
func (s *suite) againstReleased(name, order string, links []workload.Link, loaded int, nodes []*proc.Node) error {
	f, err := s.inReleasedRing()
	if err != nil {
		return err
	}
	released := f.All[:len(nodes)]
	script, err := s.listScript(order, links)
	if err := errors.Join(err, s.start(&s.shared, released...)); err != nil {
		return err
	}
	p, err := s.compare(s.window, nodeSide("ring", script, loaded, nodes...), nodeSide("released ring", script, loaded, released...))
	if err == nil {
		s.addPair(name+", against the released version's", atMost(1), p)
	}
	return err
}
