package edge

import (
	"iter"
	"slices"
	"time"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/web/visit"
	"hopring/internal/linkkey"
	"hopring/store"
)

// A match is the link that a path leads to. Its slices lie in the request and its scratch.
type match struct {
	key    []byte
	target core.Target
	// rest is what follows the code of a link that forwards paths.
	rest []byte
}

var noMatch = match{target: core.NoTarget}

func (m match) absent(now time.Time) bool { return m.target.State(now) == core.Absent }

func (n *Node) findOn(d *domains.Domain, path, whole []byte, buf *scratch, now time.Time) (match, error) {
	switch {
	case d.State == domains.Removed:
		return match{target: core.GoneTarget}, nil
	case d.Namespace != "":
		return n.find(d, whole, buf, now)
	}
	m, err := n.find(d, path, buf, now)
	if err == nil && len(whole) > len(path) && m.absent(now) {
		return n.find(d, whole, buf, now) // it may be too new for unprefix to have known
	}
	return m, err
}

// find prefers a code that the whole path may mean to one that it lies below.
func (n *Node) find(d *domains.Domain, path []byte, buf *scratch, now time.Time) (match, error) {
	codes := visit.Codes(make([][]byte, 0, visit.MaxCodes), path[1:])
	if d.IgnoreCase {
		codes = visit.WithLowerCase(make([][]byte, 0, 2*visit.MaxCodes), codes, buf.lowerCase[:0])
	}
	if !visit.Nested(path[1:]) {
		return n.findCode(d, codes, buf, now)
	}
	mayHaveCode := func() bool {
		return slices.ContainsFunc(codes, func(code []byte) bool { return n.core.MayHave(flatKey(buf, d.Namespace, code), buf.lookup[:0], now) })
	}
	if !mayHaveCode() {
		// If the sync fails, a link that forwards is still served (P4), but nothing is ruled out (rule 1).
		if unsure := n.core.Sync(); !mayHaveCode() {
			if m, err := n.findParent(d, path, buf, now); err != nil || unsure == nil || !m.absent(now) {
				return m, err
			}
		}
	}
	if m, err := n.findCode(d, codes, buf, now); err != nil || !m.absent(now) {
		return m, err
	}
	unsure := n.core.Sync()
	m, err := n.findParent(d, path, buf, now)
	if err == nil && m.absent(now) {
		err = unsure
	}
	return m, err
}

// findCode looks up the first of the codes that has a link.
func (n *Node) findCode(d *domains.Domain, codes [][]byte, buf *scratch, now time.Time) (match, error) {
	synced := false
	for i, code := range codes {
		key := flatKey(buf, d.Namespace, code)
		if i < len(codes)-1 && !n.core.MayHave(key, buf.lookup[:0], now) {
			// One sync rules all of them out (rule 1). If it fails, the last is still served (P4).
			if !synced {
				synced, _ = true, n.core.Sync()
			}
			if !n.core.MayHave(key, buf.lookup[:0], now) {
				continue
			}
		}
		if target, err := n.core.Lookup(key, buf.lookup[:0], now); err != nil || target.State(now) != core.Absent {
			return match{key: key, target: target}, err
		}
	}
	return noMatch, nil
}

// parents yields the links that a path may lie below as of the last sync, the longest first and
// without their targets.
func (n *Node) parents(d *domains.Domain, path []byte, now time.Time) iter.Seq[match] {
	return func(yield func(match) bool) {
		for _, parent := range visit.Parents(path[1:]) {
			codes := [][]byte{parent.Code}
			if d.IgnoreCase {
				codes = visit.WithLowerCase(nil, codes, nil)
			}
			for _, code := range codes {
				key := []byte(linkkey.Flatten(store.Key{Namespace: d.Namespace, Code: string(code)}))
				if n.core.MayHave(key, nil, now) && !yield(match{key: key, rest: parent.Rest}) {
					return
				}
			}
		}
	}
}

func (n *Node) mayHaveParent(d *domains.Domain, path []byte, now time.Time) bool {
	for range n.parents(d, path, now) {
		return true
	}
	return false
}

// findParent looks up the first of them that forwards paths.
func (n *Node) findParent(d *domains.Domain, path []byte, buf *scratch, now time.Time) (_ match, err error) {
	for m := range n.parents(d, path, now) {
		if m.target, err = n.core.Lookup(m.key, buf.lookup[:0], now); err != nil || m.target.ForwardPath() {
			return m, err
		}
	}
	return noMatch, nil
}
