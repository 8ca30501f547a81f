package cassandra_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hopring/internal/testkit/storetest"
	"hopring/internal/testkit/testcassandra"
	"hopring/store"
	"hopring/store/cassandra"
)

// narrow gives a keyspace the links table of the first release.
func narrow(t testing.TB, cfg cassandra.Config) {
	cql := testcassandra.CQL(t, cfg)
	cql("ALTER TABLE " + cfg.Keyspace + ".links DROP (" + cassandra.LateColumns() + ") USING TIMESTAMP 1") // or it would hide backdated writes
	cql("DELETE FROM " + cfg.Keyspace + ".migrations WHERE component = 'columns'")
}

func TestColumnsWaitForALinkThatNeedsThem(t *testing.T) {
	t.Parallel()
	cfg := testcassandra.Config(t)
	testcassandra.Open(t, cfg)
	cql := testcassandra.CQL(t, cfg)
	wantWide := func(when string, want bool) {
		t.Helper()
		if rows := cql("SELECT version FROM " + cfg.Keyspace + ".migrations WHERE component = 'columns'"); len(rows) > 0 != want {
			t.Fatalf("%s, the columns are recorded as %v", when, rows)
		}
	}
	wantWide("in a new keyspace", true)
	narrow(t, cfg)

	writer, other := testcassandra.Open(t, cfg), testcassandra.Open(t, cfg)
	wantRead := func(s *cassandra.Store, want store.Link) {
		t.Helper()
		got, err := s.GetQuorum(t.Context(), want.Key)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%v %s", err, diff)
		}
	}
	update := func(s *cassandra.Store, prev, next store.Link) store.Link {
		t.Helper()
		next.Key, next.CreateNonce, next.Version, next.EditNonce = prev.Key, prev.CreateNonce, prev.Version+1, prev.EditNonce+1
		if outcome, err := s.Update(t.Context(), prev, next); !outcome.Applied {
			t.Fatalf("%+v, %v", outcome, err)
		}
		return next
	}
	plain := newLink()
	ok(t, writer.Put(t.Context(), plain))
	expiring := plain
	expiring.ExpiresAt = plain.CreatedAt.Add(time.Hour)
	expiring = update(writer, plain, expiring)
	// Every coordinator gets to prepare the read while the columns are missing.
	for range 10 {
		wantRead(other, expiring)
	}
	wantWide("after plain writes", false)

	full := storetest.FullLink(t)
	full.Deleted = false
	full = update(writer, expiring, full)
	wantWide("after a link that decides", true)
	for range 10 {
		wantRead(other, full)
	}
	wantRead(writer, update(other, full, plain))
}
