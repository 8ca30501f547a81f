package cassandra

import (
	"context"
	"slices"
	"strings"
	"sync"

	"hopring/internal/fair"
)

// readsAhead is how many statements a pass over a whole list has under way, at each depth of its trie.
const readsAhead = 8

// A traversal reads one list from end to end. Unlike a walk it takes whole nodes, and several at once.
type traversal struct {
	*Store
	list  string
	reads sync.WaitGroup
	visit func(key string) error
}

// eachKey visits a list's keys in order, each once.
func (s *Store) eachKey(ctx context.Context, list string, visit func(string) error) error {
	t := &traversal{Store: s, list: list, visit: visit}
	ctx, cancel := context.WithCancel(ctx)
	err := t.descend(ctx, "", t.fetch(ctx, ""), nil)
	cancel()
	t.reads.Wait()
	return err
}

// fetch starts to read a node, and returns a function that waits for its rows.
func (t *traversal) fetch(ctx context.Context, path string) func() ([]string, error) {
	var rows []string
	done := make(chan error, 1)
	t.reads.Go(func() {
		leave, err := fair.Step(ctx)
		if err == nil {
			err = scanPages(ctx, t.Store, t.listLevel(), cql(`SELECT key`+whereNode, t.list, path), 2*nodeRows, single[string], func(row string) error {
				rows = append(rows, row)
				return nil
			})
			leave()
		}
		done <- err
	})
	return func() ([]string, error) {
		err := <-done
		return rows, err
	}
}

// descend visits the keys of a node and those below it, among the ones with its path that lie above.
func (t *traversal) descend(ctx context.Context, path string, fetched func() ([]string, error), above []string) error {
	rows, err := fetched()
	if err != nil {
		return err
	}
	var children []string
	keys := slices.DeleteFunc(rows, func(row string) bool {
		if len(row) == len(path)+1 {
			children = append(children, row)
		}
		return len(row) == len(path)+1
	})
	if len(above) > 0 {
		keys = append(keys, above...)
		slices.Sort(keys)
		keys = slices.Compact(keys)
	}
	var ahead []func() ([]string, error)
	for i, child := range children {
		for len(ahead) < min(readsAhead, len(children)-i) {
			ahead = append(ahead, t.fetch(ctx, children[i+len(ahead)]))
		}
		start, _ := slices.BinarySearch(keys, child)
		end := start
		for end < len(keys) && strings.HasPrefix(keys[end], child) {
			end++
		}
		if err := t.visitAll(keys[:start]); err != nil {
			return err
		}
		if err := t.descend(ctx, child, ahead[0], keys[start:end]); err != nil {
			return err
		}
		keys, ahead = keys[end:], slices.Delete(ahead, 0, 1)
	}
	return t.visitAll(keys)
}

func (t *traversal) visitAll(keys []string) error {
	for _, key := range keys {
		if err := t.visit(key); err != nil {
			return err
		}
	}
	return nil
}
