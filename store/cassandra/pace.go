package cassandra

import (
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"
)

// minPatience is the least time before a statement is also sent to a second coordinator.
const minPatience = 50 * time.Millisecond

// A pace is the policy for speculative execution of statements that take about equally long. Its
// delay grows when every answer is slow, because sending everything twice would only deepen an overload.
type pace struct {
	// latency is a moving average over answered statements, in nanoseconds.
	latency atomic.Int64
}

// largePace is for reads of several partitions. They may take longer than the usual delay, so each would be sent twice.
var largePace = &gocql.SimpleSpeculativeExecution{NumAttempts: 1, TimeoutDelay: time.Second}

// wideKey marks the context of a statement that waits for other regions.
type wideKey struct{}

func (p *pace) observe(took time.Duration) {
	// The cap keeps one slow statement from raising the delay. A lost update only drops a sample.
	mean := p.latency.Load()
	p.latency.Store(mean + (int64(min(took, p.Delay()))-mean)/16)
}

// Attempts implements gocql.SpeculativeExecutionPolicy.
func (p *pace) Attempts() int { return 1 }

// Delay implements gocql.SpeculativeExecutionPolicy.
func (p *pace) Delay() time.Duration {
	return max(minPatience, min(4*time.Duration(p.latency.Load()), 2*time.Second))
}
