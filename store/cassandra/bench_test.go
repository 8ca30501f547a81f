package cassandra_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/store"
	"hopring/store/cassandra"
)

// fill creates n links, 64 at a time.
func fill(b *testing.B, n int, create func(context.Context, store.Link) error) {
	var started atomic.Int64
	workers, ctx := errgroup.WithContext(b.Context())
	for range 64 {
		workers.Go(func() (err error) {
			for err == nil && started.Add(1) <= int64(n) {
				err = create(ctx, newLink())
			}
			return err
		})
	}
	ok(b, workers.Wait())
}

// BenchmarkPut sets the store beside the plain driver writing the same three rows for each link,
// and beside it writing the link's row alone.
func BenchmarkPut(b *testing.B) {
	cfg := testcassandra.Config(b)
	s := testcassandra.Open(b, cfg)

	cluster := gocql.NewCluster(cfg.Hosts...)
	cluster.Keyspace, cluster.Consistency, cluster.WriteCoalesceWaitTime = cfg.Keyspace, gocql.LocalQuorum, 0
	cluster.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy())
	cluster.Events.DisableSchemaEvents = true
	session, err := cluster.CreateSession()
	ok(b, err)
	defer session.Close()
	row := func(ctx context.Context, l store.Link) error {
		return session.Query(`INSERT INTO links (namespace, code, owner, long_url, created_at, updated_at, expires_at, disabled,
			deleted, alias, redirect_status, version, create_nonce, edit_nonce) VALUES (?, ?, ?, ?, ?, ?, ?, false, false, false, 302, 1, 1, 0)`,
			l.Namespace, l.Code, l.Owner, l.LongURL, l.CreatedAt, l.UpdatedAt, l.ExpiresAt.UnixMilli()).WithContext(ctx).Exec()
	}
	plain := func(ctx context.Context, l store.Link) error {
		err := row(ctx, l)
		for _, list := range []string{"plain", "plain " + l.Owner} {
			if err == nil {
				err = session.Query(`INSERT INTO lists (list, node, key) VALUES (?, ?, ?)`,
					list, l.CreatedAt.Format("0405"), l.CreatedAt.Format(".00000")+l.Code).WithContext(ctx).Exec()
			}
		}
		return err
	}

	for _, c := range []struct {
		name   string
		create func(context.Context, store.Link) error
	}{{"row", row}, {"gocql", plain}, {"store", s.Put}} {
		fill(b, 2000, c.create) // warms Cassandra up
		b.Run(c.name, func(b *testing.B) {
			fill(b, b.N, c.create)
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "creates/s")
		})
	}
}

// BenchmarkGet sets reads of a keyspace that lacks the late columns, each of which fetches the table's
// description too, beside those of one that has them. The two take turns, as Cassandra's speed drifts.
func BenchmarkGet(b *testing.B) {
	const turn = 2000
	link, released := newLink(), testcassandra.Config(b)
	testcassandra.Open(b, released)
	narrow(b, released)
	stores := [2]*cassandra.Store{testcassandra.Open(b, testcassandra.Config(b)), testcassandra.Open(b, released)}
	read := func(s *cassandra.Store, n int) time.Duration {
		began := time.Now()
		fill(b, n, func(ctx context.Context, _ store.Link) error {
			_, err := s.Get(ctx, link.Key)
			return err
		})
		return time.Since(began)
	}
	for _, s := range stores {
		ok(b, s.Put(b.Context(), link))
		read(s, 10*turn) // warms Cassandra up
	}
	var took [2]time.Duration
	for b.Loop() {
		for _, i := range []int{0, 1, 1, 0} {
			took[i] += read(stores[i], turn)
		}
	}
	b.ReportMetric(float64(2*turn*b.N)/took[0].Seconds(), "reads/s")
	b.ReportMetric(float64(took[1])/float64(took[0]), "without/with")
}

// BenchmarkList reads pages of 50 from HOPRING_BENCH_LINKS links, and then from ten times as many.
func BenchmarkList(b *testing.B) {
	s := testcassandra.Open(b, testcassandra.Config(b))
	small := testenv.Size(b, "HOPRING_BENCH_LINKS", 5000)
	var filled int
	for _, size := range []int{small, 10 * small} {
		fill(b, size-filled, s.Put)
		filled = size
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			q := store.ListQuery{Owner: newLink().Owner, Limit: 50}
			for b.Loop() {
				links, next, err := s.List(b.Context(), q)
				if q.Cursor = next; err != nil || len(links) == 0 {
					b.Fatalf("%d links, %v", len(links), err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(time.Millisecond)/float64(b.N), "ms/page")
		})
	}
}
