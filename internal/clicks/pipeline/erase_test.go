package pipeline

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hopring/internal/clicks"
	"hopring/internal/testkit/testclicks"
)

// manyKeys have no clicks, and need several queries: by their number, their length and their domains.
func manyKeys() (keys []string) {
	for i := range conditionCodes + 10 {
		keys = append(keys, fmt.Sprint("b", i))
	}
	for i := range 200 {
		keys = append(keys, fmt.Sprint(strings.Repeat("-", 253), "\x00", i, strings.Repeat("𠀀", 125)))
	}
	for i := range conditionNamespaces + 10 {
		keys = append(keys, fmt.Sprint(i, ".example\x00a"))
	}
	return keys
}

func testErasing(t *testing.T, address string) {
	ctx, end := t.Context(), midnight.Add(40*day)
	db, err := NewClickHouse(address+"/erasing", 0, func() time.Time { return end })
	must(t, err)
	t.Cleanup(db.Close)
	erased := []string{"a", "go.example\x00茶", `'); --\"%s`, "spring-sale-1"}
	keys := slices.Concat(erased, manyKeys())
	if done, err := db.Erase(ctx, keys); !done || err != nil {
		t.Fatalf("without a table: %t, %v", done, err)
	}

	var model testclicks.Model
	random := rand.New(rand.NewPCG(5, 6))
	for h := range 40 * 24 {
		model = append(model, testclicks.RandomClick(random, midnight.Add(time.Duration(h)*time.Hour)))
	}
	must(t, db.create(ctx))
	for range 2 {
		must(t, db.insert(ctx, rowsOf(t, model, 0, len(model)), true))
	}
	total, err := db.Total(ctx, clicks.KeysOf(keys...), midnight, end)
	must(t, err)
	if diff := cmp.Diff(model.Total(erased, midnight, end), total); diff != "" {
		t.Errorf("a total over several queries: %s", diff)
	}
	for done := false; !done; time.Sleep(50 * time.Millisecond) {
		done, err = db.Erase(ctx, keys)
		must(t, err)
	}
	model.Without(erased...).Check(t, db, midnight, end)
}
