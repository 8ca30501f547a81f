package faults

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"hopring/internal/testkit/testcassandra"
)

// contend has four clients of each node create aliases as fast as they can, every one of which goes
// through the journal.
func contend(tr *tier, size int, length time.Duration) map[string]float64 {
	tr.plain, tr.forgetful = true, true
	tr.grow(size)
	var all tally
	each := make([]tally, size)
	p, began := newPacer(tr.t), time.Now()
	for i, n := range tr.members() {
		p.repeat(4, func() {
			op := tr.send(n, newLinkOp(Alias))
			all.add(op)
			each[i].add(op)
		})
	}
	time.Sleep(length)
	p.stop()

	made := float64(all.count(http.StatusCreated))
	var shares, tails []float64
	for i := range each {
		shares = append(shares, float64(each[i].count(http.StatusCreated)*size)/max(made, 1))
		tails = append(tails, each[i].millis(http.StatusCreated, 0.99))
	}
	return map[string]float64{
		"aliases/s": made / time.Since(began).Seconds(), "failed": float64(all.other(http.StatusCreated)),
		"least-share": slices.Min(shares), "most-share": slices.Max(shares),
		"p50-ms": all.millis(http.StatusCreated, 0.5), "worst-p99-ms": slices.Max(tails),
	}
}

func TestNoNodeStarvesAtTheJournal(t *testing.T) {
	figures := contend(newTier(t, storeArgs(t, testcassandra.SharedKeyspace(t))...), 3, 2*time.Second)
	if figures["failed"] > 0 || figures["least-share"] < 0.5 {
		t.Errorf("want no failure, and half a fair share for every node: %v", figures)
	}
}

// BenchmarkJournal compares a ring, in which one node appends for all, with nodes that each append
// for themselves. Run it with -benchtime 1x.
func BenchmarkJournal(b *testing.B) {
	args := storeArgs(b, testcassandra.Keyspace(b))
	for _, size := range []int{3, 10} {
		for _, apart := range []bool{false, true} {
			b.Run(fmt.Sprintf("nodes=%d/apart=%t", size, apart), func(b *testing.B) {
				tr := newTier(b, args...)
				tr.apart = apart
				report(b, contend(tr, size, 10*time.Second))
			})
		}
	}
}
