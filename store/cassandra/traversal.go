package cassandra

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/gocql/gocql"

	"hopring/internal/fair"
)

// A statement costs as much as thousands of rows, so a traversal asks for nodesTogether at once. It
// has up to readsAhead such statements under way at each depth.
const nodesTogether, readsAhead = 16, 4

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
	err := t.descend(ctx, "", t.fetch(ctx, []string{""}), nil)
	cancel()
	t.reads.Wait()
	return err
}

// A fetched function waits for the rows of one node, and is called once for each.
type fetched func(path string) ([]string, error)

// fetch starts to read some nodes.
func (t *traversal) fetch(ctx context.Context, paths []string) fetched {
	nodes := map[string][]string{}
	read := sync.OnceValue(func() error {
		rows, err := readSeveral(ctx, t.Store, cql(`SELECT node, key FROM lists WHERE list = ? AND node IN ?`, t.list, paths),
			func(rows *gocql.Iter) (row [2]string, ok bool) {
				ok = rows.Scan(&row[0], &row[1])
				return row, ok
			})
		for _, row := range rows {
			nodes[row[0]] = append(nodes[row[0]], row[1])
		}
		return err
	})
	t.reads.Go(func() { _ = read() }) // whoever needs the rows sees the error
	return func(path string) ([]string, error) {
		err := read()
		defer delete(nodes, path)
		return nodes[path], err
	}
}

// readSeveral reads some partitions for a list, as one step of its caller's work.
func readSeveral[T any](ctx context.Context, s *Store, st statement, decode decoder[T]) (rows []T, _ error) {
	leave, err := fair.Step(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	err = scanPages(ctx, s, s.listLevel(), st, unpaged, decode, func(row T) error {
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// descend visits the keys of a node and those below it, among the ones with its path that lie above.
func (t *traversal) descend(ctx context.Context, path string, read fetched, above []string) error {
	rows, err := read(path)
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
	groups := slices.Collect(slices.Chunk(children, nodesTogether))
	var reads []fetched
	for i, child := range children {
		for len(reads) < min(i/nodesTogether+readsAhead, len(groups)) {
			reads = append(reads, t.fetch(ctx, groups[len(reads)]))
		}
		start, _ := slices.BinarySearch(keys, child)
		end := start
		for end < len(keys) && strings.HasPrefix(keys[end], child) {
			end++
		}
		if err := t.visitAll(keys[:start]); err != nil {
			return err
		}
		if err := t.descend(ctx, child, reads[i/nodesTogether], keys[start:end]); err != nil {
			return err
		}
		keys = keys[end:]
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
