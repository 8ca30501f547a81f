// Package linkkey spells a link's key as one text, and says in which lists a store keeps the link.
package linkkey

import (
	"slices"
	"strings"

	"hopring/store"
)

// Flatten gives the form of a key in the cache, the journal, the peer protocol and the clicks. In
// the empty namespace that is the code itself. No code holds a NUL.
func Flatten(key store.Key) string {
	if key.Namespace == "" {
		return key.Code
	}
	return key.Namespace + "\x00" + key.Code
}

// AppendFlat is Flatten without a string.
func AppendFlat[T string | []byte](dst []byte, namespace, code T) []byte {
	if len(namespace) > 0 {
		dst = append(append(dst, namespace...), 0)
	}
	return append(dst, code...)
}

// Unflatten reverses Flatten.
func Unflatten(flat string) store.Key {
	if namespace, code, ok := strings.Cut(flat, "\x00"); ok {
		return store.Key{Namespace: namespace, Code: code}
	}
	return store.Key{Code: flat}
}

// A shelf names the lists of one owner, or of all. In the empty namespace it is the owner's name, as
// in the first release. The other namespaces each have shelves, and share one more set. So a list of
// all links merges two, and no list has to pass over another namespace's links.
func shelf(namespace, owner string) string { return "\x00" + namespace + "\x00" + owner }

// Shelves returns those that a link is on.
func Shelves(link store.Link) (shelves []string) {
	for _, owner := range slices.Compact([]string{"", link.Owner}) {
		if link.Namespace == "" {
			shelves = append(shelves, owner)
		} else {
			shelves = append(shelves, shelf(link.Namespace, owner), shelf("", owner))
		}
	}
	return shelves
}

// ShelvesFor returns those that answer a query together. No link is on two of them.
func ShelvesFor(q store.ListQuery) []string {
	switch {
	case q.Namespace != "":
		return []string{shelf(q.Namespace, q.Owner)}
	case q.AllNamespaces:
		return []string{q.Owner, shelf("", q.Owner)}
	}
	return []string{q.Owner}
}
