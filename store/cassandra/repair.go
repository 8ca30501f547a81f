package cassandra

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/gocql/gocql"

	"hopring/store"
)

// repairEntries bounds the entries that a repair holds in memory, at some 20 bytes each. With more,
// it goes over the tables several times, for a part of the links each time.
var repairEntries = 1 << 24

var errTooMany = errors.New("too many entries for one part")

// RepairLists implements role.ListRepairer. It compares scans of the two tables, so it reads a
// single link only where they disagree.
func (s inner) RepairLists(ctx context.Context) (err error) {
	// A part holds the links whose hash ends in some bits. One that is too large is split in two.
	for parts := []listRepair{{}}; len(parts) > 0 && err == nil; {
		r := parts[len(parts)-1]
		r.Store, r.unseen, parts = s.Store, map[uint64]bool{}, parts[:len(parts)-1]
		if err = r.run(ctx); errors.Is(err, errTooMany) {
			mask := r.mask<<1 | 1
			parts, err = append(parts, listRepair{mask: mask, bits: r.bits}, listRepair{mask: mask, bits: r.bits | (r.mask + 1)}), nil
		}
	}
	return err
}

type listRepair struct {
	*Store
	mask, bits uint64
	// unseen has the hash of each entry that the links call for, and is false once a list has shown it.
	unseen  map[uint64]bool
	missing int
}

func (e entry) hash() uint64 { return xxhash.Sum64String(e.list + "\x00" + e.key) }

func (r *listRepair) covers(key store.Key) bool { return xxhash.Sum64String(key.Code)&r.mask == r.bits }

// eachBatch visits the entries that the part's links call for, some at a time.
func (r *listRepair) eachBatch(ctx context.Context, visit func([]entry) error) error {
	var entries []entry
	err := r.ScanLinks(ctx, func(link store.Link) (err error) {
		if r.covers(link.Key) {
			if entries = append(entries, entriesOf(link)...); len(entries) >= nodeRows {
				err, entries = visit(entries), nil
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return visit(entries)
}

func (r *listRepair) run(ctx context.Context) error {
	err := r.eachBatch(ctx, func(entries []entry) error {
		for _, e := range entries {
			r.unseen[e.hash()] = true
		}
		if r.missing = len(r.unseen); r.missing > repairEntries {
			return errTooMany
		}
		return nil
	})
	if err == nil {
		err = r.checkLists(ctx)
	}
	if err != nil || r.missing == 0 {
		return err
	}
	return r.eachBatch(ctx, func(entries []entry) error {
		entries = slices.DeleteFunc(entries, func(e entry) bool { return !r.unseen[e.hash()] })
		_, listed, err := r.enlist(ctx, entries)
		if err != nil {
			return err
		}
		return listed()
	})
}

// checkLists goes through the lists, whose rows come a node at a time.
func (r *listRepair) checkLists(ctx context.Context) error {
	var node entry
	var suspects []slot
	decode := func(iter *gocql.Iter) (c slot, ok bool) {
		ok = iter.Scan(&c.list, &c.node, &c.key)
		return c, ok
	}
	err := scan(ctx, r.Store, gocql.EachQuorum, cql(`SELECT list, node, key FROM lists`), decode, func(row slot) error {
		if here := (entry{row.list, row.node}); here != node {
			if err := cmp.Or(r.bury(ctx, suspects), r.reach(ctx, here)); err != nil {
				return err
			}
			node, suspects = here, nil
		}
		switch unseen, due := r.unseen[row.hash()]; {
		case unseen:
			r.unseen[row.hash()] = false
			r.missing--
		case !due && !isTagList(row.list) && len(row.key) > len(row.node)+1 && r.covers(row.link()):
			suspects = append(suspects, row)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.bury(ctx, suspects)
}

// reach writes the pointers that lead to a node. One part's run does that for all.
func (r *listRepair) reach(ctx context.Context, node entry) (err error) {
	for depth := len(node.key); depth > 0 && r.bits == 0 && err == nil; depth-- {
		err = r.point(ctx, node.list, node.key[:depth])
	}
	return err
}

// bury removes those of the suspects that their links, as they are now, do not bear out.
func (r *listRepair) bury(ctx context.Context, suspects []slot) error {
	err := inParallel(ctx, len(suspects), func(reading context.Context, i int) error {
		c := &suspects[i]
		link, err := r.get(reading, gocql.EachQuorum, c.link())
		if errors.Is(err, store.ErrNotFound) {
			// A serial read finishes an insert that got half way. No write that is still to come
			// made its entry that long ago.
			if link, err = r.get(reading, serial, c.link()); errors.Is(err, store.ErrNotFound) {
				c.since = time.Now().Add(-backdate)
				return nil
			}
		}
		if since, dead := deadSince(c.entry, link); dead {
			c.since = since
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.sweep(ctx, slices.DeleteFunc(suspects, func(c slot) bool { return c.since.IsZero() }), 1)
}
