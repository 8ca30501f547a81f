package cassandra

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gocql/gocql"

	"hopring/internal/region"
	"hopring/store"
)

const (
	// itemPage keeps a page of the largest items to 16 MiB.
	itemPage    = 64
	selectItems = `SELECT name, key, data, kept_until FROM archive`
	insertItem  = `INSERT INTO archive (name, key, data, kept_until) VALUES (?, ?, ?, ?)`
)

var errEnough = errors.New("enough rows")

func decodeItem(iter *gocql.Iter) (i store.Item, ok bool) {
	ok = iter.Scan(&i.Group, &i.Key, &i.Data, &i.Until)
	return i, ok
}

func itemStatement(condition string, i store.Item) statement {
	ttl := 0
	if now := time.Now(); !i.Until.IsZero() && i.Until.Unix() <= lastExpiry && now.Unix() <= lastExpiry {
		ttl = int(max(i.Until.Sub(now), 0)/time.Second) + 1
	}
	// Empty data is not null, which could come back after gc_grace_seconds.
	return cql(insertItem+condition+` USING TTL ?`, i.Group, i.Key, append([]byte{}, i.Data...), i.Until.UnixMilli(), ttl)
}

// PutItem implements store.Archive.
func (s *Store) PutItem(ctx context.Context, item store.Item) error {
	level := gocql.Quorum
	if region.ReachOf(ctx) == region.Local {
		level = s.indexW
	}
	return s.writeAt(ctx, level, s.nextItemStamp(), itemStatement("", item))
}

// nextItemStamp only grows, so that a process's later item wins even if its clock is set back.
func (s *Store) nextItemStamp() time.Time {
	for {
		last := s.itemStamp.Load()
		if next := max(time.Now().UnixMicro(), last+1); s.itemStamp.CompareAndSwap(last, next) {
			return time.UnixMicro(next)
		}
	}
}

// AddItem implements store.Archive.
func (s *Store) AddItem(ctx context.Context, item store.Item) (store.Item, error) {
	applied, found, err := s.cas(ctx, itemStatement(` IF NOT EXISTS`, item))
	if err == nil && !applied {
		item.Data, item.Until = column[[]byte](found, "data"), column[time.Time](found, "kept_until")
	}
	return item, err
}

// Items implements store.Archive.
func (s *Store) Items(ctx context.Context, group, before string, limit int) (items []store.Item, _ error) {
	query := cql(selectItems+` WHERE name = ?`, group)
	if before != "" {
		query = cql(query.cql+` AND key < ?`, group, before)
	}
	err := scanPages(ctx, s, gocql.Quorum, query, min(max(limit, 1), itemPage), decodeItem, unexpired(func(item store.Item) error {
		if items = append(items, item); len(items) >= limit {
			return errEnough
		}
		return nil
	}))
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	return items, nil
}

// unexpired hides what a TTL has yet to remove, as it counts whole seconds and cannot reach past 2038.
func unexpired(visit func(store.Item) error) func(store.Item) error {
	return func(item store.Item) error {
		if item.Expired(time.Now()) {
			return nil
		}
		return visit(item)
	}
}

// DeleteItems implements store.Archive. The tombstone takes the newest item's own stamp, so that no
// clock can keep an item, and an empty group gets none.
func (s *Store) DeleteItems(ctx context.Context, group string) error {
	newest, err := readOne(ctx, s, gocql.Quorum, cql(`SELECT MAX(WRITETIME(data)) FROM archive WHERE name = ?`, group), single[int64])
	if err != nil || newest == 0 {
		return err
	}
	return s.writeAt(ctx, gocql.Quorum, time.UnixMicro(newest), cql(`DELETE FROM archive WHERE name = ?`, group))
}

// ScanItems implements store.Archive.
func (s *Store) ScanItems(ctx context.Context, visit func(store.Item) error) error {
	return scanPages(ctx, s, gocql.Quorum, cql(selectItems), itemPage, decodeItem, unexpired(visit))
}

// itemsTogether share a statement.
const itemsTogether = 50

// ItemsAt returns the item with a key in each group that has one, in no set order.
func (s inner) ItemsAt(ctx context.Context, groups []string, key string) (items []store.Item, _ error) {
	for some := range slices.Chunk(groups, itemsTogether) {
		query := cql(selectItems+` WHERE name IN ? AND key = ?`, some, key)
		if err := scanPages(ctx, s.Store, gocql.Quorum, query, unpaged, decodeItem, unexpired(func(item store.Item) error {
			items = append(items, item)
			return nil
		})); err != nil {
			return nil, err
		}
	}
	return items, nil
}
