package cassandra

import (
	"context"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"hopring/internal/retry"
	"hopring/store"
)

// sweepAt is how many dead entries a page must meet in one node to remove them. Fewer cost less
// to skip than the deeper trie that sweeping leads to.
const sweepAt = 32

// A slot is an entry in its node. If it is removed, its tombstone has the time since, so that a later
// write of it stands.
type slot struct {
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
	// Only the owner and the tags can change, which move a key between lists. A delete is for good.
	if !slices.ContainsFunc(entriesOf(link), func(own entry) bool { return own.key == e.key }) {
		return time.Now(), true
	}
	// An edit that brings the tag or the owner back comes after the one that this row shows, by the
	// clock of any writer once backdate has passed.
	return link.UpdatedAt, time.Since(link.UpdatedAt) > backdate
}

// sweep removes entries from the nodes that have at least so many of them.
func (s *Store) sweep(ctx context.Context, dead []slot, least int) error {
	byNode := map[entry][]slot{}
	for _, c := range dead {
		byNode[entry{c.list, c.node}] = append(byNode[entry{c.list, c.node}], c)
	}
	for node, slots := range byNode {
		if len(slots) < least {
			continue
		}
		// A child makes the node count as full, so that it never gathers more tombstones than it has rows.
		if key := slots[0].key; len(slots) >= sweepAt && len(node.key)+2 < len(key) {
			if err := s.point(ctx, node.list, key[:len(node.key)+1]); err != nil {
				return err
			}
		}
		for group := range slices.Chunk(slots, groupKeys) {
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

// doubts holds, by nonce, the entries of inserts whose outcome is unknown, for a retry to withdraw.
type doubts = lru.Cache[store.Nonce, []slot]

func newDoubts() *doubts {
	d, _ := lru.New[store.Nonce, []slot](1024) // fails only for a size below 1
	return d
}

// withdraw removes the entries of an insert that a rival has beaten. If it fails, they are only dead.
func (s *Store) withdraw(ctx context.Context, key store.Key, written []slot) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// The winner's row may take a moment to reach a quorum.
	var winner store.Link
	if retry.Do(ctx, func() (err error) { winner, err = s.GetQuorum(ctx, key); return err }) != nil {
		return
	}
	var dead []slot
	for _, c := range written {
		if since, ok := deadSince(c.entry, winner); ok {
			dead = append(dead, slot{c.entry, c.node, since})
		} else if strings.HasPrefix(c.list, aliasList("")) && winner.Version == 1 && !slices.Contains(entriesOf(winner), c.entry) {
			// Only a transfer to the loser, in the moment after the link was made, could want this one.
			dead = append(dead, slot{c.entry, c.node, time.Now()})
		}
	}
	_ = s.sweep(ctx, dead, 1)
}
