package cassandra_test

import (
	"crypto/rand"
	"testing"
	"time"

	"hopring/internal/testkit/storetest"
	"hopring/internal/testkit/testcassandra"
	"hopring/store"
	"hopring/store/cassandra"
)

// Tests that control the cluster are not parallel, and so end before the parallel ones begin.

func TestConformance(t *testing.T) {
	t.Parallel()
	storetest.Run(t, testcassandra.Open(t, testcassandra.Config(t)))
}

// The launcher's default is Paxos v2, and Cassandra's own is v1.
func TestConformanceOnPaxosV1(t *testing.T) {
	cfg := testcassandra.Config(t)
	testcassandra.Control(t).UsePaxos("v1")
	storetest.Run(t, testcassandra.Open(t, cfg))
}

func sharedConfig(t testing.TB) cassandra.Config {
	return cassandra.Config{Hosts: testcassandra.Hosts(t), Keyspace: testcassandra.SharedKeyspace(t)}
}

func newLink() store.Link {
	now := time.Now().UTC().Truncate(time.Millisecond)
	code := rand.Text()
	return store.Link{
		Key: store.Key{Code: code}, Owner: "tester", LongURL: "https://example.com/" + code,
		CreatedAt: now, UpdatedAt: now, RedirectStatus: 302, Version: 1, CreateNonce: 1,
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
