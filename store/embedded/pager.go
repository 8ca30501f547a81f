package embedded

import (
	"context"

	bolt "go.etcd.io/bbolt"

	"hopring/store"
)

// LinksAfter implements role.LinkPager.
func (s inner) LinksAfter(ctx context.Context, after store.Key) ([]store.Link, error) {
	const step = 256
	return view(ctx, s.Store, func(tx *bolt.Tx) (links []store.Link, _ error) {
		for r, err := range linksBucket.from(tx, append(appendLinkKey(nil, after), 0)) {
			if err != nil || len(links) == step {
				return links, err
			}
			l, err := parseLink(r)
			if err != nil {
				return nil, err
			}
			links = append(links, l.Link)
		}
		return links, nil
	})
}
