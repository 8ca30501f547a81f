package core

import (
	"context"
	"errors"
	"testing"
	"time"

	"hopring/edge/internal/policy/auth"
	"hopring/internal/wire"
	"hopring/store"
)

// keys checks API keys as a node does.
func (n *simNode) keys() *auth.Keys {
	keys := auth.New(n, n)
	n.OnKeyRevoked(keys.Forget)
	return keys
}

func (n *simNode) newKey() (id, token string) {
	key, token, err := auth.New(n, n).Create(context.Background(), store.APIKey{Role: wire.RoleUser}, wire.KeyTerms{})
	n.w.must(err)
	return key.ID, token
}

func check(keys *auth.Keys, token string) error {
	_, _, err := keys.Check(context.Background(), token)
	return err
}

func TestRule24AKeyIsCheckedLocallyBeforeAndThroughACut(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		_, token := a.newKey()
		time.Sleep(time.Second)
		w.atOnce("checking a key", func() { w.must(check(c.keys(), token)) })
		w.wan.isolate(2)
		together(50, func(i int) {
			time.Sleep(time.Duration(i) * 100 * time.Millisecond)
			if err := check(auth.New(c, c), token); err != nil {
				t.Errorf("%d ms into the cut: %v", 100*i, err)
			}
		})
		w.atOnce("checking a key in a cut", func() { w.must(check(c.keys(), token)) })
	})
}

func TestRule24AKeyThatItsRegionLacksIsNotRefused(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		var token string
		c.misses(func() {
			_, token = a.newKey()
			w.atOnce("checking a key in a cut", func() {
				if err := check(c.keys(), token); !errors.Is(err, ErrCutOff) {
					t.Error("in the cut:", err)
				}
			})
		})
		w.must(check(c.keys(), token))
	})
}

func TestRule24ARevokedKeyStopsWithinASecondThoughItsRegionMissedThat(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		id, token := a.newKey()
		keys := c.keys()
		w.must(check(keys, token))
		w.wan.stop(6, 7, 8)
		w.must(a.RevokeAPIKey(context.Background(), id))
		w.wan.mend()
		time.Sleep(time.Second)
		if err := check(keys, token); !errors.Is(err, auth.ErrRefused) {
			t.Error("the key is checked with", err)
		}
	})
}

func TestRule24AKeyThatWasRevokedDuringALongCutStopsWhenTheNodeIsCurrent(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		id, token := a.newKey()
		keys := c.keys()
		c.isolate()
		w.must(a.RevokeAPIKey(context.Background(), id))
		w.pad(5000)
		time.Sleep(time.Minute)
		w.must(check(keys, token))
		for w.wan.mend(); !c.Current(); time.Sleep(time.Millisecond) {
			_ = check(keys, token)
		}
		if err := check(keys, token); !errors.Is(err, auth.ErrRefused) {
			t.Error("the key is checked with", err)
		}
	})
}

func TestRule24ACutDoesNotBringARevokedKeyBack(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		id, token := a.newKey()
		c.misses(func() { w.must(a.RevokeAPIKey(context.Background(), id)) })
		c.isolate()
		for _, n := range []*simNode{c, w.start("c2")} {
			if check(n.keys(), token) == nil {
				t.Errorf("%s takes the key", n.name)
			}
		}
	})
}

func TestRule24ANodeThatIsOnlyBehindAsksAQuorumAboutAKey(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		id, token := a.newKey()
		c.every("ReadJournal", fate{after: 1200 * time.Millisecond})
		time.Sleep(10 * time.Second)
		w.wan.stop(6, 7, 8)
		w.must(a.store.RevokeAPIKey(context.Background(), id)) // c has yet to hear of it
		w.wan.mend()
		if err := check(c.keys(), token); !errors.Is(err, auth.ErrRefused) {
			t.Error("the key is checked with", err)
		}
	})
}

func TestRule24AKeyIsForgottenOnlyOnceItHasItsMark(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		id, _ := a.newKey()
		marked := make(chan bool, 1)
		c.OnKeyRevoked(func(id string) { marked <- c.mayBeRevoked(id) })
		if w.must(a.RevokeAPIKey(context.Background(), id)); !<-marked {
			t.Error("a read that follows could keep the region's old copy")
		}
	})
}
