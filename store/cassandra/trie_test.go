package cassandra_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"hopring/internal/testkit/testcassandra"
	"hopring/store/cassandra"
)

// Two processes fill one list with a burst that shares a long prefix, as an import of one date
// does, and with scattered keys. Both write some of the same keys.
func TestTrie(t *testing.T) {
	t.Parallel()
	cfg := sharedConfig(t)
	list := newLink().Code
	var keys []string
	for i := range 8 * cassandra.NodeRows {
		if i%8 == 0 {
			keys = append(keys, fmt.Sprintf("%016x\x00", rand.Uint64()))
		} else {
			keys = append(keys, fmt.Sprintf("7777%d\x00", i))
		}
	}
	var writers errgroup.Group
	var s *cassandra.Store
	for _, share := range [][]string{keys[:len(keys)*5/8], keys[len(keys)/2:]} {
		writer := testcassandra.Open(t, cfg)
		s = writer
		writers.Go(func() error {
			for chunk := range slices.Chunk(share, 64) {
				if err := writer.AddKeys(t.Context(), list, chunk); err != nil {
					return err
				}
			}
			return nil
		})
	}
	ok(t, writers.Wait())
	slices.Sort(keys)

	cql := testcassandra.CQL(t, cfg)
	for depth := range 6 {
		rows := cql("SELECT count(*) FROM "+cfg.Keyspace+".lists WHERE list = ? AND node = ?", list, "77771"[:depth])[0]["count"].(int64)
		if rows == 0 || rows > cassandra.NodeRows+2*cassandra.CountEvery+256 {
			t.Errorf("the burst's node at depth %d has %d rows", depth, rows)
		}
	}

	var walked []string
	endedEarly := false
	for from := ""; ; from = walked[len(walked)-1] + "\x00" {
		page, walks, err := s.FirstKeys(t.Context(), list, from, "", 1000, 1)
		endedEarly = endedEarly || walks > 1
		ok(t, err)
		if walked = append(walked, page...); len(page) < 1000 {
			break
		}
	}
	if !endedEarly {
		t.Error("no walk ran out of its budget")
	}
	if !slices.Equal(walked, keys) {
		t.Fatalf("paging gave %d keys, which are not the %d that were written, in order", len(walked), len(keys))
	}

	all, err := s.AllKeys(t.Context(), list)
	if ok(t, err); !slices.Equal(all, keys) {
		t.Fatalf("a traversal gave %d keys, which are not the %d that were written, in order", len(all), len(keys))
	}
	some := []string{keys[0], keys[4000], keys[9000]}
	ok(t, s.AddKeys(t.Context(), list+"-some", append([]string{"77770-absent"}, some...)))
	for _, lists := range [][]string{{list, list + "-some"}, {list + "-some", list, list}} {
		if common, err := s.AllKeys(t.Context(), lists...); err != nil || !slices.Equal(common, some) {
			t.Errorf("%q have %q in common (%v), want %q", lists, common, err, some)
		}
	}

	rapid.Check(t, func(r *rapid.T) {
		key := keys[rapid.IntRange(0, len(keys)-1).Draw(r, "key")]
		from := key[:rapid.IntRange(0, len(key)).Draw(r, "from")]
		prefix := from[:rapid.IntRange(0, len(from)).Draw(r, "prefix")]
		n := rapid.IntRange(1, 60).Draw(r, "n")

		start, _ := slices.BinarySearch(keys, from)
		want := slices.DeleteFunc(slices.Clone(keys[start:min(start+n, len(keys))]), func(k string) bool { return !strings.HasPrefix(k, prefix) })
		if got, _, err := s.FirstKeys(t.Context(), list, from, prefix, n, rapid.IntRange(0, 6).Draw(r, "budget")); !slices.Equal(got, want) {
			r.Fatalf("got %q, %v\nwant %q", got, err, want)
		}
	})
}
