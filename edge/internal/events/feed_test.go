package events

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"pgregory.net/rapid"

	"hopring/internal/clicks"
	"hopring/internal/wire"
	"hopring/store"
)

func (n *node) head() Cursor {
	n.w.t.Helper()
	head, err := n.feed.Head(context.Background())
	n.w.must(err)
	return head
}

func (n *node) gone(c Cursor, missed int64) Cursor {
	n.w.t.Helper()
	_, err := n.feed.Read(context.Background(), c, 1, nil)
	gone, ok := errors.AsType[*GoneError](err)
	if !ok || gone.Missed != missed {
		n.w.t.Fatalf("a read from %s ended in %#v, want %d events gone", c, err, missed)
	}
	return gone.Resume
}

func (n *node) settledBatch(size int, title string) {
	n.w.t.Helper()
	_, err := n.batch(size, title)
	n.w.must(err)
	time.Sleep(time.Second)
}

func TestOffCostsNothing(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a := w.start("a", 0, Config{})
		for _, use := range []func(){func() {}, func() {
			w.must(a.feed.Keep(t.Context(), "webhook"))
			w.must(a.feed.Release(t.Context(), "webhook"))
		}} {
			use()
			time.Sleep(5 * time.Second)
			before := a.made.Load()
			w.must(a.feed.Emit(t.Context(), News{Type: wire.LinkBroken, Link: a.generate("one")}))
			time.Sleep(time.Minute)
			if _, err := a.feed.Head(t.Context()); a.made.Load() != before+1 || a.feed.supervising.Load() || !errors.Is(err, ErrOff) {
				t.Errorf("with events off a create made %d calls, and the feed says %v", a.made.Load()-before, err)
			}
		}
	})
}

func TestAReadOnlyNodeOnlyReads(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a := w.start("a", 0, flagged)
		a.settledBatch(1, "one")
		a.stop()
		b := w.start("b", 0, Config{Flag: true, ReadOnly: true})
		b.failing(func(op, about string) bool {
			if op != "ReadJournal" && op != "GetDocument" && op != "Items" {
				t.Errorf("it called %s for %s", op, about)
			}
			return false
		})
		time.Sleep(time.Minute)
		b.expect("one")
	})
}

func TestTheFlagWaitsForTheRingAndLapses(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		var upgraded atomic.Bool
		a := w.start("a", 0, Config{Flag: true, Allow: func(context.Context) error {
			if upgraded.Load() {
				return nil
			}
			return errors.New("held back")
		}})
		b := w.start("b", 0, Config{})
		if time.Sleep(time.Minute); b.feed.On() {
			t.Fatal("events are on although they are held back")
		}
		upgraded.Store(true)
		time.Sleep(10 * time.Second)
		b.settledBatch(1, "one")
		a.stop()
		b.stop()

		// Nothing has changed while all nodes were stopped, so the feed goes on.
		time.Sleep(2 * flagLife)
		a = w.start("a", 0, flagged)
		a.expect("one")
		a.stop()
		time.Sleep(flagLife - time.Minute)
		if b = w.start("b", 0, Config{}); !b.feed.On() {
			t.Fatal("events went off early")
		}
		if time.Sleep(2 * time.Minute); b.feed.On() {
			t.Fatal("events stay on with no node that asks for them")
		}
	})
}

func TestABatchSharesItsWrites(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a := w.start("a", 0, flagged)
		var writes, reads atomic.Int64
		a.failing(func(op, _ string) bool {
			switch op {
			case "PutItem":
				writes.Add(1)
			case "Get":
				reads.Add(1)
			}
			return false
		})
		if a.settledBatch(1000, "one"); len(a.all(Cursor{})) != 1000 || writes.Load() > 12 || reads.Load() > 0 {
			t.Errorf("1,000 links took %d writes and %d reads for %d events", writes.Load(), reads.Load(), len(a.all(Cursor{})))
		}
	})
}

func TestTheFeedIsBounded(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a := w.start("a", 0, Config{Flag: true, Max: 300, Retention: 4 * time.Minute})
		start := a.head()
		a.settledBatch(1000, "many")
		end := a.head()
		if kept := a.all(a.gone(start, 700)); len(kept) != 300 || len(w.groups("events/feed/")) != 2 {
			t.Errorf("the feed has %d events in %q", len(kept), w.groups("events/feed/"))
		}
		before := a.all(Cursor{})[289].After
		time.Sleep(4*time.Minute - 5*time.Second)
		a.settledBatch(1, "late")
		if kept := a.all(before); len(kept) != 11 {
			t.Errorf("within the retention the feed has %d of its last 11 events", len(kept))
		}
		time.Sleep(20 * time.Second)
		if resume := a.gone(before, 10); resume != end || len(a.all(end)) != 1 {
			t.Errorf("the feed goes on at %s, want %s", resume, end)
		}
		// A reader that has seen everything has missed nothing, however long ago that was.
		end = a.head()
		time.Sleep(5 * time.Minute)
		a.settledBatch(1, "last")
		if a.expect("last"); len(a.all(end)) != 1 {
			t.Error("an idle feed has lost its reader")
		}
	})
}

func TestACursorFromBeyondABackupIsRefused(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a := w.start("a", 0, flagged)
		a.settledBatch(1, "kept")
		kept := a.head()
		var backup map[[2]string]store.Document
		w.locked(func() { backup = maps.Clone(w.documents) })
		a.settledBatch(1, "lost")
		lost := a.head()
		a.kill()
		time.Sleep(time.Second)
		w.locked(func() { w.documents, w.items[outboxesGroup] = backup, nil })

		a = w.start("a", 0, flagged)
		time.Sleep(15 * time.Second)
		a.settledBatch(2, "new")
		if a.expect("kept", "new", "new"); len(a.all(kept)) != 2 || len(a.all(a.gone(lost, 0))) != 3 {
			t.Error("the restored feed does not go on from where it was")
		}
	})
}

func TestWhatTheStoreLosesIsNeverPassedInSilence(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a, b := pair(w)
		a.failing(func(op, _ string) bool { return op == "Items" })
		b.generate("lost")
		b.generate("behind the gap")
		w.locked(func() { delete(w.items[outboxGroup(b.feed.loose.name, 0)], rowKey(0)) })
		a.failing(nil)
		time.Sleep(gapPatience - time.Minute)
		if b.expect(); b.feed.loose.waited() < 5*time.Minute || time.Duration(a.feed.metrics.longestWait.Load()) < 5*time.Minute {
			t.Error("the stall does not show at both nodes")
		}
		time.Sleep(2 * time.Minute)
		if b.expect("behind the gap"); testutil.ToFloat64(a.feed.metrics.lost) != 1 || b.feed.loose.waited() > 0 || a.feed.metrics.longestWait.Load() > int64(time.Second) {
			t.Error("the metrics do not show one lost row and no stall")
		}

		first := b.head()
		b.settledBatch(1, "damaged")
		b.settledBatch(1, "after")
		pages := w.groups("events/feed/")
		w.locked(func() {
			w.items[pages[0]][rowKey(2)] = stampedItem{Item: store.Item{Key: rowKey(2), Data: []byte("?")}}
		})
		if page, err := a.feed.Read(t.Context(), Cursor{}, 10, nil); err != nil || page.Next != first || len(a.all(a.gone(first, 1))) != 1 {
			t.Errorf("a read up to a damaged row gives %+v, %v", page, err)
		}
	})
}

func TestDoubtsAndOutboxesStayBounded(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a := w.start("a", 0, flagged)
		for i := range maxDoubtRows + 50 {
			w.must(a.feed.Intend(t.Context(), store.Link{}, store.Link{Key: store.Key{Code: fmt.Sprint("never-", i)}, CreateNonce: 1}))
		}
		_, err := a.CreateNamed(t.Context(), store.Link{Key: store.Key{Code: "a-name"}, Title: "made"})
		w.must(err)
		for range 2 * outboxPageRows {
			a.generate("made")
		}
		time.Sleep(2 * leastDoubt)
		a.expect(slices.Repeat([]string{"made"}, 2*outboxPageRows+1)...)
		if v, _ := a.feed.state(t.Context(), 0); len(v.Doubts) != maxDoubtRows || len(w.groups("events/outbox/"+a.feed.loose.name)) > 0 {
			t.Errorf("%d doubts are left, and %q", len(v.Doubts), w.groups("events/outbox/"))
		}
	})
}

func TestTheLargestStateFitsADocument(t *testing.T) {
	s := state{Terms: slices.Repeat([]term{{math.MaxUint64, 1e12, 1e10}}, maxTerms), Taken: map[string]int64{}}
	for i := range maxOutboxes {
		s.Taken[fmt.Sprintf("%011d", i)] = 99_999
	}
	s.Doubts = slices.Repeat([]doubt{{"01234567890", 99_999, slices.Repeat([]int{rowEntries}, maxDoubts/maxDoubtRows+1)}}, maxDoubtRows)
	if data, err := json.Marshal(s); err != nil || len(data) > 127<<10 {
		t.Errorf("it has %d bytes: %v", len(data), err)
	}
}

type noSink struct{ clicks.Sink }

func (noSink) Add(*clicks.Click) bool { return false }

func TestClicksAreToldAsCounts(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a, b := pair(w)
		link := a.generate("one")
		click := func(n *node, bot bool) {
			n.feed.Counting(noSink{}).Add(&clicks.Click{Time: time.Now(), Key: []byte(link.Code), Agent: clicks.Agent{Bot: bot}})
		}
		click(a, false)
		click(a, false)
		click(a, true)
		time.Sleep(DefaultClicks - 5*time.Second)
		// These outlast an outage, in which rows reach the outbox unconfirmed, and then a drain.
		click(b, false)
		b.failing(func(_, about string) bool { return about == outboxesGroup })
		time.Sleep(2 * DefaultClicks)
		b.failing(nil)
		click(b, true)
		b.stop()
		time.Sleep(20 * time.Second)
		var counts []string
		for _, e := range a.all(Cursor{})[1:] {
			counts = append(counts, fmt.Sprint(e.Type, " ", e.Data.Title, " ", e.Data.Clicks.People, e.Data.Clicks.Bots))
		}
		if got := strings.Join(counts, ", "); got != "link.clicks one 2 1, link.clicks one 1 0, link.clicks one 0 1" {
			t.Errorf("the feed has %s", got)
		}
	})
}

func TestWaitEndsWithAnotherNodesEvent(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a, b := pair(w)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		w.calls.Go(func() {
			time.Sleep(10 * time.Second)
			a.generate("one")
		})
		if err := b.feed.Wait(ctx, b.head()); err != nil || time.Since(began).Truncate(time.Second) != 10*time.Second {
			t.Errorf("the wait ended after %s with %v", time.Since(began), err)
		}
	})
}

func TestArrangeKeepsALinksVersionsInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := rapid.SliceOf(rapid.Custom(func(t *rapid.T) *entry {
			return &entry{Key: rapid.StringMatching("[abc]").Draw(t, "key"), At: rapid.Int64Range(0, 9).Draw(t, "at"), Version: rapid.Int64Range(1, 9).Draw(t, "version")}
		})).Draw(t, "events")
		arranged, latest := slices.Clone(events), map[string]int64{}
		arrange(arranged)
		for i, e := range arranged {
			if e.Version < latest[e.Key] || !slices.Contains(arranged, events[i]) {
				t.Fatalf("event %d is out of order, or lost", i)
			}
			latest[e.Key] = e.Version
		}
	})
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"", "now", "00000000000000011", "fdd18e0152b63120ff", "0000000000000001-1", "0000000000000001+1", "00000000000000000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var c Cursor
		if err := c.UnmarshalText([]byte(text)); err == nil && (c.String() != text || c.IsZero() != (text == "")) {
			t.Errorf("%q is read as %q", text, c)
		}
		state{}.in(1).has(c)
	})
}

func FuzzRow(f *testing.F) {
	e, _ := newEntry(wire.LinkCreated, store.Link{Key: store.Key{Namespace: "a.example", Code: "b"}, Title: "\xff\n", PasswordHash: "$2a$"}, "", time.Now())
	line, _ := e.line()
	f.Add(line)
	f.Fuzz(func(t *testing.T, lines []byte) {
		_, _ = unpackRow(lines)
		entries, _ := unpackRow(packRow(lines))
		for _, e := range entries {
			line, err := e.line()
			if again, _ := unpackRow(packRow(line)); err != nil || len(again) != 1 || again[0].ID != e.ID || again[0].Key != e.Key {
				t.Errorf("%q does not survive another row: %v", line, err)
			}
		}
	})
}

func TestReadersThatWakeTogetherShareARead(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a := w.start("a", 0, flagged)
		start := a.head()
		a.settledBatch(3, "one")
		var reads atomic.Int64
		a.failing(func(op, about string) bool {
			if op == "Items" && strings.HasPrefix(about, "events/feed/") {
				reads.Add(1)
				time.Sleep(time.Millisecond)
			}
			return false
		})
		var readers sync.WaitGroup
		for range 50 {
			readers.Go(func() {
				if page, err := a.feed.Read(t.Context(), start, 10, nil); err != nil || len(page.Events) != 3 {
					t.Errorf("%d events, and %v", len(page.Events), err)
				}
			})
		}
		if readers.Wait(); reads.Load() != 1 {
			t.Errorf("50 readers made %d reads", reads.Load())
		}
	})
}
