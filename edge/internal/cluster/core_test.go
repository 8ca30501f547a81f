package cluster

import "testing"

func TestReadsForTheAPIAreNoMisses(t *testing.T) {
	r := newRig(t)
	a := r.ringOf(10, []string{"a"})[0]
	for _, link := range r.links {
		_, err := a.core.Read(t.Context(), link.Key)
		must(t, err)
	}
	if s := a.cfg.Cache.Stats(); s.Reads != 10 || s.Answered != 10 {
		t.Errorf("%d lookups took %d reads, want 10 and 10", s.Answered, s.Reads)
	}
}
