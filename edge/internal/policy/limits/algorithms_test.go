package limits

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// midnight is on the edge of every fixed window.
var midnight = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano()

func ruleOf(t interface{ Fatal(...any) }, rate string) *rule {
	_, r, err := parseRule(strings.Fields("create key " + rate))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAlgorithmsDiffer(t *testing.T) {
	// Twenty requests come at each of these seconds, under a limit of 10 in 10 s.
	seconds := []int64{8, 11, 18, 23}
	for options, want := range map[string]string{
		"":                     "[10 0 0 5]",
		"sliding-window":       "[10 0 0 5]",
		"fixed-window":         "[10 10 0 10]",
		"sliding-log":          "[10 0 10 0]",
		"token-bucket":         "[10 3 7 5]",
		"token-bucket burst=4": "[4 3 4 4]",
		"leaky-bucket":         "[2 2 2 2]",
		"leaky-bucket burst=6": "[6 3 6 5]",
	} {
		r, passed := ruleOf(t, "10/10s "+options), make([]int, len(seconds))
		for i, second := range seconds {
			for range 20 {
				if r.counts.take(1, midnight+second*1e9, 1).ok {
					passed[i]++
				}
			}
		}
		if got := fmt.Sprint(passed); got != want {
			t.Errorf("%q passed %s, want %s", options, got, want)
		}
	}
}

// A refusal's wait is exact, and no pattern of requests beats the rate by more than one burst.
func TestWaitsAreExactAndRatesHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.Int64Range(1, 3000).Draw(t, "limit")
		period := rapid.SampledFrom([]string{"s", "7s", "m", "31d"}).Draw(t, "period")
		r := ruleOf(t, fmt.Sprintf("%d/%s %s", limit, period, rapid.SampledFrom(algorithmNames[:]).Draw(t, "algorithm")))
		now, total := midnight, int64(0)
		for range 50 {
			now += rapid.Int64Range(0, int64(r.window)).Draw(t, "pause")
			cost := rapid.Int64Range(1, limit).Draw(t, "cost")
			out := r.counts.take(1, now, cost)
			if !out.ok {
				if now += int64(out.wait); r.counts.take(1, now-1, cost).ok {
					t.Fatalf("passed before the wait of %s", out.wait)
				}
				if out = r.counts.take(1, now, cost); !out.ok {
					t.Fatalf("refused after the wait")
				}
			}
			if out.remaining < 0 || out.wait > maxQueue {
				t.Fatalf("outcome %+v", out)
			}
			total += cost
			if most := r.burst + limit + (now-midnight)/r.interval(); total > most {
				t.Fatalf("passed %d, more than %d", total, most)
			}
		}
	})
}

func TestCrowdDoesNotFreeALimitedClient(t *testing.T) {
	for _, name := range algorithmNames {
		r := ruleOf(t, "5/s "+name)
		r.counts.sets = 4
		for r.counts.take(1, midnight, 1).ok {
		}
		for client := range uint64(5000) {
			if !r.counts.take(client+2, midnight, 1).ok {
				t.Fatalf("%s: a newcomer inherited a count", name)
			}
		}
		if r.counts.take(1, midnight, 1).ok {
			t.Errorf("%s: the limited client was forgotten", name)
		}
	}
}

// BenchmarkMillionClients reports the heap that one rule holds once every client is at its limit.
func BenchmarkMillionClients(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	for _, name := range algorithmNames {
		for _, millions := range []uint64{1, 4} {
			b.Run(fmt.Sprintf("%s/%dM", name, millions), func(b *testing.B) {
				before, r := heap(), ruleOf(b, "20/h "+name)
				for b.Loop() {
					for client := range millions * 1e6 {
						r.counts.take(client, midnight, 20)
					}
				}
				b.ReportMetric(heap()-before, "MiB")
				runtime.KeepAlive(r)
			})
		}
	}
}
