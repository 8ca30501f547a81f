package storetest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"hopring/store"
)

// model replays seeded operations on the store and on a map, which must give the same answers.
func (t suite) model() {
	seed, err := strconv.ParseUint(os.Getenv("STORETEST_SEED"), 10, 64)
	if err != nil {
		seed = rand.Uint64()
	}
	t.Logf("STORETEST_SEED=%d repeats this run", seed)
	r := rand.New(rand.NewPCG(seed, 0))
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	vary := func(l *store.Link) {
		l.LongURL, l.Title = fmt.Sprint("https://example.com/", r.Uint32()), pick("", "Title")
		l.Disabled, l.ExpiresAt = r.IntN(4) == 0, time.Time{}
		if r.IntN(3) == 0 {
			l.ExpiresAt = now().Add(time.Hour << r.IntN(20))
		}
		l.Tags = slices.DeleteFunc([]string{"model-a", "model-b", "model-c"}, func(string) bool { return r.IntN(2) == 0 })
	}

	// Every version that each link has had, the current one last.
	history := map[store.Key][]store.Link{}
	current := map[store.Key]store.Link{}
	start := now().Add(-time.Hour)
	for step := range 800 {
		code := "model" + pick("a", "b", "茶") + pick("", "a", "b", "/a") + pick("", "1", "2")
		key := store.Key{Namespace: pick("", "", "a.example", "a.example.org"), Code: code}
		held, exists := current[key]
		what := fmt.Sprintf("step %d on %v", step, key)
		keep := func(l store.Link) { current[key], history[key] = l, append(history[key], l) }

		switch op := r.IntN(10); {
		case op < 2:
			l := t.newLink(code)
			l.Key = key
			l.Owner += pick("a", "b")
			l.Alias, l.CreatedAt = r.IntN(3) > 0, start.Add(time.Duration(r.IntN(3000)*1000+step)*time.Millisecond)
			vary(&l)
			switch {
			case exists:
				outcome := t.tryInsert(l)
				t.equal(what, []any{outcome.Applied, outcome.Nonce}, []any{false, held.CreateNonce})
				continue
			case l.Alias:
				t.equal(what, t.tryInsert(l).Nonce, l.CreateNonce)
			default:
				t.ok(t.s.Put(t.ctx, l))
			}
			keep(l)
		case op < 6 && exists && !held.Deleted:
			change := vary
			if r.IntN(8) == 0 {
				change = deleted
			}
			keep(t.edit(held, change))
		case op < 7 && len(history[key]) > 1:
			old := history[key][r.IntN(len(history[key])-1)]
			t.equal(what, t.tryUpdate(old, edited(old, vary)), store.Outcome{Nonce: held.EditNonce, Version: held.Version})
		case op < 8 && exists:
			if !held.Alias {
				t.ok(t.s.Put(t.ctx, history[key][0]))
			}
			t.holds(held)
		case op < 8:
			_, err := t.s.Get(t.ctx, key)
			t.equal(what, err, store.ErrNotFound)
		default:
			q := store.ListQuery{
				Owner: pick("", t.Name()+"a", t.Name()+"b"), Tag: pick("", "model-a", "model-b"),
				Prefix: pick("", "", "model", "modela", "model茶/"), Limit: 1 + r.IntN(12),
				Namespace: pick("", "", "a.example"), AllNamespaces: r.IntN(3) > 0,
			}
			if q.Owner+q.Tag+q.Prefix == "" {
				q.Tag = "model-c"
			}
			t.equal(fmt.Sprintf("step %d, %+v", step, q), t.list(q), selected(slices.Collect(maps.Values(current)), q))
		}
	}
	for _, l := range current {
		t.holds(l)
	}
}
