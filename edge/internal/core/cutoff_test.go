package core

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"hopring/edge/internal/core/codes"
	"hopring/edge/internal/core/domains"
	"hopring/store"
)

func (n *simNode) expectFile(file domains.File, want string) {
	n.w.t.Helper()
	if data, err := n.File(file); string(data) != want || errors.Is(err, store.ErrNotFound) {
		n.w.t.Errorf("%s has the file as %q (%v), want %q", n.name, data, err, want)
	}
}

func (n *simNode) putFile(data string) domains.File {
	file, err := n.PutFile(context.Background(), []byte(data))
	n.w.must(err)
	return file
}

func TestRule24AFileIsReadLocallyFirst(t *testing.T) {
	trio(t, func(w *world, a, b, c *simNode) {
		var missed domains.File
		held := a.putFile("held")
		c.misses(func() {
			missed = a.putFile("missed")
			c.expectFile(held, "held")
			c.expectFile(missed, "")
		})
		c.expectFile(missed, "missed")
		w.atOnce("reading a file", func() { b.expectFile(held, "held") })
	})
}

func TestRule24WideReadsHaveAGateOfTheirOwn(t *testing.T) {
	trio(t, func(w *world, a, _, _ *simNode) {
		code := a.generate("u")
		a.every("GetQuorum", fate{after: 1900 * time.Millisecond})
		w.meanwhile(func() { together(2*maxWideReads, func(i int) { a.visit(w.code(codes.BlockSize + uint64(i))) }) })
		time.Sleep(200 * time.Millisecond)
		w.atOnce("a local read", func() { a.expect(code, "u") })
		if time.Sleep(5 * time.Second); a.Stats().ShedReads != maxWideReads {
			t.Errorf("%d reads were shed", a.Stats().ShedReads)
		}
		if usual := time.Duration(a.room.usual); usual > 10*time.Millisecond {
			t.Errorf("a local read is thought to take %s", usual)
		}
	})
}

func TestRule24WideWritesHaveTurnsOfTheirOwn(t *testing.T) {
	trio(t, func(w *world, a, _, _ *simNode) {
		a.every("Insert", fate{after: 2 * time.Second})
		w.meanwhile(func() { together(2*maxTurns, func(i int) { _ = a.tryCreate(fmt.Sprint("link-", i), "u") }) })
		w.atOnce("a generated create", func() { a.mustGenerate("u") })
		time.Sleep(20 * time.Second)
	})
}

func TestRule24ARegionThatIsCutOffAsksNothingOfOthers(t *testing.T) {
	trio(t, func(w *world, a, _, _ *simNode) {
		ctx := context.Background()
		a.create("link", "u")
		a.isolate()
		a.expectCalls(map[string]int{"Get": 1}, func() {
			a.expect("unknown", "503")
			_, read := a.Read(ctx, store.Key{Code: "link"})
			for i, err := range []error{read, a.tryCreate("other", "u"), a.tryEdit("link", "new"), a.addDomain("go.example")} {
				if !errors.Is(err, ErrCutOff) {
					t.Errorf("request %d: %v", i, err)
				}
			}
		})
		// Its stock of blocks runs low.
		a.expectCalls(map[string]int{}, func() {
			for range 10 * codes.BlockSize {
				_, err := a.pool.Take(ctx)
				w.must(err)
			}
			time.Sleep(10 * time.Second)
		})
		low := a.Stats().ReadyBlocks
		w.wan.mend()
		if time.Sleep(10 * time.Second); a.Stats().ReadyBlocks <= low {
			t.Error("no blocks were claimed after the cut")
		}
	})
}

func TestRule24ANodeStartsInARegionThatIsCutOff(t *testing.T) {
	for _, cache := range []string{"clean exit", "crash", "none"} {
		t.Run(cache, func(t *testing.T) {
			trio(t, func(w *world, a, _, c *simNode) {
				w.must(a.addDomain("go.example"))
				file, generated := a.putFile("file"), a.generate("generated")
				a.editedLink()
				c.cache("cached", "old")
				saved := c.save()
				if cache != "clean exit" {
					a.edit("cached", "new")
				}
				c.crash()
				c.isolate()
				a.edit("link", "newer")
				w.must(a.addDomain("later.example"))

				c = w.prepare("c1", 0)
				if cache != "none" {
					_, err := c.load(saved, cache == "clean exit")
					w.must(err)
				}
				if c.boot(); cache == "clean exit" {
					c.every("Get", fate{refused: true})
					c.expect("cached", "old")
					c.heal()
				} else {
					c.expect("cached", "new")
				}
				c.expect(generated, "generated")
				c.expect("link", "new")
				c.expect("unknown", "503")
				if c.expectFile(file, "file"); c.Domains().Get("go.example") == nil || c.Current() {
					t.Errorf("it has %d domains, and a lag of %s", c.Domains().Added(), c.Lag())
				}

				w.wan.mend()
				time.Sleep(10 * time.Second)
				c.expect("link", "newer")
				c.expect("unknown", "404")
				a.expect(c.generate("u"), "u")
				c.edit("link", "last")
				if c.cache("other", "u"); c.Domains().Get("later.example") == nil || c.save() == nil {
					t.Error("it has not become whole")
				}
			})
		})
	}
}

func TestRule24ASavedCacheOfAnotherStoreIsNotServedInACut(t *testing.T) {
	trio(t, func(w *world, _, _, c *simNode) {
		c.cache("link", "u")
		file := c.exit()
		w.data.Lock()
		w.data.identity.ID = "another"
		clear(w.wan.rows.versions)
		w.data.Unlock()
		c.isolate()
		w.resume("c1", file).boot().expect("link", "503")
	})
}

// Without its domain, a host would get the default domain's links.
func TestRule24AStartInACutKeepsTheSavedDomainsThatItsReplicasLack(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		w.must(a.addDomain("removed.example"))
		w.wan.stop(6, 7, 8)
		w.must(a.addDomain("go.example"))
		_, err := a.EditDomain(context.Background(), "removed.example", func(d *domains.Domain) error {
			d.State = domains.Removed
			return nil
		})
		w.must(err)
		time.Sleep(time.Second)
		file := c.exit()
		w.wan.mend()
		w.must(a.addDomain("later.example"))
		c.isolate()
		known := w.resume("c1", file).boot().Domains()
		if known.Get("go.example") == nil || known.Get("later.example") == nil || !known.IsRemoved([]byte("removed.example")) {
			t.Errorf("it has %d domains, and takes the removed one for %v", known.Added(), known.Get("removed.example"))
		}
	})
}

func TestRule24ACutThatEndsDuringASyncDoesNotCostTheCheckpoint(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		w.pad(20_000)
		time.Sleep(10 * time.Second)
		w.must(a.SaveCheckpoint(context.Background()))
		c.isolate()
		c = w.start("c2")
		c.next("LoadCheckpoint", fate{dropped: true})
		for len(c.pending("LoadCheckpoint")) > 0 {
			time.Sleep(time.Millisecond)
		}
		w.wan.mend()
		if time.Sleep(3 * time.Second); !c.Current() {
			t.Error("the node is replaying the whole journal")
		}
	})
}
