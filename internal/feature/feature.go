// Package feature lists what this release can do that an earlier one cannot. docs/changing.md says
// when a change needs an entry, and docs/upgrades.md what an operator sees of it.
package feature

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"hopring/internal/choices"
	"hopring/store"
)

// Known is this release's catalog. A name has small letters, digits and dashes, and is never
// changed or removed.
var Known = Catalog{
	// Every other feature rests on this one: holding features back, and heeding those in use.
	{Name: "new-features"},
	// The first release drops such a sign from a visit, and so finds another link or none.
	{Name: "signs-in-codes", UsedBy: endsInSign},
	Blocklist,
	DomainPages,
	Domains,
	Events,
	Idempotency,
	Locks,
	Regions,
	Rules,
	Transfers,
	LimitedKeys,
	Search,
	SignIn,
}

var (
	// Blocklist is a blocked host or a flagged destination in the store, which an earlier release passes over.
	Blocklist = Feature{Name: "blocklist"}
	// DomainPages is any setting or file of the default domain, which an earlier release passes over.
	DomainPages = Feature{Name: "domain-pages"}
	// Domains is an added domain, or one that ignores case. An earlier release would give another
	// domain's link, or a 404.
	Domains = Feature{Name: "domains", Final: true, UsedBy: func(link store.Link) bool { return link.Namespace != "" }}
	// Events are the feed, to which an earlier release adds nothing. It is held back, and never recorded as in use.
	Events = Feature{Name: "events"}
	// LimitedKeys are those of viewers, and those that expire. An earlier release refuses them.
	LimitedKeys = Feature{Name: "limited-keys"}
	// Idempotency is never held back. Clients repeat a create only once every member has it.
	Idempotency = Feature{Name: "idempotency"}
	// Locks is a locked link, which an earlier release would let its owner edit. Any lock is held back, but
	// that of a disabled link is no use: it comes of a request that the first release has too, which would
	// then refuse every export.
	Locks = Feature{Name: "locks", UsedBy: func(link store.Link) bool { return link.Locked && !link.Disabled }}
	// SignIn is a session from an OpenID Connect provider. It is held back, and never recorded as in use.
	SignIn = Feature{Name: "sign-in"}
	// Regions is the mode for several. It says how a keyspace is written, and nothing of what it holds.
	Regions = Feature{Name: "regions", Final: true}
	// Rules is all that makes a link decide. Such a link has the name in its Requires, so an earlier
	// release answers 503 for it.
	Rules = Feature{Name: "rules", UsedBy: func(link store.Link) bool {
		return Decides(link) || link.SpentClicks > 0 || len(link.FormerURLs) > 0
	}}
	// Search is the index, which an earlier release does not keep. Searches do without it until then.
	Search = Feature{Name: "search"}
	// Transfers is a change of a link's owner. An earlier release could sweep the link from its new
	// owner's list while the change is under way. It leaves nothing new in the store.
	Transfers = Feature{Name: "transfers"}
)

// Decides reports whether a link does more than send every visitor to its LongURL.
func Decides(link store.Link) bool {
	return choices.Any(link.Choices) || !link.StartsAt.IsZero() || link.MaxClicks > 0 ||
		link.FallbackURL != "" || link.PasswordHash != "" || link.ForwardPath
}

// Lacks reports whether a link requires something that this release does not have. That includes the
// fields of its rules, which the first release leaves out of an export or a backup.
func Lacks(link store.Link) bool {
	return slices.ContainsFunc(link.Requires, func(name string) bool { return name != Rules.Name || !Decides(link) })
}

// Require brings a link's Requires in line with its fields.
func Require(link *store.Link) {
	link.Requires = slices.DeleteFunc(slices.Clone(link.Requires), func(name string) bool { return name == Rules.Name })
	if Decides(*link) {
		link.Requires = append(link.Requires, Rules.Name)
	} else if len(link.Requires) == 0 {
		link.Requires = nil
	}
}

// OfContents leaves out what belongs to the store itself, and so goes into no backup or export.
func OfContents(inUse []store.Feature) []store.Feature {
	return slices.DeleteFunc(inUse, func(f store.Feature) bool { return f.Name == Regions.Name })
}

func endsInSign(link store.Link) bool {
	last, size := utf8.DecodeLastRuneInString(link.Code)
	return size > 0 && last != '-' && last != '_' && !unicode.In(last, unicode.L, unicode.N, unicode.M)
}

// A Feature is held back until every member of the ring has it.
type Feature struct {
	Name string
	// Final is as in store.Feature. Only an admin may be the first to use such a feature.
	Final bool
	// UsedBy reports whether a link needs the feature. It is nil for one that is not about links.
	UsedBy func(store.Link) bool
}

// A Catalog is the features of one release.
type Catalog []Feature

// Names returns the name of each.
func (c Catalog) Names() (names []string) {
	for _, f := range c {
		names = append(names, f.Name)
	}
	return names
}

// Has reports whether the catalog has a feature.
func (c Catalog) Has(name string) bool {
	return slices.ContainsFunc(c, func(f Feature) bool { return f.Name == name })
}

// UsedBy returns the features that a link needs.
func (c Catalog) UsedBy(link store.Link) (used Catalog) {
	for _, f := range c {
		if f.UsedBy != nil && f.UsedBy(link) {
			used = append(used, f)
		}
	}
	return used
}

// Covers returns a store.ErrNewerFormat that names those of the features which the catalog lacks.
func (c Catalog) Covers(features []store.Feature) error {
	var lacking []string
	for _, f := range features {
		if !c.Has(f.Name) {
			lacking = append(lacking, f.Name)
		}
	}
	if lacking == nil {
		return nil
	}
	return fmt.Errorf("%w: it uses %s, which this release lacks", store.ErrNewerFormat, strings.Join(lacking, ", "))
}

// Unlocks judges a store that is locked against the first release, by the features that it has in
// use. A lock that none of them explains is a later release's.
func (c Catalog) Unlocks(inUse []store.Feature) error {
	final := slices.DeleteFunc(slices.Clone(inUse), func(f store.Feature) bool { return !f.Final })
	if len(final) == 0 {
		return store.ErrNewerFormat
	}
	return c.Covers(final)
}
