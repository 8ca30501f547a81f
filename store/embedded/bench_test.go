package embedded

import (
	"os"
	"path/filepath"
	"slices"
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

// BenchmarkListPage walks lists from end to end in pages of 100, by turns in a store of 100,000
// links and in one of a million.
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
			var took [2][]time.Duration
			for b.Loop() {
				for i, s := range stores {
					start := time.Now()
					links, next, err := s.List(b.Context(), queries[i])
					if check(b, err); len(links) == q.Limit {
						took[i] = append(took[i], time.Since(start))
					}
					queries[i].Cursor = next
				}
			}
			median := func(i int) float64 {
				slices.Sort(took[i])
				return took[i][len(took[i])/2].Seconds() * 1e6
			}
			b.ReportMetric(median(0), "µs/page@100k")
			b.ReportMetric(median(1), "µs/page@1M")
			b.ReportMetric(median(1)/median(0), "ratio")
		})
	}
}
