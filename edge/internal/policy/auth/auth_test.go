package auth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/embedded"
)

// world is a real store whose reads can be counted, failed and delayed, and the node around it.
type world struct {
	store.APIKeys
	*testing.T
	keys      *Keys
	secret    [32]byte
	lag       time.Duration
	reads     int
	down      error
	afterRead func()
}

func (w *world) Secret() [32]byte   { return w.secret }
func (w *world) Lag() time.Duration { return w.lag }

func (w *world) GetAPIKey(ctx context.Context, id string) (store.APIKey, error) {
	if w.reads++; w.down != nil {
		return store.APIKey{}, w.down
	}
	key, err := w.APIKeys.GetAPIKey(ctx, id)
	if w.afterRead != nil {
		w.afterRead()
	}
	return key, err
}

func inWorld(t *testing.T, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		s, err := embedded.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		w := &world{APIKeys: s, T: t}
		w.keys = New(w, w)
		test(w)
	})
}

func (w *world) create() (id, token string) {
	key, token, err := w.keys.Create(w.Context(), store.APIKey{Role: "user", Owner: "ann"}, wire.KeyTerms{})
	if err != nil {
		w.Fatal(err)
	}
	return key.ID, token
}

// revoke changes only the store, as another node does.
func (w *world) revoke(id string) {
	if err := w.RevokeAPIKey(w.Context(), id); err != nil {
		w.Fatal(err)
	}
}

func (w *world) want(token string, want error) {
	w.Helper()
	if key, _, err := w.keys.Check(w.Context(), token); !errors.Is(err, want) || (err == nil) != (key.Owner == "ann") {
		w.Fatalf("got %+v, %v; want %v", key, err, want)
	}
}

func TestOnlyTheTokenWorks(t *testing.T) {
	inWorld(t, func(w *world) {
		id, token := w.create()
		for range 3 {
			w.want(token, nil)
			for _, wrong := range []string{"", id, token + "A", token[:len(token)-1], "hr_" + id + "_" + strings.Repeat("A", 26)} {
				w.want(wrong, ErrRefused)
			}
		}
		if w.reads != 1 {
			w.Errorf("%d reads", w.reads)
		}
		stored, _ := w.APIKeys.GetAPIKey(w.Context(), id)
		if secret := token[len(token)-26:]; bytes.Contains(fmt.Appendf(stored.Hash, "%v", stored), []byte(secret)) {
			w.Error("the store holds the secret")
		}
	})
}

func TestForget(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, all := range []bool{false, true} {
			id, token := w.create()
			w.want(token, nil)
			if w.revoke(id); all {
				id = ""
			}
			w.keys.Forget(id)
			w.want(token, ErrRefused)
		}
	})
}

func TestRevocationDuringARead(t *testing.T) {
	inWorld(t, func(w *world) {
		id, token := w.create()
		w.afterRead = func() {
			w.afterRead = nil
			w.revoke(id)
			w.keys.Forget(id)
		}
		w.want(token, nil)
		w.want(token, ErrRefused)
	})
}

func TestNodeThatIsBehindDoesNotTrustItsCache(t *testing.T) {
	inWorld(t, func(w *world) {
		id, token := w.create()
		w.want(token, nil)
		w.revoke(id)
		time.Sleep(time.Second)
		w.lag, w.down = time.Second, errors.New("down")
		w.want(token, w.down)
		w.down = nil
		w.want(token, ErrRefused)
	})
}

func TestUnjournalledRevocationIsFound(t *testing.T) {
	inWorld(t, func(w *world) {
		id, token := w.create()
		w.want(token, nil)
		w.revoke(id)
		time.Sleep(maxAge - time.Second)
		w.want(token, nil)
		time.Sleep(time.Second)
		w.want(token, ErrRefused)
	})
}

func TestFloodOfInventedKeys(t *testing.T) {
	inWorld(t, func(w *world) {
		_, beforeAdoption := w.create()
		w.secret[0]++
		for i := range 10_000 {
			want := ErrFlooded
			if i < strangersAtOnce {
				want = ErrRefused
			}
			w.want(fmt.Sprintf("hr_%024x_%s", i, strings.Repeat("A", 26)), want)
		}
		if w.reads != strangersAtOnce || len(w.keys.cache) != 0 {
			w.Errorf("%d reads, %d keys cached", w.reads, len(w.keys.cache))
		}
		_, token := w.create()
		w.want(token, nil)
		time.Sleep(time.Second)
		w.want(beforeAdoption, nil)
	})
}

func TestCacheIsBounded(t *testing.T) {
	inWorld(t, func(w *world) {
		for i := range maxCached {
			w.keys.cache[fmt.Sprint(i)] = entry[store.APIKey]{}
		}
		_, token := w.create()
		w.want(token, nil)
		w.want(token, nil)
		if len(w.keys.cache) != maxCached || w.reads != 1 {
			w.Errorf("%d keys cached, %d reads", len(w.keys.cache), w.reads)
		}
	})
}
