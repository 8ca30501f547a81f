package rollup

import (
	"context"
	"slices"
	"testing"
	"time"

	"hopring/internal/testkit/testclicks"
	"hopring/store"
)

type regionalWorld struct {
	*world
	theirs, orphans []store.Clicks
}

func (w regionalWorld) OtherClicks(context.Context) (theirs, orphans []store.Clicks, err error) {
	return w.theirs, w.orphans, nil
}

func TestRegionsAddUpAndOnlyOrphansAreMaintainedFromOutside(t *testing.T) {
	own, theirs, orphan := newWorld(), newWorld(), newWorld()
	var all testclicks.Model
	for i, w := range []*world{own, theirs, orphan} {
		r := w.node(0)
		for range 9 + i {
			must(t, w.seal(r, 20+i).Deliver(t.Context()))
			w.time = w.time.Add(5 * time.Hour)
		}
		all = slices.Concat(all, w.model)
	}
	s := regionalWorld{own, []store.Clicks{theirs}, []store.Clicks{orphan}}
	all.Check(t, New(s, 0, time.Now, quiet), midnight, midnight.Add(3*day))

	backup := newWorld()
	if copied, err := Copy(t.Context(), backup, s); !copied || err != nil {
		t.Fatal(copied, err)
	}
	all.Check(t, backup.node(0), midnight, midnight.Add(3*day))
	if copied, err := Copy(t.Context(), regionalWorld{newWorld(), s.theirs, nil}, backup); copied || err != nil {
		t.Errorf("a store that has statistics in another region took more: %t, %v", copied, err)
	}

	before := theirs.version
	must(t, New(s, day, func() time.Time { return midnight.Add(30 * day) }, quiet).maintainOrphans(t.Context()))
	if ix, _, err := orphan.node(0).load(t.Context()); err != nil || len(ix.Runs) > 0 || theirs.version != before {
		t.Errorf("the orphan has %+v (%v), and another region's index went from version %d to %d", ix, err, before, theirs.version)
	}
}
