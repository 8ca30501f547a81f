package core

import (
	"context"
	"sync"
	"testing"
	"time"

	"hopring/store"
)

// simArchive keeps one item in each group, which is all that a pledge needs.
type simArchive struct {
	store.Archive
	groups sync.Map
}

func (a *simArchive) AddItem(_ context.Context, item store.Item) (store.Item, error) {
	held, _ := a.groups.LoadOrStore(item.Group, item)
	return held.(store.Item), nil
}

// pledged gives two nodes the pledge of one request. The first has made it.
func pledged(w *world, a, b *simNode) (first, repeat Pledge) {
	archive := new(simArchive)
	a.archive, b.archive = archive, archive
	first, err := a.MakePledge(context.Background(), "name", Pledge{}, 1)
	w.must(err)
	repeat, err = b.MakePledge(context.Background(), "name", Pledge{}, 1)
	w.must(err)
	if !first.First() || repeat.First() || repeat.Codes[0] != first.Codes[0] {
		w.t.Fatalf("the pledges are %+v and %+v", first, repeat)
	}
	return first, repeat
}

func (n *simNode) fulfil(p Pledge, code string) store.Link {
	n.w.t.Helper()
	row, err := n.CreatePledged(context.Background(), p, 0, store.Link{Key: store.Key{Code: code}, LongURL: "old"})
	n.w.must(err)
	return row
}

func TestRule28ARepeatGetsTheRowAsItStands(t *testing.T) {
	for _, code := range []string{"", "alias"} {
		pair(t, func(w *world, a, b *simNode) {
			first, repeat := pledged(w, a, b)
			if code == "" {
				code = first.Codes[0]
			}
			a.fulfil(first, code)
			a.edit(code, "new")
			time.Sleep(time.Second)
			w.pad(5000) // so that no node remembers the edit
			time.Sleep(3 * time.Second)
			calls := b.callsDuring(func() {
				if row := b.fulfil(repeat, code); row.LongURL != "new" || row.Version != 2 {
					t.Errorf("the repeat got %+v", row)
				}
			})
			if b.expect(code, "new"); calls["Put"] != 0 {
				t.Error("the repeat made a plain write")
			}
		})
	}
}

func TestRule28ASlowFirstTryCachesNothingStale(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		first, repeat := pledged(w, a, b)
		code := first.Codes[0]
		b.fulfil(repeat, code)
		b.edit(code, "new")
		time.Sleep(time.Second)
		w.pad(5000)
		time.Sleep(3 * time.Second)
		a.fulfil(first, code)
		a.expect(code, "new")
	})
}
