package rollup

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/internal/clicks"
	"hopring/internal/testkit/testclicks"
	"hopring/store"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// zipf returns draws over n links, with an exponent of 0.99.
func zipf(random *rand.Rand, n, draws int) (codes [][7]byte) {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	links, sums := make([][7]byte, n), make([]float64, n)
	var sum float64
	for i := range links {
		for j := range links[i] {
			links[i][j] = digits[random.IntN(len(digits))]
		}
		sum += math.Pow(float64(i+1), -0.99)
		sums[i] = sum
	}
	for range draws {
		i, _ := slices.BinarySearch(sums, random.Float64()*sum)
		codes = append(codes, links[i])
	}
	return codes
}

// BenchmarkClick reports all the CPU that a click costs, from the request to merged runs on disk. Give
// it ten million clicks or more, so that merges take their share.
func BenchmarkClick(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	codes := zipf(random, 100_000, 1<<20)
	requests := make([]fasthttp.RequestCtx, 61)
	for i := range requests {
		platform := []string{"Windows NT 10.0; Win64; x64", "Macintosh; Intel Mac OS X 10_15_7", "Linux; Android 10; K"}[i%3]
		testclicks.ReadRequest(b, &requests[i], "GET", strings.Join([]string{
			fmt.Sprintf("User-Agent: Mozilla/5.0 (%s) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Safari/537.36", platform, 100+i),
			"Accept: text/html,application/xhtml+xml,*/*;q=0.8", "Accept-Language: en-GB,en;q=0.9", "Accept-Encoding: gzip, deflate, br",
			fmt.Sprintf("Referer: https://news%d.example/item?id=1", i%10), "Sec-Fetch-Mode: navigate",
		}, "\r\n"))
	}
	r := New(openEmbedded(b), 0, time.Now, quiet)
	stop := r.Maintain()
	recorder := clicks.Start(clicks.Config{Sink: r, Flush: 10 * time.Second, Now: time.Now, Log: quiet})

	began := cpuTime(b)
	b.ResetTimer()
	for i := range b.N {
		recorder.Record(&requests[i%len(requests)], codes[i%len(codes)][:], clicks.Decided{})
		if i%4096 == 0 {
			time.Sleep(8 * time.Millisecond) // half a million a second at most, so that none is dropped
		}
	}
	recorder.Close(b.Context())
	stop()
	b.ReportMetric(float64(cpuTime(b)-began)/float64(b.N), "cpu-ns/click")
	b.ReportMetric(0, "ns/op")
	if counters := recorder.Counters(); counters.Delivered != int64(b.N) {
		b.Fatalf("%d clicks ended as %+v", b.N, counters)
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "live-MiB")
	runtime.KeepAlive(recorder)
}

const yearHours = 365 * 24

// year has ten nodes, which restart weekly, each count ten clicks on one link in every hour. The last
// flushes are left unmerged.
func year(b testing.TB) (_ *world, total int64) {
	w, random := newWorld(), rand.New(rand.NewPCG(1, 2))
	var nodes [10]*Rollups
	flush := func(r *Rollups) {
		for range 10 {
			c := testclicks.RandomClick(random, w.time)
			r.Add(&c)
			c.Key, c.Country[0], c.Country[1] = []byte("year"), 'A'+byte(random.IntN(10)), 'A'+byte(random.IntN(5))
			c.Referrer = fmt.Appendf(nil, "site%d.example", random.IntN(200))
			r.Add(&c)
			total++
		}
		must(b, r.Seal(clicks.Yield).Deliver(b.Context()))
	}
	for h := range yearHours {
		w.time = midnight.Add(time.Duration(h) * time.Hour)
		for i := range nodes {
			if h%(7*24) == 0 {
				nodes[i] = w.node(0)
			}
			flush(nodes[i])
		}
		must(b, nodes[h%len(nodes)].maintain(b.Context()))
	}
	for _, node := range nodes {
		flush(node)
	}
	return w, total
}

// BenchmarkYear reads a year of hourly clicks, which it makes in memory and copies to each store.
func BenchmarkYear(b *testing.B) {
	w, want := year(b)
	eachStore(b, func(b *testing.B, s store.Clicks) {
		_, err := Copy(b.Context(), s, w)
		must(b, err)
		r := New(s, 0, time.Now, quiet)
		for b.Loop() {
			stats, err := r.Stats(b.Context(), "year", midnight, midnight.Add(yearHours*time.Hour))
			if err != nil || stats.People+stats.Bots != want || len(stats.Hours) != yearHours {
				b.Fatalf("wrong stats, or %v", err)
			}
		}
	})
}
