package cassandra

import (
	"context"
	"slices"
	"strings"

	"hopring/internal/fair"
)

// maxWalked bounds the nodes that one page enters. Swept nodes are empty, and there may be any number.
const maxWalked = 512

// A walk reads the keys of some lists that start with a prefix.
type walk struct {
	*Store
	prefix string
	// list is the one that is being read.
	list string
	// late and budget each end the walk early.
	late   func() bool
	budget int
	// horizon is set by a walk that ended early. It has seen every key before that.
	horizon string
}

// A placed entry comes with the node that holds it.
type placed struct {
	entry
	node string
}

func (p placed) compare(key string) int { return strings.Compare(p.key, key) }

// first returns, in order, the first n keys that are at least from, and short of any horizon.
func (w *walk) first(ctx context.Context, lists []string, from string, n int) (keys []placed, _ error) {
	for _, w.list = range lists {
		found, err := w.below(ctx, "", from, n)
		if err != nil {
			return nil, err
		}
		keys = merge(found, keys, n)
	}
	return slices.DeleteFunc(keys, func(p placed) bool { return w.beyond(p.key) }), nil
}

func (w *walk) beyond(key string) bool { return w.horizon != "" && key >= w.horizon }

func (w *walk) read(ctx context.Context, condition string, args ...any) ([]string, error) {
	leave, err := fair.Step(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	return readAll(ctx, w.Store, w.listLevel(), cql(`SELECT key`+whereNode+condition, args...), single[string])
}

// below is first for the node at path and those below it.
func (w *walk) below(ctx context.Context, path, from string, n int) (keys []placed, err error) {
	childLen := len(path) + 1
	// The child in which from lies sorts before it, and so needs a read of its own.
	if len(from) > childLen && strings.HasPrefix(from, path) {
		child, err := w.read(ctx, ` AND key = ?`, w.list, path, from[:childLen])
		if err == nil && len(child) > 0 {
			keys, err = w.below(ctx, child[0], from, n)
		}
		if err != nil {
			return nil, err
		}
	}
	for start := from; ; {
		rows, err := w.read(ctx, ` AND key >= ? LIMIT ?`, w.list, path, start, n+1)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			before, _ := slices.BinarySearchFunc(keys, row, placed.compare)
			if before == n || !strings.HasPrefix(row, w.prefix) || w.beyond(row) {
				return keys, nil
			}
			found := []placed{{entry{w.list, row}, path}}
			if len(row) == childLen {
				if found, err = w.enter(ctx, row, from, n-before); err != nil {
					return nil, err
				}
			}
			keys = merge(keys, found, n)
		}
		if len(rows) <= n {
			return keys, nil
		}
		start = rows[n] + "\x00"
	}
}

// enter is below for a child, unless the walk has gone far enough.
func (w *walk) enter(ctx context.Context, child, from string, n int) ([]placed, error) {
	if w.budget--; child > from && (w.budget < 0 || w.late()) {
		w.horizon = child
		return nil, nil
	}
	return w.below(ctx, child, from, n)
}

// merge returns the first n of both. A key that two nodes hold counts once.
func merge(keys, more []placed, n int) []placed {
	for _, p := range more {
		if at, twice := slices.BinarySearchFunc(keys, p.key, placed.compare); !twice {
			keys = slices.Insert(keys, at, p)
		}
	}
	return keys[:min(n, len(keys))]
}
