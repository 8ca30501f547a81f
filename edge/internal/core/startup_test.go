package core

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/core/codes"
	"hopring/edge/internal/core/journal"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/store"
)

// BenchmarkStartup times Start on journals of 600 million and 6 billion links, first by replay
// and then from the checkpoint that the first node leaves. It uses Cassandra where there is one.
// Run it with -benchtime 1x.
func BenchmarkStartup(b *testing.B) {
	name, s := "embedded", openEmbedded(b)
	write := func(rows []store.JournalRow) error {
		var group errgroup.Group
		for _, row := range rows {
			group.Go(func() error { _, err := s.Append(b.Context(), row); return err })
		}
		return group.Wait()
	}
	if os.Getenv("HOPRING_TEST_CASSANDRA") != "" {
		cfg := testcassandra.Config(b)
		name, s = "cassandra", testcassandra.Open(b, cfg)
		cql := testcassandra.CQL(b, cfg)
		// Plain batches, because so many LWTs would take minutes.
		write = func(rows []store.JournalRow) error {
			var args []any
			for _, row := range rows {
				args = append(args, row.Seq/store.JournalPageRows, row.Seq, int64(row.Nonce), row.Data)
			}
			insert := "INSERT INTO " + cfg.Keyspace + ".journal (region, page, seq, nonce, data) VALUES ('', ?, ?, ?, ?);"
			cql("BEGIN UNLOGGED BATCH "+strings.Repeat(insert, len(rows))+" APPLY BATCH", args...)
			return nil
		}
	}

	// A busy node claims this many blocks for each row.
	const rowBlocks, batchRows = 32, 128
	dice, seq, blocks := rand.New(rand.NewPCG(1, 1)), int64(0), 0
	for _, size := range []int{590_000, 5_900_000} {
		for blocks < size {
			var rows []store.JournalRow
			for ; len(rows) == 0 || seq%batchRows != 0; seq, blocks = seq+1, blocks+rowBlocks {
				entries := make([]journal.Entry, rowBlocks)
				for i := range entries {
					entries[i] = journal.Entry{Type: journal.Block, Number: dice.Uint64N(codes.Blocks)}
				}
				rows = append(rows, store.JournalRow{Seq: seq, Nonce: store.Nonce(seq + 1), Data: journal.EncodeRow(entries...)})
			}
			if err := write(rows); err != nil {
				b.Fatal(err)
			}
		}
		// A checkpoint that cannot be used forces the replay.
		if err := s.SaveCheckpoint(b.Context(), []byte{0}); err != nil {
			b.Fatal(err)
		}
		for _, from := range []string{"replay", "checkpoint"} {
			b.Run(fmt.Sprintf("%s/%d_blocks/%s", name, size, from), func(b *testing.B) {
				c := running(b, s)
				b.StopTimer()
				testenv.Eventually(b, time.Minute, "a checkpoint", func() bool {
					data, err := s.LoadCheckpoint(b.Context())
					return err == nil && len(data) > 1
				})
				if err := c.syncs.Wait(); err != nil || c.Stats().JournalRows < seq {
					b.Fatalf("stopped at row %d of %d: %v", c.Stats().JournalRows, seq, err)
				}
				seq = c.Stats().JournalRows
				b.ReportMetric(float64(c.Stats().FilterBytes)/(1<<20), "filter-MiB")
			})
		}
	}
}

// BenchmarkLargestCheckpoint fills a filter with 101 million codes, saves it in each store, and starts a
// node from it. Run it with -benchtime 1x.
func BenchmarkLargestCheckpoint(b *testing.B) {
	full := emptyCheckpoint()
	for i := range int64(101_000_000) {
		full.filter.Add(strconv.AppendInt(make([]byte, 0, 16), i, 36))
	}
	stores := map[string]store.Store{"embedded": openEmbedded(b)}
	if os.Getenv("HOPRING_TEST_CASSANDRA") != "" {
		stores["cassandra"] = testcassandra.Open(b, testcassandra.Config(b))
	}
	for name, s := range stores {
		began := time.Now()
		if err := s.SaveCheckpoint(b.Context(), full.encode()); err != nil {
			b.Fatal(err)
		}
		saving := time.Since(began)
		b.Run(name, func(b *testing.B) {
			c := running(b, s)
			if !c.KnowsCode(store.Key{Code: strconv.FormatInt(100_999_999, 36)}) {
				b.Fatal("the checkpoint was not used")
			}
			b.ReportMetric(float64(c.Stats().FilterBytes)/(1<<20), "filter-MiB")
			b.ReportMetric(saving.Seconds(), "s/save")
		})
	}
}
