package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/bench"
	"hopring/bench/internal/workload"
)

// closeWindows lengthens the comparisons that a few percent decide.
const closeWindows = 3

// controlError is how far two identical servers may seem to differ.
const controlError = 0.07

// nginx is one process with a map, return 302, and an access log with a 64 KiB buffer.
func (s *suite) nginx() error { return s.against(s.startNginx, 0.92) }

// fasthttp has a handler that sends one constant redirect.
func (s *suite) fasthttp() error { return s.against(s.startFasthttp, 1.1) }

// redis is a net/http handler that does one GET through a pool. Redis's CPU counts too.
func (s *suite) redis() error { return s.against(s.startRedis, 0.2) }

func (s *suite) against(start func(*fixture) (side, error), limit float64) error {
	f, err := s.lone()
	if err != nil {
		return err
	}
	baseline, err := start(f)
	if err != nil {
		return err
	}
	if baseline.script, err = s.listScript("zipf", f.links); err != nil {
		return err
	}
	p, err := s.compare(closeWindows*s.window, nodeSide("hopring", baseline.script, 1, f.All...), baseline)
	if err == nil {
		s.addPair("CPU per cached redirect, against "+baseline.name, atMost(limit), p)
	}
	return err
}

// control shows how far the method itself errs.
func (s *suite) control() error {
	a, errA := s.startFasthttp(nil)
	b, errB := s.startFasthttp(nil)
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	a.script, b.script = []string{"zipf", "100000"}, []string{"zipf", "100000"}
	p, err := s.compare(closeWindows*s.window, a, b)
	if err == nil {
		s.addPair("Control: two identical servers", between(1-controlError, 1+controlError), p)
	}
	return err
}

// harness runs `hopring bench` and wrk side by side on the load's core, against one server. The
// harness draws from Zipf and checks each answer. wrk repeats one request, which is its cheapest.
func (s *suite) harness() error {
	server, err := s.startFasthttp(nil)
	if err != nil {
		return err
	}
	links := make([]workload.Link, s.usualLinks())
	for i := range links {
		links[i] = workload.Link{Code: fmt.Sprintf("%07d", i), LongURL: workload.Destination(0)}
	}
	file := filepath.Join(s.dir, "constant.jsonl")
	if err := saveLinks(file, links); err != nil {
		return err
	}

	var ours bench.Report
	var theirs wrkResult
	d := max(s.window/2, time.Second).Round(time.Second)
	runOurs := func() (err error) {
		ours, err = s.pinnedHarness(server.addresses[0], d, append(browserFlags(), "--links-file", file)...)
		return err
	}
	runTheirs := func() (err error) {
		theirs, err = s.wrk(s.onLoadCore, d, "http://"+server.addresses[0]+links[0].Path(), "")
		return err
	}
	var both errgroup.Group
	both.Go(runOurs)
	both.Go(runTheirs)
	if err := both.Wait(); err != nil {
		return err
	}
	s.addPair("The harness's CPU per request, against wrk's", atMost(1.5),
		pair{ours.Harness.CPUPerRequest, float64(theirs.cpu.Microseconds()) / float64(theirs.requests)})

	if err := errors.Join(runOurs(), runTheirs()); err != nil {
		return err
	}
	s.add("The harness's rate against wrk's, each alone", between(0.75, 1.25), ours.Rate/theirs.rate,
		"%.2f (%s/s against %s)", ours.Rate/theirs.rate, commas(ours.Rate), commas(theirs.rate))
	return nil
}
