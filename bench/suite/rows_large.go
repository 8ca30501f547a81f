package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"hopring/bench/internal/http1"
	"hopring/bench/internal/proc"
	"hopring/bench/internal/workload"
)

const (
	cachedLinks = `hopring_cache_links\S*`
	mebibyte    = 1 << 20
)

// largeNode starts a node on a copy of a large store, so that no run inherits another's clicks.
func (s *suite) largeNode(links, cacheSize int) (*proc.Node, error) {
	original, err := s.largeStore(links)
	if err != nil {
		return nil, err
	}
	data, err := os.MkdirTemp(s.dir, "data")
	if err != nil {
		return nil, err
	}
	if _, err := s.output("cp", "-R", original+"/.", data); err != nil {
		return nil, err
	}
	f, err := s.newNodes(1, false, "--data-dir", data, "--cache-size", strconv.Itoa(cacheSize))
	if err != nil {
		return nil, err
	}
	return f.All[0], s.start(&s.ofRow, f.All...)
}

// fill visits the first n links and checks the answers. It pipelines, which a measurement may not.
func (s *suite) fill(node *proc.Node, n int, headers string) error {
	conn, err := net.Dial("tcp", node.Listen)
	if err != nil {
		return err
	}
	defer conn.Close()
	const batch = 200
	reader := http1.NewReader(conn)
	var requests []byte
	var resp http1.Response
	for first := 0; first < n; first += batch {
		requests = requests[:0]
		for i := first; i < min(first+batch, n); i++ {
			requests = fmt.Appendf(requests, "GET /%s HTTP/1.1\r\nHost: %s\r\n%s\r\n", largeCode(i), node.Listen, headers)
		}
		if err := errors.Join(s.ctx.Err(), conn.SetDeadline(time.Now().Add(proc.Patience))); err != nil {
			return err
		}
		if _, err := conn.Write(requests); err != nil {
			return err
		}
		for i := first; i < min(first+batch, n); i++ {
			if err := reader.Read(&resp); err != nil {
				return err
			}
			if string(resp.Location) != workload.Destination(uint64(i)) {
				return fmt.Errorf("/%s answered %d %q", largeCode(i), resp.Status, resp.Location)
			}
		}
	}
	return nil
}

// anonymous returns RssAnon, which leaves out the store's mapped file.
func anonymous(node *proc.Node) (float64, error) {
	p, err := procfs.NewProc(node.PID())
	if err != nil {
		return 0, err
	}
	status, err := p.NewStatus()
	return float64(status.RssAnon), err
}

func (s *suite) largeLinks() int { return 5_000_000 / s.shrink }

// memory sends counted clicks for ten times the links that the cache holds, and watches the peak.
// That is RssAnon, which leaves out the embedded store's mapped file.
func (s *suite) memory() error {
	own := len(largeCode(0)) + len(workload.Destination(0))
	size := 32 * mebibyte / s.shrink
	node, err := s.largeNode(s.largeLinks(), size)
	if err != nil {
		return err
	}
	visits := 10 * size / (own + 40)
	filled := make(chan error, 1)
	go func() { filled <- s.fill(node, visits, "User-Agent: "+workload.BrowserAgent+"\r\n") }()
	var peak float64
	for done := false; !done; {
		select {
		case err = <-filled:
			done = true
		case <-time.After(20 * time.Millisecond):
		}
		now, errNow := anonymous(node)
		if peak = max(peak, now); err != nil || errNow != nil {
			return errors.Join(err, errNow)
		}
	}
	held, err := metric(node, cachedLinks)
	if err != nil {
		return err
	}
	overhead := float64(size)/held - float64(own)
	s.add("Bytes for each cached link, beyond its code and destination", atMost(64), overhead, "%.0f (%s links of %d bytes in %d MiB)", overhead, commas(held), own, size/mebibyte)
	s.add("Peak resident MiB with the cache overfilled ten times", atMost(1.2*float64(size)/mebibyte+64), peak/mebibyte,
		"%.0f (a cache of %d MiB, overfilled %.1f times)", peak/mebibyte, size/mebibyte, float64(visits)/held)
	return nil
}

// scale compares two nodes on the embedded store, each with all its links cached.
func (s *suite) scale() error {
	var sides [2]side
	counts := [2]int{s.largeLinks(), s.largeLinks() / 10}
	for i, links := range counts {
		node, err := s.largeNode(links, 200*links)
		if err != nil {
			return err
		}
		// A prefetch fills the cache, and leaves no clicks to be written during the comparison.
		if err := s.fill(node, links, "Sec-Purpose: prefetch\r\n"); err != nil {
			return err
		}
		if held, err := metric(node, cachedLinks); err != nil || held < float64(links) {
			return errors.Join(err, fmt.Errorf("only %.0f of %d links are cached", held, links))
		}
		sides[i] = nodeSide(commas(float64(links))+" links", nil, 1, node)
	}
	for _, order := range []string{"zipf", "uniform"} {
		for i := range sides {
			sides[i].script = []string{order, strconv.Itoa(counts[i])}
		}
		p, err := s.compare(s.window, sides[0], sides[1])
		if err != nil {
			return err
		}
		s.addPair(fmt.Sprintf("CPU per redirect at %s, against %s (%s)", sides[0].name, sides[1].name, order), atMost(1.15), p)
	}
	return nil
}

// startup is on Cassandra if there is one, and otherwise on the embedded store.
func (s *suite) startup() error {
	results, err := s.goBenchmark("hopring/edge/internal/core", "^BenchmarkStartup$", "1x")
	if err != nil {
		return err
	}
	kind := "cassandra"
	if s.cassandra == "" {
		kind = "embedded"
	}
	for _, blocks := range []int{590_000, 5_900_000} {
		name := fmt.Sprintf("Startup/%s/%d_blocks/", kind, blocks)
		replay, checkpoint := results[name+"replay"], results[name+"checkpoint"]
		if replay == nil || checkpoint == nil {
			return fmt.Errorf("no result for %s in %v", name, results)
		}
		seconds := replay["ns/op"] / 1e9
		s.add(fmt.Sprintf("Seconds to start with a journal of %s blocks (%s)", commas(float64(blocks)), kind), atMost(60), seconds,
			"%.1f by replay, %.1f from a checkpoint; a filter of %.1f MiB", seconds, checkpoint["ns/op"]/1e9, replay["filter-MiB"])
	}
	return nil
}
