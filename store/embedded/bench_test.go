package embedded

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"hopring/store"
)

// BenchmarkGroupCommit compares many writers with a lone one, who pays for a sync each time.
func BenchmarkGroupCommit(b *testing.B) {
	s, next := open(b, b.TempDir()), 0
	var lone, grouped time.Duration
	const few, many = 200, 20_000
	for b.Loop() {
		start := time.Now()
		for end := next + few; next < end; next++ {
			check(b, s.Put(b.Context(), testLink(next)))
		}
		lone, start = lone+time.Since(start), time.Now()
		fill(b, s, next, next+many, nil)
		grouped, next = grouped+time.Since(start), next+many
	}
	b.ReportMetric(float64(few*b.N)/lone.Seconds(), "lone-links/s")
	b.ReportMetric(float64(many*b.N)/grouped.Seconds(), "grouped-links/s")
}

// BenchmarkListPage reads pages of 100 from stores of 100,000 and of a million links by turns.
func BenchmarkListPage(b *testing.B) {
	var stores [2]*Store
	for i, links := range []int{100_000, 1_000_000} {
		dir := b.TempDir()
		s := open(b, dir)
		fill(b, s, 0, links, func(l *store.Link) {
			if l.CreateNonce%7 == 0 {
				l.Alias, l.Tags = true, []string{"tag"}
			}
		})
		check(b, s.Close())
		info, err := os.Stat(filepath.Join(dir, fileName))
		check(b, err)
		start := time.Now()
		stores[i] = open(b, dir)
		b.Logf("%d links take %d MiB and open in %v", links, info.Size()>>20, time.Since(start))
	}
	for name, q := range map[string]store.ListQuery{
		"all": {}, "owner": {Owner: "owner1"}, "tag": {Owner: "owner1", Tag: "tag"}, "prefix": {Prefix: "7"},
	} {
		b.Run(name, func(b *testing.B) {
			q.Limit = 100
			queries := [2]store.ListQuery{q, q}
			var took [2]time.Duration
			var listed [2]int
			for b.Loop() {
				for i, s := range stores {
					start := time.Now()
					links, next, err := s.List(b.Context(), queries[i])
					took[i] += time.Since(start)
					check(b, err)
					listed[i] += len(links)
					queries[i].Cursor = next
				}
			}
			page := func(i int) float64 { return float64(took[i].Microseconds()) / float64(listed[i]) * 100 }
			b.ReportMetric(page(0), "µs/page@100k")
			b.ReportMetric(page(1), "µs/page@1M")
			b.ReportMetric(page(1)/page(0), "ratio")
		})
	}
}
