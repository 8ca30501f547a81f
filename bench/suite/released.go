package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"hopring/bench"
	"hopring/bench/internal/proc"
	"hopring/bench/internal/workload"
)

// atCommit calls prepare, whose nodes then run a build of another commit.
func (s *suite) atCommit(commit string, prepare func() (*fixture, error)) (*fixture, error) {
	source, err := os.MkdirTemp(s.dir, "commit")
	if err != nil {
		return nil, err
	}
	current := s.binary
	defer func() { s.binary = current }()
	s.binary = filepath.Join(source, "hopring")
	for _, command := range [][]string{
		{"git", "-C", s.root, "archive", "-o", source + ".tar", commit},
		{"tar", "-xf", source + ".tar", "-C", source},
		{"go", "build", "-C", source, "-o", s.binary, "./cmd/hopring"},
	} {
		if _, err := s.output(command...); err != nil {
			return nil, err
		}
	}
	return prepare()
}

// earlier names the commit that -before gives.
func (s *suite) earlier() string {
	if s.before != "" {
		return "commit " + s.before
	}
	return "the released version"
}

// plain sets a lone node against one of an earlier commit. Both are fresh, so neither has more clicks in its store.
func (s *suite) plain() error {
	lone := func() (*fixture, error) { return s.newNodes(1, false) }
	ours, errOurs := lone()
	theirs, errTheirs := s.atCommit(cmp.Or(s.before, s.released), lone)
	if err := errors.Join(errOurs, errTheirs); err != nil {
		return err
	}
	name := s.earlier()
	var sides []side
	for i, f := range []*fixture{ours, theirs} {
		if err := s.startSeeded(&s.ofRow, f); err != nil {
			return err
		}
		script, err := s.listScript("zipf", f.links)
		if err != nil {
			return err
		}
		sides = append(sides, nodeSide([]string{"hopring", name}[i], script, 1, f.All...))
	}
	r, err := s.compareRounds(usualRounds, sides[0], sides[1])
	if err == nil {
		s.add("CPU per cached redirect of a plain link, against "+name, atMost(1+controlError), r.middle().ratio(), "%s", r)
	}
	return err
}

// startReleasedRing is startRing with the released version, and the same links.
func (s *suite) startReleasedRing() (*fixture, error) {
	ours, err := s.inRing()
	if err != nil {
		return nil, err
	}
	f, err := s.atCommit(s.released, s.twoOfThree)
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
