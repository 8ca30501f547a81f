package cassandra

import (
	"context"
	"slices"

	"github.com/gocql/gocql"

	"hopring/store"
)

// LinksAfter implements role.LinkPager, at a quorum in every region.
func (s inner) LinksAfter(ctx context.Context, after store.Key) ([]store.Link, error) {
	return rowsAfter(ctx, s.Store, s.links().selectAll, after, decodeLink, func(l store.Link) store.Key { return l.Key })
}

// rowsAfter is LinksAfter for any selection from links.
func rowsAfter[T any](ctx context.Context, s *Store, selection string, after store.Key, decode decoder[T], keyOf func(T) store.Key) ([]T, error) {
	query := cql(selection+` LIMIT ?`, scanPage)
	if after != (store.Key{}) {
		// Among billions of links, two may have one token.
		query = cql(selection+` WHERE token(namespace, code) >= token(?, ?) LIMIT ?`, after.Namespace, after.Code, scanPage)
	}
	rows, err := readAll(ctx, s, gocql.EachQuorum, query, decode)
	return rows[slices.IndexFunc(rows, func(row T) bool { return keyOf(row) == after })+1:], err
}
