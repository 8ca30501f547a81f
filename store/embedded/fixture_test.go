package embedded

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hopring/store"
)

var writeFixture = flag.Bool("write-fixture", false, "write testdata for the current format; never replace that of a released one")

// The fixture has a row in every bucket, and every field set.
var fixture = struct {
	link     store.Link
	identity store.Identity
	claim    store.Claim
	journal  store.JournalRow
	key      store.APIKey
	chunk    store.ClickChunk
	blob     []byte
}{
	store.Link{
		Key: store.Key{Code: "docs/茶"}, Owner: "owner", LongURL: "https://example.com/%E8%8C%B6",
		CreatedAt: time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC), UpdatedAt: time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC),
		ExpiresAt: time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC), Disabled: true, Alias: true, RedirectStatus: 308, Title: "Title",
		Tags: []string{"a", "b"}, ForwardQuery: true, Requires: []string{"feature"}, ImportedClicks: 7,
		Version: 3, CreateNonce: 1 << 63, EditNonce: 99,
	},
	store.Identity{ID: "identity", Secret: [32]byte{1, 2, 31: 3}},
	store.Claim{Block: 1 << 31, Named: true, Nonce: 17},
	store.JournalRow{Seq: 1025, Nonce: 18, Data: []byte("entries")},
	store.APIKey{ID: "id", Name: "name", Role: "user", Owner: "owner", Hash: []byte("hash"), CreatedAt: time.Unix(1e9, 0), Revoked: true},
	store.ClickChunk{Last: []byte{0xff}, Data: []byte("cells")},
	[]byte("opaque"),
}

const fixtureLinks = 50

func fixtureDeleted() store.Link {
	l := testLink(fixtureLinks)
	l.Namespace, l.LongURL, l.Deleted = "go.example", "", true
	return l
}

func saveFixture(t *testing.T) {
	dir, ctx, f := closedStore(t, fixtureLinks), t.Context(), fixture
	s := open(t, dir)
	only := func(_ any, err error) error { return err }
	check(t, errors.Join(
		s.Put(ctx, f.link), s.Put(ctx, fixtureDeleted()), only(s.Identity(ctx, f.identity)), only(s.ClaimBlock(ctx, f.claim)),
		only(s.Append(ctx, f.journal)), s.SaveCheckpoint(ctx, f.blob), s.PutAPIKey(ctx, f.key),
		s.PutClickChunks(ctx, "run", []store.ClickChunk{f.chunk}), only(s.SwapClickIndex(ctx, 0, f.blob)), s.Close()))
	whole, err := os.ReadFile(filepath.Join(dir, fileName))
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	check(t, errors.Join(err, only(w.Write(whole)), w.Close(), os.MkdirAll("testdata", 0o755)))
	check(t, os.WriteFile(fmt.Sprintf("testdata/format%d.db.gz", format), packed.Bytes(), 0o644))
}

func TestFormat1StillOpensWhole(t *testing.T) {
	if *writeFixture {
		saveFixture(t)
	}
	packed, err := os.ReadFile("testdata/format1.db.gz")
	check(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	whole, err := io.ReadAll(r)
	dir, ctx, f := t.TempDir(), t.Context(), fixture
	check(t, errors.Join(err, os.WriteFile(filepath.Join(dir, fileName), whole, 0o600)))
	s := open(t, dir)

	// is takes a call's results, the last of which is its error.
	is := func(want ...any) func(...any) {
		return func(got ...any) {
			t.Helper()
			if diff := cmp.Diff(append(want, nil), got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		}
	}
	wantLinks(t, s, 0, fixtureLinks)
	is(f.link)(s.Get(ctx, f.link.Key))
	is(fixtureDeleted())(s.Get(ctx, fixtureDeleted().Key))
	for _, q := range []store.ListQuery{{Owner: "owner"}, {Tag: "b"}, {Owner: "owner", Tag: "a"}, {Prefix: "docs"}, {Owner: "owner", Prefix: "d"}} {
		is([]store.Link{f.link}, "")(s.List(ctx, q))
	}
	all, _, err := s.List(ctx, store.ListQuery{})
	is(fixtureLinks+1)(len(all), err)
	is(f.identity)(s.Identity(ctx, store.Identity{ID: "another"}))
	is(f.claim)(s.ClaimBlock(ctx, store.Claim{Block: f.claim.Block}))
	is([]store.JournalRow{f.journal})(s.ReadJournal(ctx, store.JournalPageRows, 10))
	is(f.blob)(s.LoadCheckpoint(ctx))
	is(f.key)(s.GetAPIKey(ctx, f.key.ID))
	is([]store.ClickChunk{f.chunk})(s.ClickChunks(ctx, "run", nil, 10))
	is(int64(1), f.blob)(s.ClickIndex(ctx))
}
