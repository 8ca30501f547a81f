package feature

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hopring/store"
)

func TestNamesArePlainAndDistinct(t *testing.T) {
	names := Known.Names()
	for i, name := range names {
		if !regexp.MustCompile(`^[a-z][a-z0-9-]*$`).MatchString(name) || slices.Index(names, name) != i {
			t.Errorf("%q is malformed or repeated", name)
		}
	}
}

func TestOnlyKnownFinalFeaturesUnlockAStore(t *testing.T) {
	c := Catalog{{Name: "pins", Final: true}}
	pins, notes, walls := store.Feature{Name: "pins", Final: true}, store.Feature{Name: "notes"}, store.Feature{Name: "walls", Final: true}
	if err := c.Unlocks([]store.Feature{notes, pins}); err != nil {
		t.Errorf("a feature that is not final locks the store: %v", err)
	}
	if err := c.Unlocks([]store.Feature{notes, pins, walls}); !errors.Is(err, store.ErrNewerFormat) || !strings.Contains(err.Error(), "uses walls,") {
		t.Errorf("an unknown final feature: %v", err)
	}
	if err := c.Unlocks([]store.Feature{notes}); !errors.Is(err, store.ErrNewerFormat) {
		t.Errorf("a lock without a cause: %v", err)
	}
}

func TestTheManualSaysWhatARollbackDoesToEach(t *testing.T) {
	page, err := os.ReadFile("../../docs/upgrades.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Feature |")
	for _, name := range Known.Names() {
		if !strings.Contains(table, "`"+name+"`") {
			t.Errorf("%s needs a row in docs/upgrades.md", name)
		}
	}
}
