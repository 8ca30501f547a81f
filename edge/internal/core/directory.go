package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/core/journal"
	"hopring/internal/hostname"
	"hopring/store"
)

const (
	// directoryTimeout allows for reading the most domains.
	directoryTimeout = time.Minute
	domainReads      = 16
	// slowSync covers a sync that is under way and the one after it, at their slowest.
	slowSync = 5 * time.Second
	// loneDomainPatience is long enough for a node that was frozen, and keeps a slow store from
	// holding up the cached links of an installation that has no use for the wait.
	loneDomainPatience = 50 * time.Millisecond
)

// Domains returns them as of the last sync.
func (c *Core) Domains() *domains.Directory { return c.directory.Load() }

// MayLackDomain reports whether a domain that takes links could be missing from a later call of
// Domains, and a sync could mend that (rule 16). Now must have a monotonic reading.
func (c *Core) MayLackDomain(now time.Time) bool {
	return c.syncs.LagAt(now) >= maxLag && !c.syncs.Failing()
}

// CatchUp is the wait that MayLackDomain calls for. It reports whether a host that is still unknown may
// get the default domain, as it does in an outage (P4).
func (c *Core) CatchUp() bool {
	if c.Domains().Added() == 0 {
		_ = c.syncs.WaitFor(loneDomainPatience)
		return true
	}
	for end := time.Now().Add(slowSync); time.Now().Before(end); {
		if c.syncs.WaitFor(time.Until(end)) == nil || c.syncs.Failing() {
			return true
		}
	}
	return false
}

// followDocuments brings the directory and the stops up to a row of the journal, before the cursor passes it. A
// replay needs none of that, as it ends with readDirectoryAndStops.
func (c *Core) followDocuments(ctx context.Context, entries []journal.Entry) error {
	var heard []store.Document
	for _, e := range entries {
		if e.Type == journal.Document && c.view.complete {
			heard = append(heard, documentOf(e))
		}
	}
	if len(heard) == 0 || c.documents == nil {
		return nil
	}
	if slices.ContainsFunc(heard, func(doc store.Document) bool { return doc.Kind == "" }) {
		return c.readDirectoryAndStops(ctx)
	}
	c.reserveNames(heard)
	if err := c.followStops(ctx, heard); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(domainReads)
	changed := make([]*domains.Domain, len(heard))
	for i, doc := range heard {
		if doc.Kind == domains.Kind && c.announcedVersion(doc.Name) < doc.Version {
			group.Go(func() (err error) {
				changed[i], err = c.readAnnounced(ctx, doc)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("reading a domain: %w", err)
	}
	// A row may name a domain twice, and the reads may have seen two versions.
	changed = slices.DeleteFunc(changed, func(d *domains.Domain) bool { return d == nil })
	slices.SortFunc(changed, func(a, b *domains.Domain) int {
		return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.Announced, b.Announced))
	})
	c.directory.Store(c.Domains().With(changed...))
	for _, doc := range heard {
		c.tellOfDocument(doc)
	}
	return nil
}

// reserveNames takes new domains' hosts from the default domain at once, however slow their reads are.
func (c *Core) reserveNames(heard []store.Document) {
	var unread []*domains.Domain
	for _, doc := range heard {
		if doc.Kind == domains.Kind && doc.Name != hostname.Default && c.Domains().Get(doc.Name) == nil {
			unread = append(unread, &domains.Domain{Namespace: doc.Name, State: domains.Adding})
		}
	}
	c.directory.Store(c.Domains().With(unread...))
}

// readPromptly keeps one stalled read from holding up the journal (rule 13).
func (c *Core) readPromptly(ctx context.Context, announced store.Document) (doc store.Document, err error) {
	for _, patience := range []time.Duration{maxLag / 2, readTimeout} {
		limited, cancel := context.WithTimeout(ctx, patience)
		doc, err = c.getDocument(limited, announced.Kind, announced.Name)
		if cancel(); err == nil {
			break
		}
	}
	return doc, err
}

// readAnnounced returns nil for a domain that a restore has taken away.
func (c *Core) readAnnounced(ctx context.Context, announced store.Document) (*domains.Domain, error) {
	doc, err := c.readPromptly(ctx, announced)
	if err != nil || doc.Version == 0 {
		return nil, err
	}
	d, err := domains.Decode(doc)
	if err == nil {
		d.Announced = min(announced.Version, d.Version)
	}
	return d, err
}

func (c *Core) announcedVersion(name string) int64 {
	if d := c.Domains().Get(hostname.Namespace(name)); d != nil {
		return d.Announced
	}
	return 0
}

// readDirectoryAndStops begins after the journal was read, so it has all that is announced there.
func (c *Core) readDirectoryAndStops(ctx context.Context) error {
	if c.documents == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, directoryTimeout)
	defer cancel()
	if err := c.readStops(ctx); err != nil {
		return err
	}
	var all []*domains.Domain
	err := c.documents.ScanDocuments(ctx, domains.Kind, func(doc store.Document) error {
		d, err := domains.Decode(doc)
		all = append(all, d)
		return err
	})
	if err != nil {
		return fmt.Errorf("reading the domains: %w", err)
	}
	for _, d := range all {
		if d.Namespace == "" {
			d.Announced = 0 // a node with no other domain never looks for an edit that was not journalled
		}
	}
	c.directory.Store(domains.Empty.With(all...))
	c.tellOfDocument(store.Document{})
	return nil
}
