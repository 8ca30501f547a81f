package core

import (
	"context"
	"errors"
	"testing"
	"time"

	"hopring/edge/internal/core/codes"
	"hopring/edge/internal/core/journal"
	"hopring/store"
)

// editedLink makes a link whose edit from "old" to "new" every replica has.
func (n *simNode) editedLink() {
	n.create("link", "old")
	n.edit("link", "new")
	time.Sleep(time.Second)
}

func TestRule22ARegionThatIsCutOffServesItsOwnCopyAndNeverKeepsIt(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		a.editedLink()
		c.isolate()
		w.atOnce("visiting", func() { c.expect("link", "new"); c.expect("link", "new") })
		if s := c.Stats(); s.Unconfirmed != 2 || s.CachedLinks+s.NearLinks+s.FreshLinks != 0 {
			t.Errorf("%+v", s)
		}
	})
}

func TestRule22ACopyThatIsKnownToBeOldIsNotServed(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		c.staleLink(a)
		c.isolate()
		c.expect("link", "503")
	})
}

func TestRule22OnlyARequestThatFoundTheNodeBehindGetsItsOwnCopy(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		c.staleLink(a)
		w.pad(5000) // so that the node forgets the version
		time.Sleep(5 * time.Second)
		c.next("GetQuorum", fate{after: time.Minute})
		w.wan.notice = 0
		w.meanwhile(func() { c.expect("link", "503") })
		c.isolate()
	})
}

func TestRule22ANodeThatIsOnlySlowDoesNotServeItsOwnCopy(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		a.editedLink()
		c.every("ReadJournal", fate{after: 1200 * time.Millisecond})
		c.every("GetQuorum", fate{refused: true})
		if time.Sleep(10 * time.Second); c.Current() {
			t.Fatal("the lag is", c.Lag())
		}
		c.expect("link", "503")
	})
}

func TestRule22AnOwnCopyGoesToNoPeer(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		asker := w.start("c2")
		asker.sees("c1")
		a.editedLink()
		c.isolate()
		asker.expect("link", "new")
		asker.every("Get", fate{refused: true})
		asker.expect("link", "503")
	})
}

// stranded generates a link that only the replicas of the node's region have.
func (n *simNode) stranded(url string) (code string) {
	n.misses(func() { code = n.generate(url) })
	return code
}

func TestRule23ALinkIsLookedForAsFarAwayAsItCanBe(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		c.misses(func() { a.create("named", "named") })
		c.expectCalls(map[string]int{"Get": 1, "GetQuorum": 1}, func() { c.expect("named", "named") })

		ladder, generated := map[string]int{"Get": 1, "GetQuorum": 1, "GetQuorumEverywhere": 1}, a.stranded("generated")
		c.expectCalls(ladder, func() { c.expect(generated, "generated") })
		c.expectCalls(ladder, func() { c.expect(w.code(codes.BlockSize), "404") })
	})
}

func TestRule23AStepThatCannotBeMadeIsNoAbsence(t *testing.T) {
	for _, step := range []string{"Get", "GetQuorum", "GetQuorumEverywhere"} {
		t.Run(step, func(t *testing.T) {
			trio(t, func(w *world, a, _, c *simNode) {
				code := a.stranded("u")
				c.next(step, fate{refused: true})
				c.expect(code, "503")
				c.expect(code, "u")
			})
		})
	}
	trio(t, func(w *world, a, _, c *simNode) {
		c.misses(func() { a.create("link", "u") })
		c.isolate()
		c.expect("link", "503")
	})
}

func TestRule23TheFilterAloneNeverSkipsTheLastStep(t *testing.T) {
	for name, step := range map[string]fate{"the claim is read": {}, "the claim cannot be read": {refused: true}} {
		t.Run(name, func(t *testing.T) {
			trio(t, func(w *world, a, _, c *simNode) {
				// A block is claimed and used between two of c's syncs.
				block := w.nextBlock.Load()
				link := a.born(store.Link{Key: store.Key{Code: w.code(block * codes.BlockSize)}}, 1)
				_, err := a.claim(context.Background(), store.Claim{Block: block})
				w.must(err)
				a.misses(func() { w.must(a.store.Put(context.Background(), link)) })
				c.every("HasGenerator", step)
				if _, err := c.Peek(context.Background(), link.Key); (err != nil) != step.refused || errors.Is(err, store.ErrNotFound) {
					t.Error("reading the link:", err)
				}
			})
		})
	}
}

func TestRule23WithARegionLostOnlyItsOwnLinksAreInDoubt(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		ctx := context.Background()
		a.isolate()
		lost := a.generate("u")
		a.crash()
		c.expect(lost, "503")
		if err := c.tryEdit(lost, "new"); err == nil || errors.Is(err, store.ErrNotFound) {
			t.Error("editing a link that is out of reach:", err)
		}
		for _, free := range []string{"free", w.code(1 << 40)} {
			// The same as a false positive.
			w.must(c.journal(ctx, journal.Entry{Type: journal.Code, Text: free}))
			c.expect(free, "404")
			if _, err := c.Read(ctx, store.Key{Code: free}); !errors.Is(err, store.ErrNotFound) {
				t.Errorf("reading %s: %v", free, err)
			}
			c.create(free, "u")
		}
	})
}

func TestRule23TheAPIClimbsTooAndRewritesNoRow(t *testing.T) {
	ctx := context.Background()
	for name, ask := range map[string]func(n *simNode, key store.Key) error{
		"edit": func(n *simNode, key store.Key) error { return n.tryEdit(key.Code, "u") },
		"read": func(n *simNode, key store.Key) error { _, err := n.Read(ctx, key); return err },
		"peek": func(n *simNode, key store.Key) error { _, err := n.Peek(ctx, key); return err },
		"create": func(n *simNode, key store.Key) error {
			err := n.tryCreate(key.Code, "other")
			if _, taken := errors.AsType[*TakenError](err); taken {
				return nil
			}
			return errors.Join(errRefused, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			trio(t, func(w *world, a, _, c *simNode) {
				code := a.stranded("u")
				if calls := c.callsDuring(func() { w.must(ask(c, store.Key{Code: code})) }); calls["Put"]+calls["Insert"] > 0 {
					t.Errorf("the row was written again: %v", calls)
				}
				// The read's repair has put it on a quorum.
				a.isolate()
				c.expect(code, "u")
			})
		})
	}
}

func TestRule23AnAPIReadShowsAnEditThatItsRegionLacks(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		c.staleLink(a)
		if link, err := c.Read(context.Background(), store.Key{Code: "link"}); link.LongURL != "new" {
			t.Errorf("got %q (%v)", link.LongURL, err)
		}
	})
}
