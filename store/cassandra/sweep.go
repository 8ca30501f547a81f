package cassandra

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"hopring/store"
)

// sweepAt is how many dead entries a page must meet in one node to remove them. Fewer cost less
// to skip than the deeper trie that sweeping leads to.
const sweepAt = 32

// A corpse is an entry to remove. Its tombstone has the time since, so a later write of it stands.
type corpse struct {
	entry
	node  string
	since time.Time
}

// deadSince reports whether a link's row shows that an entry may be removed, whatever is being
// written meanwhile. A missing row shows nothing, as it may be on its way.
func deadSince(e entry, link store.Link) (since time.Time, dead bool) {
	if link.Version == 0 || slices.Contains(entriesOf(link), e) {
		return since, false
	}
	// Of all that entries are made from, only tags can change, and a delete is for good.
	if link.Tags = []string{tagOf(e.list)}; !slices.Contains(entriesOf(link), e) {
		return time.Now(), true
	}
	// An edit that brings the tag back comes after the one that this row shows, by the
	// clock of any writer once backdate has passed.
	return link.UpdatedAt, time.Since(link.UpdatedAt) > backdate
}

// tagOf undoes newestList. It returns "" for any other list.
func tagOf(list string) string {
	length, rest, _ := strings.Cut(list, ":")
	if n, err := strconv.Atoi(strings.TrimPrefix(length, "n")); err == nil && n >= 0 && n <= len(rest) {
		return rest[n:]
	}
	return ""
}

// sweep removes entries from the nodes that have at least so many of them.
func (s *Store) sweep(ctx context.Context, dead []corpse, least int) error {
	byNode := map[entry][]corpse{}
	for _, c := range dead {
		byNode[entry{c.list, c.node}] = append(byNode[entry{c.list, c.node}], c)
	}
	for node, corpses := range byNode {
		if len(corpses) < least {
			continue
		}
		// A child makes the node count as full, so that it never gathers more tombstones than it has rows.
		if key := corpses[0].key; len(corpses) >= sweepAt && len(node.key)+2 < len(key) {
			if err := s.point(ctx, node.list, key[:len(node.key)+1]); err != nil {
				return err
			}
		}
		for group := range slices.Chunk(corpses, groupKeys) {
			deletes := make([]statement, len(group))
			for i, c := range group {
				deletes[i] = cql(deleteKey, c.since.UnixMicro(), c.list, c.node, c.key)
			}
			if err := s.write(ctx, deletes...); err != nil {
				return err
			}
		}
	}
	return nil
}

// withdraw removes the entries of an insert that a rival has beaten. If it fails, they are only dead.
func (s *Store) withdraw(ctx context.Context, key store.Key, entries []entry, nodes []string) {
	winner, err := s.GetQuorum(ctx, key)
	if err != nil {
		return
	}
	var dead []corpse
	for i, e := range entries {
		if since, ok := deadSince(e, winner); ok {
			dead = append(dead, corpse{e, nodes[i], since})
		}
	}
	_ = s.sweep(ctx, dead, 1)
}
