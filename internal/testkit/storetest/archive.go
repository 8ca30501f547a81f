package storetest

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"time"

	"hopring/internal/role"
	"hopring/store"
)

func (t suite) archive() {
	s := t.s.(store.Archive)
	items := func(group, before string, limit int) []store.Item {
		found, err := s.Items(t.ctx, group, before, limit)
		t.ok(err)
		return found
	}

	// One group's name starts with the other's, and a key may be any bytes.
	var kept []store.Item
	for i := range 130 {
		item := store.Item{Group: "茶", Key: string([]byte{byte(255 - i), 0}), Data: []byte{byte(i)}}
		if i%2 == 0 {
			item.Until = now().AddDate(i/2, 0, 1)
		}
		t.ok(s.PutItem(t.ctx, item))
		kept = append(kept, item)
	}
	other := store.Item{Group: "茶s", Key: "k", Data: bytes.Repeat([]byte{0, 0xff}, 128<<10)}
	t.ok(s.PutItem(t.ctx, store.Item{Group: other.Group, Key: other.Key, Until: now().Add(-time.Minute)}))
	t.equal("an item whose time has passed", items(other.Group, "", 9), []store.Item{})
	t.ok(s.PutItem(t.ctx, other))
	t.equal("the largest item, in its place", items(other.Group, "", 9), []store.Item{other})
	t.equal("a group", items("茶", "", 999), kept)
	t.equal("its top", items("茶", "", 2), kept[:2])
	t.equal("below a key", items("茶", kept[3].Key, 100), kept[4:104])
	t.equal("below the last", items("茶", kept[129].Key, 1), []store.Item{})

	picker := role.Must[role.ItemPicker](s)
	t.ok(s.PutItem(t.ctx, store.Item{Group: "over", Key: other.Key, Until: now().Add(-time.Minute)}))
	groups := []string{"茶", "over"}
	for i := range 60 {
		groups = append(groups, fmt.Sprint("none\x00", i))
	}
	picked, err := picker.ItemsAt(t.ctx, append(groups, other.Group), other.Key)
	t.ok(err)
	t.equal("one key of many groups", picked, []store.Item{other})

	winners := make([]store.Item, 6)
	var racing sync.WaitGroup
	for i := range winners {
		rival := store.Item{Group: "once", Key: "k", Data: []byte{byte(i)}, Until: now().Add(time.Hour)}
		racing.Go(func() { winners[i] = settle(t, func() (store.Item, error) { return s.AddItem(t.ctx, rival) }) })
	}
	racing.Wait()
	t.equal("the winner, as each rival saw it", winners, slices.Repeat(items("once", "", 9), len(winners)))

	for range 2 {
		t.ok(s.DeleteItems(t.ctx, "茶"))
	}
	t.ok(s.PutItem(t.ctx, kept[0]))
	left := map[string]store.Item{}
	t.ok(s.ScanItems(t.ctx, func(item store.Item) error {
		left[item.Group+item.Key] = item
		return nil
	}))
	t.equal("what is left", left, map[string]store.Item{"茶" + kept[0].Key: kept[0], "茶sk": other, "oncek": winners[0]})
}
