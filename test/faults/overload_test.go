package faults

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
)

const (
	// recoveryTime is what a tier is allowed after an overload ends.
	recoveryTime = 5 * time.Second
	// overloadMiB bounds a node with a 1 MiB cache, whatever waits in its queues.
	overloadMiB = 512
)

// An overload is what came of offering five times the uncached reads that the store could serve.
type overload struct {
	// capacity is in reads a second.
	capacity       float64
	calm, hot      tally // cached links, before and during
	cold           tally
	length         time.Duration
	idle, resident float64 // MiB, at the fullest node
	recovery       time.Duration
}

// overwhelm visits the codes in turn. They must be too many for the tier to cache meanwhile.
func overwhelm(tr *tier, codes []string, length time.Duration) *overload {
	nodes, hot, spare, codes := tr.members(), codes[:10], codes[10:1000], codes[1000:]
	visitor := func(codes []string, answers *tally) func() {
		var turn atomic.Int64
		return func() {
			i := int(turn.Add(1))
			answers.add(tr.send(nodes[i%len(nodes)], Op{Kind: Visit, Code: codes[i%len(codes)]}))
		}
	}
	fullest := func() (mib float64) {
		for _, n := range nodes {
			mib = max(mib, n.residentMiB())
		}
		return mib
	}
	o := &overload{idle: fullest()}

	var served tally
	p, began := newPacer(tr.t), time.Now()
	p.repeat(128, visitor(codes, &served))
	time.Sleep(length / 2)
	p.stop()
	o.capacity = float64(served.count(http.StatusFound)) / time.Since(began).Seconds()
	codes = slices.Concat(codes[served.other()%len(codes):], codes[:served.other()%len(codes)])

	for _, n := range slices.Repeat(nodes, 2) {
		tr.atOnce(n, Visit, hot)
	}
	p = newPacer(tr.t)
	p.every(500, visitor(hot, &o.calm))
	time.Sleep(length / 5)
	p.stop()

	p, began = newPacer(tr.t), time.Now()
	p.every(5*o.capacity, visitor(codes, &o.cold))
	p.every(500, visitor(hot, &o.hot))
	// A starved client may need longer to fill the node's queue.
	for time.Since(began) < length || o.cold.count(http.StatusServiceUnavailable) == 0 && time.Since(began) < 10*length {
		time.Sleep(length / 10)
		o.resident = max(o.resident, fullest())
	}
	ended := time.Now()
	o.length = ended.Sub(began)
	p.stop()

	testenv.Eventually(tr.t, patience, "the tier to recover", func() bool {
		spare = slices.Concat(spare[30:], spare[:30])
		return !slices.ContainsFunc(nodes, func(n *node) bool {
			return tr.atOnce(n, Visit, spare[:30]).other(http.StatusFound) > 0 || tr.send(n, newLinkOp(Alias)).Status != http.StatusCreated
		})
	})
	o.recovery = time.Since(ended)

	if failed := o.hot.other(http.StatusFound); failed > 0 {
		tr.t.Errorf("%d of %d visits to cached links failed %v", failed, o.hot.other(), o.hot.causes)
	}
	served302, shed := o.cold.count(http.StatusFound), o.cold.count(http.StatusServiceUnavailable)
	if rest := o.cold.other() - served302 - shed; served302 == 0 || shed == 0 || rest > 0 {
		tr.t.Errorf("uncached links got %d redirects, %d refusals and %d other results %v; want some of the first two alone", served302, shed, rest, o.cold.causes)
	}
	if o.resident == 0 || o.resident > overloadMiB {
		tr.t.Errorf("a node took %.0f MiB", o.resident)
	}
	return o
}

// TestOverload throttles the store, so that a small load is too much for it.
func TestOverload(t *testing.T) {
	tr := newTier(t, append(storeArgs(t, testcassandra.SharedKeyspace(t)), "--cache-size", "1MiB")...)
	tr.forgetful = true
	tr.grow(1)
	n := tr.members()[0]
	codes := tr.seedCold(6000)
	for _, addr := range replicas(t) {
		tr.must(n.Slow(addr, 16<<10))
	}
	o := overwhelm(tr, codes, 2*time.Second)
	t.Logf("the store served %.0f reads a second; %d of %d requests were shed", o.capacity, o.cold.other(http.StatusFound), o.cold.other())
}

// BenchmarkOverload overloads Cassandra itself. Run it with -benchtime 1x.
func BenchmarkOverload(b *testing.B) {
	args := append(storeArgs(b, testcassandra.Keyspace(b)), "--cache-size", "1MiB")
	var codes []string
	for _, size := range []int{1, 3} {
		b.Run(fmt.Sprint("nodes=", size), func(b *testing.B) {
			tr := newTier(b, args...)
			tr.plain, tr.forgetful = true, true
			if tr.grow(size); codes == nil {
				codes = tr.seedCold(60_000)
			}
			o := overwhelm(tr, codes, 10*time.Second)
			report(b, map[string]float64{
				"capacity/s": o.capacity, "offered/s": float64(o.cold.other()) / o.length.Seconds(),
				"served/s":    float64(o.cold.count(http.StatusFound)) / o.length.Seconds(),
				"calm-p50-ms": o.calm.millis(http.StatusFound, 0.5), "calm-p99-ms": o.calm.millis(http.StatusFound, 0.99),
				"cached-p50-ms": o.hot.millis(http.StatusFound, 0.5), "cached-p99-ms": o.hot.millis(http.StatusFound, 0.99),
				"503-p50-ms": o.cold.millis(http.StatusServiceUnavailable, 0.5), "503-p99-ms": o.cold.millis(http.StatusServiceUnavailable, 0.99),
				"idle-MiB": o.idle, "peak-MiB": o.resident, "recovery-s": o.recovery.Seconds(),
			})
		})
	}
}

// report also holds a benchmark to recoveryTime.
func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, figure := range figures {
		b.ReportMetric(figure, unit)
	}
	if took := figures["recovery-s"]; took > recoveryTime.Seconds() {
		b.Errorf("recovery took %.1f s", took)
	}
}
