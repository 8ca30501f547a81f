package bench_test

import (
	"strings"
	"testing"
	"time"

	"hopring/bench"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
)

// This checks the scenario's own work. Whether the ring meets its limits depends on the machine, and
// is for `hopring bench resize` to say.
func TestResizePlaysEveryStep(t *testing.T) {
	t.Parallel()
	cfg := bench.DefaultResizeConfig()
	cfg.Cassandra, cfg.Keyspace = strings.Join(testcassandra.Hosts(t), ","), testcassandra.SharedKeyspace(t)
	cfg.Binary, cfg.LogDir, cfg.Links, cfg.Rate, cfg.Settle, cfg.Cold = testenv.Binary(t), t.TempDir(), 200, 500, time.Second, true
	r, err := bench.Resize(t.Context(), cfg)
	check(t, err)
	if len(r.Steps) != 12 || len(r.Marks) != 12 || len(r.Nodes) != 5 || r.Counts.WrongDestination+r.Counts.False404 > 0 {
		t.Fatalf("%d steps on %d nodes: %q, %q", len(r.Steps), len(r.Nodes), r.Failures, r.Examples)
	}
	var reads int64
	for _, s := range r.Steps[1:] {
		if reads += s.StoreReads; s.Moved < 10 || s.Moved > 120 || s.Counts.Right == 0 {
			t.Errorf("%+v", s)
		}
	}
	if reads == 0 || r.Counts.WrittenOff == 0 {
		t.Errorf("a cold resize caused %d store reads, and the faults cost %d requests", reads, r.Counts.WrittenOff)
	}
}
