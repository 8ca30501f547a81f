package load

import (
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"hopring/bench/internal/workload"
)

// Tally counts requests. Its histograms are in microseconds, and hold timeouts and unsent requests
// at the time that they had waited, since leaving them out would flatter the tail.
type Tally struct {
	Outcomes      [workload.Outcomes]int64
	Statuses      [1000]int64
	Reads, Writes *hdrhistogram.Histogram
	// Behind is the longest that any answer's destination had been replaced.
	Behind time.Duration
}

// NewTally returns an empty tally.
func NewTally() *Tally { return &Tally{Reads: newHistogram(), Writes: newHistogram()} }

// Add adds other to t.
func (t *Tally) Add(other *Tally) {
	for i, n := range other.Outcomes {
		t.Outcomes[i] += n
	}
	for i, n := range other.Statuses {
		t.Statuses[i] += n
	}
	t.Reads.Merge(other.Reads)
	t.Writes.Merge(other.Writes)
	t.Behind = max(t.Behind, other.Behind)
}

func (t *Tally) reset() {
	t.Reads.Reset()
	t.Writes.Reset()
	*t = Tally{Reads: t.Reads, Writes: t.Writes}
}

const longestLatency = time.Hour

func newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(1, longestLatency.Microseconds(), 3)
}

func record(h *hdrhistogram.Histogram, d time.Duration) {
	_ = h.RecordValue(min(max(d, 0), longestLatency).Microseconds()) // in range
}

type observation struct {
	workload.Verdict
	status     int
	write      bool
	writtenOff bool
	latency    time.Duration
}

// shard is the tally of some of the connections. There is one for each processor.
type shard struct {
	mu sync.Mutex
	*Tally
	_ [48]byte // a cache line to itself
}

func (s *shard) count(o observation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Outcomes[o.Outcome]++
	s.Behind = max(s.Behind, o.Behind)
	if o.status > 0 {
		s.Statuses[o.status]++
	}
	switch {
	case o.writtenOff, o.Outcome == workload.Transport: // a refused connection is not a fast answer
	case o.write:
		record(s.Writes, o.latency)
	default:
		record(s.Reads, o.latency)
	}
}

func (s *shard) moveTo(t *Tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.Add(s.Tally)
	s.reset()
}

// examples keeps the first few failures of each kind.
type examples struct {
	mu   sync.Mutex
	kept [workload.Outcomes]int
	list []string
}

func (e *examples) add(o workload.Outcome, describe func() string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.kept[o] < 3 {
		e.kept[o]++
		e.list = append(e.list, describe())
	}
}
