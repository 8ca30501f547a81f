package core

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core/filter"
	"hopring/edge/internal/core/journal"
	"hopring/store"
	"hopring/store/embedded"
)

// running starts a node on the embedded store and the real clock.
func running(t testing.TB, s store.Store) *Core {
	c, err := New(Config{Store: s, CacheSize: 1 << 20, InRing: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	if err := c.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c
}

func openEmbedded(t testing.TB) store.Store {
	s, err := embedded.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

type cannedPeer []byte

func (p cannedPeer) Call(_ peer.Kind, _, reply []byte, _ time.Duration) ([]byte, error) {
	return append(reply, p...), nil
}

// FuzzPeerPayloads gives the same bytes to everything that reads what a peer sends.
func FuzzPeerPayloads(f *testing.F) {
	c := running(f, openEmbedded(f))
	target := appendTarget(nil, store.Link{LongURL: "https://example.com/", Version: 1}, time.Now())
	f.Add([]byte("\x01link"))
	f.Add(append(append(c.appendStamp(nil), verdictFound), target...))
	f.Add(appendField(appendField(append(c.appendStamp(nil), 1), []byte("link")), target))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := c.Import(data); err == nil && len(data) <= stampSize {
			t.Error("imported a batch without a stamp")
		}
		if reply, ok := c.tryPeerLookup(data, nil); ok && len(reply) < stampSize+1+targetHeader {
			t.Errorf("a short reply: %q", reply)
		}
		if target, err := c.ask(cannedPeer(data), 0, []byte("link"), nil); err == nil {
			if target.State(time.Now()) > Unsupported || !bytes.HasSuffix(data, target.URL()) {
				t.Errorf("%q became %q", data, target)
			}
		}
		if _, malformed := journal.Decode(data); malformed != nil {
			if _, err := c.servePeerAppend(context.Background(), data, nil); err == nil {
				t.Error("journalled a malformed entry")
			}
		}
	})
}

func TestADamagedCheckpointIsRefused(t *testing.T) {
	saved := checkpoint{journal.Cursor{Next: 7, Nonce: 99}, filter.New(4), false}
	saved.filter.Add([]byte("link"))
	data := saved.encode()
	if got, err := decodeCheckpoint(data); err != nil || got.cursor != saved.cursor || !got.filter.Has([]byte("link")) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for i := range data {
		flipped := bytes.Clone(data)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, data[:i]} {
			if _, err := decodeCheckpoint(damaged); err == nil {
				t.Errorf("damage at byte %d went unnoticed", i)
			}
		}
	}
}

func TestAHandOverGoesHottestFirstInBoundedBatches(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		var want []string
		for i := range 100 {
			code := a.generate(fmt.Sprint("url", i))
			a.expect(code, fmt.Sprint("url", i))
			want = append([]string{code}, want...)
		}
		export := a.Hottest(func(uint64) bool { return true })
		for batch, links := export.Next(nil, 200); links > 0; batch, links = export.Next(nil, 200) {
			if kept, err := b.Import(batch); kept != links || err != nil || len(batch) > 200 {
				t.Fatalf("kept %d of %d links in %d bytes: %v", kept, links, len(batch), err)
			}
		}
		var got []string
		b.own.Walk(0, func(key, _ []byte, _ bool) { got = append(got, string(key)) })
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if evicted := a.Evict(func(uint64) bool { return true }); evicted != 100 || a.Stats().CachedLinks != 0 {
			t.Errorf("evicted %d", evicted)
		}
	})
}

// The first release wrote this file, with 16 items in a filter that began with room for 4.
func TestAReleasedCheckpointStillLoads(t *testing.T) {
	data, err := os.ReadFile("testdata/checkpoint1")
	if err != nil {
		t.Fatal(err)
	}
	got, err := decodeCheckpoint(data)
	if err != nil || got.cursor != (journal.Cursor{Next: 7, Nonce: 99}) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for i := range uint64(8) {
		if !got.filter.Has(blockItem(i)) || !got.filter.Has(fmt.Append(nil, "code-", i)) {
			t.Errorf("block or code %d is lost", i)
		}
	}
	if got.filter.Has([]byte("absent")) {
		t.Error("the filter passes everything")
	}
}
