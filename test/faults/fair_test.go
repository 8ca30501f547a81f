package faults

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"hopring/internal/client"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
	"hopring/store"
)

// The benchmark's row "fair" has the times. This holds what does not depend on the machine.
func TestOneKeysListsHarmNobodyElse(t *testing.T) {
	tr := newTier(t, append(storeArgs(t, testcassandra.SharedKeyspace(t)), "--cache-size", "1MiB")...)
	tr.plain, tr.forgetful = true, true
	tr.grow(2)
	flooded, other := tr.members()[0], tr.members()[1]
	codes := tr.seedCold(1000)
	key, err := flooded.Client().CreateKey(t.Context(), wire.NewKey{})
	tr.must(err)
	user, err := client.New(flooded.URL, key.Key)
	tr.must(err)
	for range 2 {
		_, err = user.CreateAll(t.Context(), slices.Repeat([]wire.NewLink{{LongURL: "https://example.com/"}}, wire.MaxBatch))
		tr.must(err)
	}

	user.NoRetry = true
	var lists, visits tally
	var turn atomic.Int64
	p := newPacer(t)
	p.repeat(256, func() {
		_, err := user.List(t.Context(), store.ListQuery{Limit: 1000})
		if err != nil {
			lists.add(Op{Status: wire.StatusOf(err)})
		} else {
			lists.add(Op{Status: http.StatusOK})
		}
	})
	p.every(100, func() {
		i := int(turn.Add(1))
		visits.add(tr.send(tr.members()[i%2], Op{Kind: Visit, Code: codes[i%len(codes)]}))
	})
	admin := other.Client()
	admin.NoRetry = true
	testenv.Eventually(t, patience, "every link to be visited, and the flood to be refused", func() bool {
		if _, err := admin.Edit(t.Context(), codes[0], map[string]any{"title": "edited"}, 0); err != nil {
			t.Fatalf("an admin's edit: %v", err)
		}
		return visits.other() >= len(codes) && lists.count(http.StatusTooManyRequests) > 0
	})
	p.stop()
	if failed := visits.other(http.StatusFound); failed > 0 || lists.count(http.StatusOK) == 0 || lists.other(http.StatusOK, http.StatusTooManyRequests) > 0 {
		t.Errorf("%d of %d visits failed; of %d lists, %d were served and %d refused",
			failed, visits.other(), lists.other(), lists.count(http.StatusOK), lists.count(http.StatusTooManyRequests))
	}
	if flooded.Metric("hopring_over_share_total") == 0 {
		t.Error("the refusals were not counted")
	}
}
