package core

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"hopring/edge/internal/cluster/peer"
	"hopring/store"
)

func (n *simNode) publish(code, url string) string {
	n.w.t.Helper()
	create := n.CreateNamed
	if code == "" {
		create = n.Generate
	}
	link, err := create(context.Background(), store.Link{Key: store.Key{Code: code}, LongURL: url})
	n.w.must(err)
	return link.Code
}

func TestAFirstVisitReadsNothing(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		a.sees("a", "b")
		b.sees("a", "b")
		var codes []string
		for i := range 20 {
			codes = append(codes, a.publish("", "u"), b.publish(fmt.Sprint("alias", i), "u"))
		}
		a.create("imported", "u")
		time.Sleep(time.Second)
		reads := func() int64 { return a.Stats().LookupReads + b.Stats().LookupReads }
		for _, code := range codes {
			a.expect(code, "u")
		}
		if reads() != 0 {
			t.Errorf("%d reads", reads())
		}
		if a.expect("imported", "u"); reads() != 1 {
			t.Error("an import was written through")
		}
	})
}

func TestAStalledOwnerDelaysNoCreateAndFillsNoMemory(t *testing.T) {
	pair(t, func(w *world, a, _ *simNode) {
		a.sees("b")
		a.every("b", fate{before: time.Minute})
		long, began := strings.Repeat("u", 8000), time.Now()
		for range 100 {
			a.publish("", long)
		}
		if took := time.Since(began); took > offerTimeout/2 {
			t.Errorf("the creates took %s", took)
		}
		waiting := func() (bytes, owners int) {
			a.outbox.Lock()
			defer a.outbox.Unlock()
			return len(a.outbox.waiting[a.owner(0)]), len(a.outbox.waiting)
		}
		if bytes, _ := waiting(); bytes == 0 || bytes > maxOffer {
			t.Errorf("%d bytes are waiting", bytes)
		}
		time.Sleep(3 * offerTimeout)
		if _, owners := waiting(); owners != 0 {
			t.Error("the sender has not ended")
		}
	})
}

func TestRule6ANewLinkIsStampedBeforeItIsWritten(t *testing.T) {
	for name, rows := range map[string]int64{"later change": 0, "beyond memory": 5000} {
		t.Run(name, func(t *testing.T) {
			pair(t, func(w *world, a, b *simNode) {
				code := w.code(0)
				a.sees("b")
				a.next("Put", fate{after: 2 * time.Second})
				w.meanwhile(func() { a.publish("", "old") })
				time.Sleep(100 * time.Millisecond)
				b.edit(code, "new")
				w.pad(rows)
				time.Sleep(3 * time.Second)
				b.expect(code, "new")
			})
		})
	}
}

// overfill visits more links than the cache holds, and returns those that it then has.
func (n *simNode) overfill() (hot []string) {
	url := strings.Repeat("u", 1000)
	for range 1200 {
		n.expect(n.generate(url), url)
	}
	n.own.Walk(0, func(key, _ []byte, _ bool) { hot = append(hot, string(key)) })
	if len(hot) == 1200 {
		n.w.t.Fatal("the cache is not full")
	}
	return hot
}

func TestACampaignCostsTheHotSetNothing(t *testing.T) {
	simulate(t, 1, func(w *world) {
		a := w.start("a")
		hot, url := a.overfill(), strings.Repeat("c", 1000)
		var visited, edited string
		for range 2000 {
			visited, edited = edited, a.publish("", url)
		}
		before := a.Stats().LookupReads
		for _, code := range hot {
			a.visit(code)
		}
		a.expect(visited, url)
		if reads := a.Stats().LookupReads - before; reads != 0 {
			t.Errorf("%d reads", reads)
		}

		a.edit(edited, "new")
		a.expect(edited, "new")
		for range 200 {
			a.publish("", url)
		}
		a.every("store", fate{dropped: true})
		a.expect(visited, url)
	})
}

func FuzzOffer(f *testing.F) {
	link := appendTarget(nil, store.Link{Version: 1, LongURL: "u"}, time.Now())
	f.Add(appendField(appendField(appendField(nil, make([]byte, stampSize)), []byte("code")), link))
	f.Add([]byte{1})
	f.Fuzz(func(t *testing.T, offer []byte) {
		c, err := New(Config{})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		c.view.complete = true
		_, _ = c.Handlers()[peer.Offer].Serve(t.Context(), offer, nil)
		c.own.Walk(0, func(key, value []byte, unvisited bool) {
			if !unvisited || !wellFormed(key, value) || Target(value).unusable() {
				t.Errorf("kept %q: %q", key, value)
			}
		})
	})
}
