package embedded

import (
	"bytes"
	"context"
	"errors"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"

	"hopring/internal/linkkey"
	"hopring/store"
)

// ListKeys visits the flat key of each selected link once. The index is exact, so it reads no link.
func (s inner) ListKeys(ctx context.Context, sel linkkey.Selection, visit func(flat []byte) error) error {
	var page keyPage
	for _, shelf := range linkkey.ShelvesFor(sel.List) {
		var lists [][]byte
		for _, tag := range sel.ListTags() {
			lists = append(lists, appendText(appendText(nil, shelf), tag))
		}
		// No transaction is open during a visit.
		for from := lists[0]; from != nil; {
			var err error
			if from, err = view(ctx, s.Store, func(tx *bolt.Tx) ([]byte, error) { return page.read(tx, lists, from) }); err != nil {
				return err
			}
			start := 0
			for _, end := range page.ends {
				if err := visit(page.flat[start:end]); err != nil {
					return err
				}
				start = end
			}
		}
	}
	return nil
}

type keyPage struct {
	flat []byte
	ends []int
}

// read goes through a stretch of the first list, and keeps the links that the others have too. It
// returns where the next stretch begins, or nil.
func (p *keyPage) read(tx *bolt.Tx, lists [][]byte, from []byte) (next []byte, _ error) {
	p.flat, p.ends = p.flat[:0], p.ends[:0]
	var sought []byte
	work := 0
	for r, err := range recentBucket.from(tx, from) {
		position, ours := bytes.CutPrefix(r.key, lists[0])
		if !ours {
			break
		}
		if work++; work > pageWork {
			return bytes.Clone(r.key), nil
		}
		for _, list := range lists[1:] {
			if err == nil {
				sought = append(append(sought[:0], list...), position...)
				_, err = recentBucket.get(tx, sought)
			}
		}
		if err != nil {
			if errors.Is(err, store.ErrNotFound) {
				continue
			}
			return nil, err
		}
		link := position[8:] // after the time
		namespace, n := protowire.ConsumeBytes(link)
		p.flat = linkkey.AppendFlat(p.flat, namespace, link[n:])
		p.ends = append(p.ends, len(p.flat))
	}
	return nil, nil
}
