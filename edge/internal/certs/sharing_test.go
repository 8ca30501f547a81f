package certs

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mholt/acmez/v3/acme"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"hopring/store"
)

func TestARecordOpensOnlyUnderItsSecretAndItsName(t *testing.T) {
	keys, err := newKeyring([]string{"one", "two"})
	check(t, err)
	one, two, r := keys[:1], keys[1:], sample(t, epoch, quarter)
	r.Later = []byte(`{"added":1}`)
	sealed, err := one.seal(host, []byte("damaged"), r)
	check(t, err)
	if got, oldKey := one.open(host, sealed); got == nil || oldKey || !bytes.Equal(got.Key, r.Key) || !bytes.Equal(got.Later, r.Later) {
		t.Errorf("it opens as %+v", got)
	}
	stranger, _ := two.open(host, sealed)
	if moved, _ := one.open("other.test", sealed); moved != nil || stranger != nil {
		t.Error("it opens under another name or secret")
	}
}

func TestTheLargestEnvelopeFitsADocument(t *testing.T) {
	keys, err := newKeyring([]string{"secret"})
	check(t, err)
	r := sample(t, epoch, quarter)
	r.Chain, r.Failure.Error = [][]byte{make([]byte, maxChain*3/4)}, strings.Repeat("e", maxError)
	var sealed []byte
	for i := range 10 {
		sealed, err = keyring{{ID: fmt.Sprint(i), AEAD: keys[0].AEAD}}.seal(host, sealed, r)
		check(t, err)
	}
	if len(sealed) > 128<<10 || len(boxesOf(sealed)) != maxForeign+1 {
		t.Errorf("%d bytes in %d boxes", len(sealed), len(boxesOf(sealed)))
	}
}

func TestARotationLeavesNothingUnderTheOldSecret(t *testing.T) {
	w := newWorld(host)
	w.join(t, Config{Secrets: []string{"old", "new"}}).give(t, host)
	w.join(t, Config{Secrets: []string{"new", "old"}}).awaitWritten(t)
	if w.join(t, Config{Secrets: []string{"new"}}).Certificate(host) == nil || w.join(t, Config{Secrets: []string{"old"}}).Certificate(host) != nil {
		t.Error("only the new secret should open it")
	}
	if writes := w.count(&w.writes); writes != 2 {
		t.Errorf("%d writes", writes)
	}
}

func TestTheDiskCarriesARotationThatTheStoreMissed(t *testing.T) {
	w, dir := newWorld(host), t.TempDir()
	first := w.join(t, Config{Dir: dir, Secrets: []string{"old"}})
	first.give(t, host)
	first.Close()
	w.down = true
	during := w.join(t, Config{Dir: dir, Secrets: []string{"new", "old"}})
	if during.Close(); during.Certificate(host) == nil {
		t.Error("nothing is served without the store")
	}
	w.down = false
	w.join(t, Config{Dir: dir, Secrets: []string{"new"}}).awaitWritten(t)
	if w.join(t, Config{Secrets: []string{"new"}}).Certificate(host) == nil {
		t.Error("the store did not get it under the new secret")
	}
}

func TestARestoreLosesNoCertificateThatANodeHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(host, "new.test")
		m := w.join(t, Config{})
		m.give(t, host)
		synctest.Wait()
		backup := maps.Clone(w.docs)
		m.give(t, host)
		m.give(t, "new.test")
		synctest.Wait()
		w.docs = backup
		check(t, w.AnnounceDocument(t.Context(), store.Document{}))
		synctest.Wait()
		fresh := w.join(t, Config{})
		if fresh.Certificate("new.test") == nil || !bytes.Equal(fresh.shelf.get(host).Key, m.shelf.get(host).Key) {
			t.Error("the store still has the backup's")
		}
	})
}

func TestADiskThatFailsCostsOnlyTheCopy(t *testing.T) {
	w, dir := newWorld(host), filepath.Join(t.TempDir(), "certificates")
	check(t, os.WriteFile(dir, nil, 0o600))
	m := w.join(t, Config{Dir: dir})
	if m.give(t, host); m.Certificate(host) == nil {
		t.Error("it is not served")
	}
	check(t, os.Remove(dir))
	m.Close()
	check(t, os.WriteFile(filepath.Join(dir, "damaged.test"), []byte("{"), 0o600))
	if newWorld(host).join(t, Config{Dir: dir}).Certificate(host) == nil {
		t.Error("it was not saved at exit")
	}
}

func TestAFloodSharesItsReadsAndCrowdsNoChallengeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, token := newWorld(host), strings.Repeat("t", 43)
		w.latency = 20 * time.Millisecond
		holder, m := w.join(t, Config{}), w.join(t, Config{})
		_, err := holder.takeLease(t.Context())
		check(t, err)
		_, _ = m.AnswerHTTP(host, token)
		began := time.Now()
		var flood sync.WaitGroup
		for i := range 500 {
			flood.Go(func() {
				for name := fmt.Sprint(i, ".test"); time.Since(began) < 2*time.Second; time.Sleep(50 * time.Millisecond) {
					asked := time.Now()
					_, madeUp := m.AnswerHTTP(host, fmt.Sprintf("%043d", i))
					if _, err := m.AnswerTLS(name); !errors.Is(err, ErrNoChallenge) || !errors.Is(madeUp, ErrNoChallenge) || m.Certificate(name) != nil || time.Since(asked) > 0 {
						t.Errorf("%s got an answer, or waited", name)
					}
				}
			})
		}
		time.Sleep(time.Second / 2)
		holder.lease.With(func(s *leaseState) { s.Challenges[host] = challenge{acme.ChallengeTypeHTTP01, token, "answer"} })
		check(t, holder.lease.Save(t.Context()))
		time.Sleep(settleTime)
		if got, err := m.AnswerHTTP(host, token); got != "answer" {
			t.Errorf("the real challenge got %q, %v", got, err)
		}
		if _, err := m.AnswerHTTP("other.test", token); !errors.Is(err, ErrNoChallenge) {
			t.Errorf("its token at another host got %v", err)
		}
		flood.Wait()
		if due, _ := m.due(); w.count(&w.reads) > 15 || len(due) != 1 {
			t.Errorf("%d reads in two seconds, and %q are due", w.count(&w.reads), due)
		}
	})
}

func TestFewRequestsWaitForASlowStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(host)
		w.latency = time.Second
		m := w.join(t, Config{})
		var crowded atomic.Int64
		var flood sync.WaitGroup
		for range 500 {
			flood.Go(func() {
				if _, err := m.AnswerTLS(host); errors.Is(err, errCrowded) {
					crowded.Add(1)
				}
			})
		}
		if flood.Wait(); crowded.Load() != 500-maxWaiting {
			t.Errorf("%d were refused", crowded.Load())
		}
	})
}

func TestARotationIsNotDoneBeforeTheStoreIsRead(t *testing.T) {
	w := newWorld(host)
	w.down = true
	const want = "# HELP hopring_certificates_unwritten Records not yet stored under this node's secret.\n" +
		"# TYPE hopring_certificates_unwritten gauge\nhopring_certificates_unwritten 1\n"
	check(t, testutil.CollectAndCompare(w.join(t, Config{}), strings.NewReader(want), "hopring_certificates_unwritten"))
}

func TestNothingDueCostsTheStoreNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(host)
		w.join(t, Config{}).give(t, host)
		synctest.Wait()
		reads := w.count(&w.reads)
		w.join(t, Config{}).Order()
		time.Sleep(askEvery - time.Minute)
		if w.count(&w.reads) != reads || w.count(&w.writes) != 1 || len(w.docs) != 1 {
			t.Errorf("%d reads, and %d documents", w.reads-reads, len(w.docs))
		}
	})
}

// BenchmarkTenThousandDomains measures what grows with their number.
func BenchmarkTenThousandDomains(b *testing.B) {
	var names []string
	for i := range 10_000 {
		names = append(names, fmt.Sprint("d", i, ".example.test"))
	}
	w, dir := newWorld(names...), b.TempDir()
	m := w.join(b, Config{Dir: dir})
	for _, name := range names {
		m.give(b, name)
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	b.Run("start", func(b *testing.B) {
		before := heap()
		for b.Loop() {
			w.join(b, Config{Dir: dir})
		}
		b.ReportMetric((heap()-before)/float64(b.N)/1e6, "MB")
	})
	b.Run("handshake", func(b *testing.B) {
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			m.Certificate(names[i%len(names)])
		}
	})
	b.Run("due", func(b *testing.B) {
		for b.Loop() {
			m.due()
		}
	})
}
