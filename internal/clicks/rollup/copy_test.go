package rollup

import (
	"testing"
	"time"
)

func TestCopyCountsEveryClickOnceAlthoughRunsAreMergedMeanwhile(t *testing.T) {
	w, to := newWorld(), openEmbedded(t)
	node := w.node(0)
	for range 20 {
		must(t, w.seal(node, 50).Deliver(t.Context()))
	}
	w.beforeRead = func() {
		if ix := w.tidy(t, node); len(ix.Runs) >= 20 {
			t.Fatal("nothing was merged")
		}
	}
	for _, want := range []bool{true, false} {
		copied, err := Copy(t.Context(), to, w)
		if must(t, err); copied != want {
			t.Errorf("copied is %v, want %v", copied, want)
		}
		w.model.Check(t, New(to, 0, func() time.Time { return w.time }, quiet), midnight, midnight.Add(day))
	}
}
