package cassandra

import (
	"context"
	"slices"

	"github.com/gocql/gocql"

	"hopring/store"
)

// LinksAfter implements store.LinkPager, at a quorum in every region.
func (s *Store) LinksAfter(ctx context.Context, after store.Key) ([]store.Link, error) {
	query := cql(s.links().selectAll+` LIMIT ?`, scanPage)
	if after != (store.Key{}) {
		// Among billions of links, two may have one token.
		query = cql(s.links().selectAll+` WHERE token(namespace, code) >= token(?, ?) LIMIT ?`, after.Namespace, after.Code, scanPage)
	}
	links, err := readAll(ctx, s, gocql.EachQuorum, query, decodeLink)
	return links[slices.IndexFunc(links, func(l store.Link) bool { return l.Key == after })+1:], err
}
