package cluster

import (
	"sync"
	"time"

	"hopring/internal/wire"
)

// Rates cover meterWindow readings, taken a second apart.
const meterWindow = 5

// A meter turns the node's counters into rates.
type meter struct {
	mu       sync.Mutex
	readings []reading // oldest first
}

type reading struct {
	Stats
	at time.Time
}

func (m *meter) add(s Stats) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readings = append(m.readings[max(len(m.readings)+1-meterWindow, 0):], reading{s, time.Now()})
}

func (m *meter) oldest() reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.readings[0]
}

// report gives the node's load and the use of its cache.
func (m *meter) report(now Stats) wire.RingReport {
	then := m.oldest()
	seconds, answered := max(time.Since(then.at).Seconds(), 1), float64(now.Answered-then.Answered)
	report := wire.RingReport{
		RequestRate:   float64(now.Requests-then.Requests) / seconds,
		AnswerRate:    answered / seconds,
		CachedLinks:   now.Links,
		CacheBytes:    now.Bytes,
		CacheCapacity: now.Capacity,
		JournalLag:    now.JournalLag.Seconds(),
	}
	if answered > 0 {
		report.HitRatio = new(max(1-float64(now.Reads-then.Reads)/answered, 0))
	}
	return report
}

// hitRatio weighs each member's ratio by the lookups that it is a ratio of. Clients' requests would
// be the wrong weight: a node that no client calls still takes the misses of its slots.
func hitRatio(members []wire.RingMember) *float64 {
	var hits, answers float64
	for _, m := range members {
		if r := m.Report; r != nil && r.HitRatio != nil {
			if r.AnswerRate == 0 { // the first release does not send it
				return nil
			}
			hits, answers = hits+*r.HitRatio*r.AnswerRate, answers+r.AnswerRate
		}
	}
	if answers == 0 {
		return nil
	}
	return new(hits / answers)
}
