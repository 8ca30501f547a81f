package cassandra

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"hopring/store"
)

// linksTogether share a statement, which costs more than a row does.
const linksTogether = 20

// readLinks reads links at the level of lists, with a selection that has their keys. One without a row is left out.
func (s *Store) readLinks(ctx context.Context, selection string, keys []store.Key) (map[store.Key]pointedLink, error) {
	codes := map[string][]string{}
	for _, key := range keys {
		codes[key.Namespace] = append(codes[key.Namespace], key.Code)
	}
	var statements []statement
	for namespace := range codes {
		for some := range slices.Chunk(codes[namespace], linksTogether) {
			statements = append(statements, cql(selection+` WHERE namespace = ? AND code IN ?`, namespace, some))
		}
	}
	found := make([][]pointedLink, len(statements))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAhead)
	for i, st := range statements {
		reads.Go(func() (err error) {
			found[i], err = readSeveral(ctx, s, st, decodePointedLink)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	links := make(map[store.Key]pointedLink, len(keys))
	for _, link := range slices.Concat(found...) {
		links[link.Key] = link
	}
	return links, nil
}
