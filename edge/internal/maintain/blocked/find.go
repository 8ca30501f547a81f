// Package blocked finds the links that lead to blocked hosts, to count them and to emit their events.
package blocked

import (
	"context"
	"errors"
	"slices"

	"hopring/edge/internal/core"
	"hopring/edge/internal/policy/blocklist"
	"hopring/internal/choices"
	"hopring/internal/search"
	"hopring/store"
)

const (
	// maxSearched is as many hosts as are searched for one by one. For more, every link is read once.
	maxSearched = 100
	findStep    = 500
)

// A Finder goes through the links that lead to some hosts, in steps of bounded work.
type Finder struct {
	core *core.Core
	// hosts are sorted, so that a Place means the same to every Finder of them.
	hosts []string
	list  *blocklist.List
}

// A Place is how far a Finder has come. It may be stored.
type Place struct {
	// Host is the one being searched for, unless the finder is Sifting all links.
	Host    int    `json:"host,omitempty"`
	Sifting bool   `json:"sifting,omitempty"`
	Cursor  string `json:"cursor,omitempty"`
	Done    bool   `json:"done,omitempty"`
}

// NewFinder takes hosts as package hostname spells them.
func NewFinder(c *core.Core, hosts []string) *Finder {
	return &Finder{core: c, hosts: slices.Compact(slices.Sorted(slices.Values(hosts))), list: blocklist.Of(hosts)}
}

// Step returns some of the links, perhaps none, and the place after them. A link may come more than
// once. Indexed says whether every member of the ring keeps the search index.
func (f *Finder) Step(ctx context.Context, at Place, indexed bool) (links []store.Link, _ Place, err error) {
	if at.Host >= len(f.hosts) {
		return nil, Place{Done: true}, nil
	}
	if at.Sifting {
		links, at.Cursor, err = f.core.List(ctx, store.ListQuery{AllNamespaces: true, Cursor: at.Cursor, Limit: findStep})
		at.Done = at.Cursor == ""
	} else {
		query := search.Query{Hosts: f.hosts[at.Host:][:1]}
		if !indexed || len(f.hosts) > maxSearched || len(query.Terms()) == 0 {
			return nil, Place{Sifting: true}, nil
		}
		if links, at.Cursor, err = f.core.Find(ctx, query, at.Cursor, findStep); at.Cursor == "" {
			at.Host++
		}
		at.Done = at.Host == len(f.hosts)
	}
	switch {
	case errors.Is(err, search.ErrNoIndex):
		f.core.BuildIndex()
		return nil, Place{Sifting: true}, nil
	case errors.Is(err, store.ErrBadCursor): // as after a restore into another kind of store
		return nil, Place{}, nil
	case err != nil:
		return nil, at, err
	}
	return slices.DeleteFunc(links, func(link store.Link) bool { return f.HostOf(link) == "" }), at, nil
}

// HostOf returns the first of the hosts that a link leads to, or "".
func (f *Finder) HostOf(link store.Link) string {
	if f.core.Lapsed(link) {
		choices.Erase(&link)
	}
	for _, destination := range choices.Destinations(link) {
		if host := f.list.Blocker([]byte(destination)); host != "" && !link.Deleted {
			return host
		}
	}
	return ""
}
