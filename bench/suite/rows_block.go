package main

import (
	"fmt"
	"net/http"
	"time"

	"hopring/bench/internal/workload"
	"hopring/internal/retry"
	"hopring/internal/wire"
)

const (
	blockRounds  = 20
	blockedHosts = 50_000
)

// block times how long after its acknowledgement a change of the blocklist shows at every node of a
// ring. The first change is a long list, and the others are made beside it.
func (s *suite) block() error {
	if s.cassandra == "" {
		return errNoCassandra
	}
	f, err := s.unpinnedNodes(3, true)
	if err != nil {
		return err
	}
	c, err := f.client()
	if err != nil {
		return err
	}
	defer c.Close()
	const host = "lure.example"
	links, err := s.create(f, wire.NewLink{LongURL: "https://" + host + "/"})
	if err != nil {
		return err
	}
	hosts := wire.Hosts{Hosts: []string{host}}
	for i := range blockedHosts / s.shrink {
		hosts.Hosts = append(hosts.Hosts, fmt.Sprintf("host-%d.example", i))
	}
	listed, slowest := len(hosts.Hosts), time.Duration(0)
	for range blockRounds {
		if _, err := c.Block(s.ctx, hosts, "", false); err != nil {
			return err
		}
		blocking, err := s.untilAll(f, links[0], http.StatusGone, "")
		if err != nil {
			return err
		}
		hosts.Hosts = hosts.Hosts[:1]
		if _, err := c.Unblock(s.ctx, hosts); err != nil {
			return err
		}
		unblocking, err := s.untilAll(f, links[0], http.StatusFound, "https://"+host+"/")
		if err != nil {
			return err
		}
		slowest = max(slowest, blocking, unblocking)
	}
	s.add("Seconds until a change of the blocklist holds at every node of a ring of three", atMost(1), slowest.Seconds(),
		"%.2f, the slowest of %d with %s hosts listed", slowest.Seconds(), 2*blockRounds, commas(float64(listed)))
	return nil
}

// untilAll returns how long it takes for every node to give an answer.
func (s *suite) untilAll(f *fixture, link workload.Link, status int, location string) (time.Duration, error) {
	began := time.Now()
	for _, n := range f.All {
		for {
			err := s.expect(n, link, visitor{}, status, location)
			if err == nil {
				break
			} else if time.Since(began) > time.Minute || !retry.Sleep(s.ctx, 5*time.Millisecond) {
				return 0, err
			}
		}
	}
	return time.Since(began), nil
}
