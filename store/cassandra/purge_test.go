package cassandra_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"hopring/internal/retry"
	"hopring/internal/testkit/testcassandra"
	"hopring/store"
)

func TestPurgeLeavesNoTraceOfAnOwner(t *testing.T) {
	t.Parallel()
	cfg := testcassandra.Config(t)
	l := lists{t, testcassandra.Open(t, cfg), cfg, testcassandra.CQL(t, cfg)}
	kept := l.put("leaver-not", 3)
	var group errgroup.Group
	group.SetLimit(16)
	gone := make([]store.Link, 80) // enough for a sweep to leave pointers
	for i := range gone {
		link := newLink()
		link.Owner, link.Alias, link.Tags = "leaver", true, []string{"t", "private:1"}
		if i%2 == 1 {
			link.Namespace = "brand.example"
		}
		gone[i] = link
		next := link
		next.Deleted, next.LongURL, next.Tags, next.Version, next.EditNonce = true, "", nil, 2, 1
		group.Go(func() error {
			return errors.Join(l.Put(t.Context(), link), retry.Do(t.Context(), func() error { _, err := l.Update(t.Context(), link, next); return err }))
		})
	}
	ok(t, group.Wait())
	l.pages(store.ListQuery{Owner: "leaver", Tag: "private:1", Limit: 100}) // this sweeps the owner's list, and not everyone's

	traces := func() (found []string) {
		for _, row := range l.cql("SELECT list, key FROM " + cfg.Keyspace + ".lists") {
			list, key := strings.ReplaceAll(string(row["list"].([]byte)), "leaver-not", ""), string(row["key"].([]byte))
			names := slices.ContainsFunc(gone, func(link store.Link) bool { return strings.Contains(key, link.Code) })
			if strings.Contains(list, "leaver") || strings.Contains(list, "private") || names && strings.HasSuffix(list, "t") {
				found = append(found, fmt.Sprintf("%q: %q", list, key))
			}
		}
		return found
	}
	if n := len(traces()); n < len(gone) {
		t.Fatalf("only %d traces before the purge", n)
	}
	steps := 0
	for cursor := ""; steps == 0 || cursor != ""; steps++ {
		var err error
		cursor, err = l.PurgeInSmallSteps(t.Context(), "leaver", cursor)
		ok(t, err)
	}
	if left := traces(); len(left) > 0 || steps < 10 {
		t.Errorf("%d steps left %d traces: %.500s", steps, len(left), strings.Join(left, ", "))
	}
	for _, q := range []store.ListQuery{{Tag: "t"}, {Owner: "leaver-not", Tag: "t"}, {Owner: "leaver-not"}, {}} {
		if q.Limit = 100; !slices.Equal(l.pages(q), []int{len(kept)}) {
			t.Errorf("%+v has pages of %v links", q, l.pages(q))
		}
	}
	if _, err := l.Inner().PurgeLists(t.Context(), "leaver", "x?"); !errors.Is(err, store.ErrBadCursor) {
		t.Errorf("a made-up cursor gave %v", err)
	}
}
