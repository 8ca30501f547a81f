// Package storetest is the conformance suite that every store passes.
package storetest

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"hopring/internal/feature"

	"hopring/internal/retry"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"hopring/store"
)

// Run checks a store that has never been written to. The subtests share it, each keeping to its
// own codes, owners and tags, and the caller closes it.
func Run(t *testing.T, s store.Store) {
	for _, test := range []struct {
		name string
		run  func(suite)
	}{
		{"Identity", suite.identity},
		{"RoundTrip", suite.roundTrip},
		{"EveryField", suite.everyField},
		{"Insert", suite.insert},
		{"Update", suite.update},
		{"LateDuplicate", suite.lateDuplicate},
		{"Races", suite.races},
		{"Expiry", suite.expiry},
		{"ScanLinks", suite.scanLinks},
		{"LinksAfter", suite.linksAfter},
		{"ListPages", suite.listPages},
		{"ListWhileWriting", suite.listWhileWriting},
		{"ListCursors", suite.listCursors},
		{"Model", suite.model},
		{"Journal", suite.journal},
		{"Checkpoint", suite.checkpoint},
		{"Blocks", suite.blocks},
		{"APIKeys", suite.apiKeys},
		{"Clicks", suite.clicks},
		{"Features", suite.features},
		{"Documents", suite.documents},
		{"Archive", suite.archive},
		{"Search", suite.search},
		{"SearchTags", suite.searchTags},
		{"Cancelled", suite.cancelled},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
			defer cancel()
			test.run(suite{t, s, ctx})
		})
	}
}

type suite struct {
	*testing.T
	s   store.Store
	ctx context.Context
}

func (t suite) ok(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t suite) equal(what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateErrors()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// settle repeats a conditional write while its outcome is unknown, as a node does.
func settle[T any](t suite, write func() (T, error)) (result T) {
	t.Helper()
	backoff := retry.Backoff{First: 10 * time.Millisecond, Max: 200 * time.Millisecond, Jitter: 1, Limit: 20}
	if err := backoff.Do(t.ctx, func() (err error) { result, err = write(); return err }); err != nil {
		t.Errorf("a conditional write never settled: %v", err)
	}
	return result
}

func nonce() store.Nonce { return store.Nonce(rand.Uint64() | 1) }

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// newLink returns a link that belongs to the subtest.
func (t suite) newLink(code string) store.Link {
	created := now()
	return store.Link{
		Key: store.Key{Code: code}, Owner: t.Name(), LongURL: "https://example.com/" + code,
		CreatedAt: created, UpdatedAt: created, RedirectStatus: 302, Version: 1, CreateNonce: nonce(),
	}
}

func edited(l store.Link, change func(*store.Link)) store.Link {
	l.Version++
	l.EditNonce, l.UpdatedAt = nonce(), now()
	change(&l)
	return l
}

func deleted(l *store.Link) { l.Deleted, l.LongURL = true, "" }

func (t suite) tryInsert(l store.Link) store.Outcome {
	return settle(t, func() (store.Outcome, error) { return t.s.Insert(t.ctx, l) })
}

func (t suite) tryUpdate(prev, next store.Link) store.Outcome {
	return settle(t, func() (store.Outcome, error) { return t.s.Update(t.ctx, prev, next) })
}

func (t suite) edit(prev store.Link, change func(*store.Link)) store.Link {
	t.Helper()
	next := edited(prev, change)
	outcome := t.tryUpdate(prev, next)
	t.equal("the edit's nonce and version", []any{outcome.Nonce, outcome.Version}, []any{next.EditNonce, next.Version})
	return next
}

// holds checks the row through both ways of reading it.
func (t suite) holds(want store.Link) {
	t.Helper()
	for _, get := range []func(context.Context, store.Key) (store.Link, error){t.s.Get, t.s.GetQuorum} {
		got, err := get(t.ctx, want.Key)
		t.ok(err)
		t.equal("link "+want.Code, got, want)
		t.equal("time zone", got.CreatedAt.Location().String(), "UTC")
	}
}

func (t suite) features() {
	s := t.s.(store.Features)
	// The final one is known, so that the store still opens.
	final, plain := store.Feature{Name: feature.Known[0].Name, Final: true}, store.Feature{Name: "a-later-one"}
	for _, f := range []store.Feature{{Name: final.Name}, final, plain, plain, {Name: final.Name}} {
		t.ok(s.UseFeature(t.ctx, f))
	}
	inUse, err := s.FeaturesInUse(t.ctx)
	t.ok(err)
	t.equal("features in use", inUse, []store.Feature{plain, final})
}

func (t suite) cancelled() {
	ctx, cancel := context.WithCancel(t.ctx)
	cancel()
	_, err := t.s.Get(ctx, store.Key{Code: "cancelled"})
	t.equal("Get", err, context.Canceled)
	t.equal("Put", t.s.Put(ctx, t.newLink("cancelled")), context.Canceled)
}
