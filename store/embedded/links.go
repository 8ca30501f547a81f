package embedded

import (
	"context"
	"errors"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"

	"hopring/internal/author"
	"hopring/internal/choices"
	"hopring/store"
)

var linksBucket = bucket{name: "links"}

// storedLink is a link and the fields of its row that this release does not know.
type storedLink struct {
	store.Link
	unknown []byte
	// entry is its number in the search index, or 0.
	entry uint64
}

func linkFields(l *store.Link) []any {
	return []any{
		&l.LongURL, &l.Owner, &l.CreatedAt, &l.UpdatedAt, &l.ExpiresAt, &l.Version, &l.CreateNonce,
		&l.EditNonce, &l.RedirectStatus, &l.Disabled, &l.Deleted, &l.Alias, &l.Title, &l.Tags,
		&l.ForwardQuery, &l.Requires, &l.ImportedClicks, &l.Choices, &l.StartsAt, &l.MaxClicks, &l.SpentClicks,
		&l.FallbackURL, &l.PasswordHash, &l.ForwardPath, &l.UpdatedBy, &l.Locked,
	}
}

func parseLink(r row) (l storedLink, err error) {
	if l.Key, err = parseLinkKey(r.key); err == nil {
		l.unknown, err = decode(r.value, linkFields(&l.Link)...)
		l.entry, l.unknown = cutEntryNumber(l.unknown)
		author.Unpack(&l.Link)
	}
	return l, err
}

func getLink(tx *bolt.Tx, key []byte) (storedLink, error) {
	value, err := linksBucket.get(tx, key)
	if err != nil {
		return storedLink{}, err
	}
	return parseLink(row{key, value})
}

func putRow(tx *bolt.Tx, key []byte, l storedLink) error {
	author.Pack(&l.Link)
	return linksBucket.put(tx, key, appendEntryNumber(append(encode(linkFields(&l.Link)...), l.unknown...), l.entry))
}

// putLink writes next and moves its index entries. For a new link, prev is zero.
func putLink(tx *bolt.Tx, prev storedLink, next store.Link) error {
	if next.Deleted {
		choices.Erase(&next)
	}
	key := appendLinkKey(nil, next.Key)
	entry, err := putEntry(tx, prev.entry, key, next)
	if err != nil {
		return err
	}
	if err := putRow(tx, key, storedLink{next, prev.unknown, entry}); err != nil {
		return err
	}
	var stale []indexEntry
	if prev.Code != "" {
		stale = indexEntries(prev.Link)
	}
	for _, e := range indexEntries(next) {
		if i := slices.Index(stale, e); i >= 0 {
			stale = slices.Delete(stale, i, i+1)
		} else if err := e.bucket.put(tx, []byte(e.key), nil); err != nil {
			return err
		}
	}
	for _, e := range stale {
		if err := e.bucket.delete(tx, []byte(e.key)); err != nil {
			return err
		}
	}
	return nil
}

// accept checks a link and detaches it from the caller's slices, as a write may outlive its call.
func accept(l store.Link) (store.Link, error) {
	longest := 0
	for _, tag := range l.Tags {
		longest = max(longest, len(tag))
	}
	if l.Code == "" || len(l.Namespace)+len(l.Code)+len(l.Owner)+longest > bolt.MaxKeySize/2 {
		return l, fmt.Errorf("%w: the code is empty, or it, the owner or a tag is too long", store.ErrRejected)
	}
	l.Tags, l.Requires = slices.Clone(l.Tags), slices.Clone(l.Requires)
	var err error
	l.Choices, err = choices.Decode([]byte(choices.Encode(l.Choices)))
	return l, err
}

// Get implements store.Links.
func (s *Store) Get(ctx context.Context, key store.Key) (store.Link, error) {
	return view(ctx, s, func(tx *bolt.Tx) (store.Link, error) {
		l, err := getLink(tx, appendLinkKey(nil, key))
		return l.Link, err
	})
}

// GetQuorum implements store.Links. With one copy it is Get.
func (s *Store) GetQuorum(ctx context.Context, key store.Key) (store.Link, error) {
	return s.Get(ctx, key)
}

// Put implements store.Links. Looking costs nothing here, so it never replaces a row.
func (s *Store) Put(ctx context.Context, link store.Link) error {
	outcome, err := s.Insert(ctx, link)
	if err == nil && outcome.Nonce != link.CreateNonce {
		return fmt.Errorf("%w: another link has the code %q", store.ErrRejected, link.Code)
	}
	return err
}

// Insert implements store.Links.
func (s *Store) Insert(ctx context.Context, link store.Link) (store.Outcome, error) {
	link, err := accept(link)
	if err != nil {
		return store.Outcome{}, err
	}
	return commit(ctx, s, func(tx *bolt.Tx) (store.Outcome, error) {
		held, err := getLink(tx, appendLinkKey(nil, link.Key))
		if !errors.Is(err, store.ErrNotFound) {
			return store.Outcome{Nonce: held.CreateNonce, Version: held.Version}, err
		}
		return store.Outcome{Applied: true, Nonce: link.CreateNonce, Version: link.Version}, putLink(tx, held, link)
	})
}

// Update implements store.Links.
func (s *Store) Update(ctx context.Context, prev, next store.Link) (store.Outcome, error) {
	next.Key = prev.Key
	next, err := accept(next)
	if err != nil {
		return store.Outcome{}, err
	}
	return commit(ctx, s, func(tx *bolt.Tx) (store.Outcome, error) {
		held, err := getLink(tx, appendLinkKey(nil, prev.Key))
		if errors.Is(err, store.ErrNotFound) {
			return store.Outcome{}, nil
		}
		if err != nil || held.Version != prev.Version || held.EditNonce != prev.EditNonce {
			return store.Outcome{Nonce: held.EditNonce, Version: held.Version}, err
		}
		return store.Outcome{Applied: true, Nonce: next.EditNonce, Version: next.Version}, putLink(tx, held, next)
	})
}

// ScanLinks implements store.Links.
func (s *Store) ScanLinks(ctx context.Context, visit func(store.Link) error) error {
	return scan(ctx, s, linksBucket, parseLink, func(l storedLink) error { return visit(l.Link) })
}
