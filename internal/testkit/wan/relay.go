package main

import (
	"bytes"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"
)

// queued is how many packets may be on their way from one region to another. More are dropped, as
// by a router.
const queued = 4096

type region struct {
	addr netip.Addr
	// device reads and writes one IP packet at a time.
	device io.ReadWriter
}

type packet struct {
	data []byte
	due  time.Time
}

// A pair is two regions, the lower first.
type pair [2]int

func between(a, b int) pair { return pair{min(a, b), max(a, b)} }

type relay struct {
	regions []region

	// mu is held while a packet is delivered, so that none crosses once a cut has been made.
	mu        sync.RWMutex
	roundTrip time.Duration
	cut       map[pair]bool
}

func newRelay(regions []region) *relay { return &relay{regions: regions, cut: map[pair]bool{}} }

// carryFrom forwards what a region sends, until its device fails.
func (r *relay) carryFrom(from int) error {
	lanes := make([]chan packet, len(r.regions))
	for to := range lanes {
		lanes[to] = make(chan packet, queued)
		defer close(lanes[to])
		go r.deliver(from, to, lanes[to])
	}
	for buf := make([]byte, 1<<16); ; {
		n, err := r.regions[from].device.Read(buf)
		if err != nil {
			return err
		}
		to := r.destination(buf[:n])
		r.mu.RLock()
		lost, delay := to < 0 || r.cut[between(from, to)], r.roundTrip/2
		r.mu.RUnlock()
		if lost {
			continue
		}
		select {
		case lanes[to] <- packet{bytes.Clone(buf[:n]), time.Now().Add(delay)}:
		default:
		}
	}
}

// destination returns the region that an IPv4 packet is for, or -1.
func (r *relay) destination(data []byte) int {
	if len(data) < 20 || data[0]>>4 != 4 {
		return -1
	}
	addr := netip.AddrFrom4([4]byte(data[16:20]))
	return slices.IndexFunc(r.regions, func(to region) bool { return to.addr == addr })
}

func (r *relay) deliver(from, to int, lane <-chan packet) {
	for p := range lane {
		time.Sleep(time.Until(p.due))
		r.mu.RLock()
		if !r.cut[between(from, to)] {
			_, _ = r.regions[to].device.Write(p.data) // a packet may be lost
		}
		r.mu.RUnlock()
	}
}

// obey carries out a command, all of it between two packets.
func (r *relay) obey(words []string) (result string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case slices.Equal(words, []string{"rtt"}):
		return fmt.Sprintln(r.roundTrip), nil
	case len(words) == 2 && words[0] == "rtt":
		roundTrip, err := time.ParseDuration(words[1])
		if err != nil || roundTrip < 0 {
			return "", fmt.Errorf("%s is not a round trip such as 80ms or 0", words[1])
		}
		r.roundTrip = roundTrip
		return "", nil
	case slices.Equal(words, []string{"cuts"}):
		for a := range r.regions {
			for b := range r.regions {
				if r.cut[pair{a, b}] {
					result += fmt.Sprintln(a+1, b+1)
				}
			}
		}
		return result, nil
	case len(words)%2 == 1 && (words[0] == "cut" || words[0] == "mend"):
		var ends []int
		for _, word := range words[1:] {
			n, err := strconv.Atoi(word)
			if err != nil || n < 1 || n > len(r.regions) {
				return "", fmt.Errorf("there is no region %s", word)
			}
			ends = append(ends, n-1)
		}
		for two := range slices.Chunk(ends, 2) {
			r.cut[between(two[0], two[1])] = words[0] == "cut"
		}
		return "", nil
	}
	return "", fmt.Errorf("%q is not a command", words)
}
