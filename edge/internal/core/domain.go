package core

import (
	"context"
	"errors"
	"time"

	"hopring/edge/internal/core/domains"
	"hopring/internal/hostname"
	"hopring/internal/retry"
	"hopring/store"
)

// ErrDomainExists refuses a domain that is active.
var ErrDomainExists = errors.New("the domain exists")

// ReadDomain gets a domain from the store, for the API. Its version is 0 if it was never stored.
func (c *Core) ReadDomain(ctx context.Context, namespace string) (*domains.Domain, error) {
	doc, err := c.ReadDocument(ctx, domains.Kind, hostname.Shown(namespace))
	if err == nil {
		err = c.settleDomain(ctx, doc)
	}
	if err != nil {
		return nil, err
	}
	return domains.Decode(doc)
}

// settleDomain journals a domain whose writer may have died before doing so (rule 9).
func (c *Core) settleDomain(ctx context.Context, doc store.Document) error {
	if doc.Version <= c.announcedVersion(doc.Name) {
		return nil
	}
	return c.AnnounceDocument(ctx, doc)
}

// settleDomains bounds the time for which nodes can disagree after such a death, as revalidation does for a link.
func (c *Core) settleDomains() {
	if known := c.Domains(); known.Added() > 0 || known.Default.Version > 0 {
		ctx, cancel := context.WithTimeout(c.life, directoryTimeout)
		defer cancel()
		_ = c.ScanDocuments(ctx, domains.Kind, func(doc store.Document) error { return c.settleDomain(ctx, doc) }) // or else the next time
	}
}

// EditDomain applies change as Edit does to a link. A domain that was never stored has version 0.
func (c *Core) EditDomain(ctx context.Context, namespace string, change func(*domains.Domain) error) (*domains.Domain, error) {
	var refusal error
	doc, err := c.ChangeDocument(ctx, domains.Kind, hostname.Shown(namespace), func(prev store.Document) ([]byte, error) {
		d, err := domains.Decode(prev)
		if err != nil {
			return nil, err
		}
		if refusal = change(d); refusal != nil {
			return nil, refusal
		}
		return d.Encode(), nil
	})
	// A refusal tells of the row too. The directory is no proof that it was journalled, as a start may have found it.
	if doc.Version > 0 && (err == nil || refusal != nil) {
		if err := c.AnnounceDocument(ctx, doc); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	_ = c.syncs.Wait() // as for a link
	return domains.Decode(doc)
}

// AwaitOthers returns once every node that is current knows what was journalled before the call.
func (c *Core) AwaitOthers(ctx context.Context) { retry.Sleep(ctx, maxLag) }

// AddDomain stores a domain that is new, removed or half added. It lets links be made there only once
// every node that is current knows the name (rule 16). Of several calls at once, one succeeds.
func (c *Core) AddDomain(ctx context.Context, asked domains.Domain) (*domains.Domain, error) {
	step := func(state domains.State) (*domains.Domain, error) {
		return c.EditDomain(ctx, asked.Namespace, func(d *domains.Domain) error {
			switch {
			case d.Version > 0 && d.State == domains.Active:
				return ErrDomainExists
			case state == domains.Active && d.State != domains.Adding:
				return ErrRaced
			}
			// The links that come back need their spelling, and nobody may gain a right unasked.
			old := *d
			*d = asked
			if d.State, d.IgnoreCase = state, d.IgnoreCase || old.IgnoreCase; len(d.Owners) == 0 {
				d.Owners = old.Owners
			}
			return nil
		})
	}
	began, first, pause := time.Now(), c.Domains().Added() == 0, maxLag
	if _, err := step(domains.Adding); err != nil {
		return nil, err
	}
	if first {
		// Until they know of one, nodes hardly wait for a slow store, so this does.
		pause = min(max(time.Since(began), maxLag), slowSync)
	}
	if !retry.Sleep(ctx, pause) {
		return nil, ctx.Err()
	}
	return step(domains.Active)
}
