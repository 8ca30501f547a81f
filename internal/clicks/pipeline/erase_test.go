package pipeline

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testclicks"
)

// manyKeys have no clicks, and need several queries: some by their number and some by their length.
func manyKeys() (keys []string) {
	for i := range conditionKeys + 10 {
		keys = append(keys, fmt.Sprint("b", i))
	}
	for i := range 200 {
		keys = append(keys, fmt.Sprint(strings.Repeat("-", 253), "\x00", i, strings.Repeat("𠀀", 125)))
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
	for done := false; !done; time.Sleep(50 * time.Millisecond) {
		done, err = db.Erase(ctx, keys)
		must(t, err)
	}
	model.Without(erased...).Check(t, db, midnight, end)
}
