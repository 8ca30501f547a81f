package storetest

import (
	"bytes"
	"fmt"
	"sync"

	"hopring/store"
)

func (t suite) documents() {
	s := t.s.(store.Documents)
	swap := func(prev, next store.Document) store.Outcome {
		return settle(t, func() (store.Outcome, error) { return s.SwapDocument(t.ctx, prev, next) })
	}
	get := func(of store.Document) store.Document {
		doc, err := s.GetDocument(t.ctx, of.Kind, of.Name)
		t.ok(err)
		return doc
	}
	scan := func(kind string) map[string]store.Document {
		found := map[string]store.Document{}
		t.ok(s.ScanDocuments(t.ctx, kind, func(doc store.Document) error {
			found[doc.Kind+" "+doc.Name] = doc
			return nil
		}))
		return found
	}

	first := store.Document{Kind: "note", Name: "茶", Version: 1, Nonce: nonce(), Data: bytes.Repeat([]byte{0, 0xff}, 64<<10)}
	second := store.Document{Kind: "note", Name: "茶", Version: 2, Nonce: nonce()}
	t.equal("a change of no row", swap(first, second), store.Outcome{})
	t.equal("a new row", swap(store.Document{}, first).Nonce, first.Nonce)
	t.equal("the largest document", get(first), first)
	t.equal("a rival new row", swap(store.Document{}, second), store.Outcome{Nonce: first.Nonce, Version: 1})
	t.equal("another nonce", swap(store.Document{Version: 1, Nonce: nonce()}, second), store.Outcome{Nonce: first.Nonce, Version: 1})

	rivals, outcomes := make([]store.Document, 6), make([]store.Outcome, 6)
	var racing sync.WaitGroup
	for i := range rivals {
		rivals[i], second.Nonce = second, nonce()
		racing.Go(func() { outcomes[i] = swap(first, rivals[i]) })
	}
	racing.Wait()
	winner := get(first)
	t.equal("the winner's version and data", []any{winner.Version, len(winner.Data)}, []any{int64(2), 0})
	for _, outcome := range outcomes {
		t.equal("the winner, as each rival saw it", outcome.Nonce, winner.Nonce)
	}

	// One kind's name starts with the other's. A restore brings a version other than 1.
	notes := map[string]store.Document{}
	for i := range 40 {
		doc := store.Document{Kind: "notes", Name: fmt.Sprint(i), Version: 7, Nonce: nonce(), Data: []byte{byte(i)}}
		swap(store.Document{}, doc)
		notes["notes "+doc.Name] = doc
	}
	t.equal("one kind", scan("note"), map[string]store.Document{"note 茶": winner})
	t.equal("another", scan("notes"), notes)
	t.equal("all kinds", len(scan("")), len(notes)+1)

	for range 2 {
		t.ok(s.DeleteDocument(t.ctx, first.Kind, first.Name))
	}
	_, err := s.GetDocument(t.ctx, first.Kind, first.Name)
	t.equal("a deleted document", err, store.ErrNotFound)
	t.equal("what is left", scan(""), notes)
}
