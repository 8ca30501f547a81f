package api

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"hopring/edge/internal/maintain"

	"github.com/go-json-experiment/json/jsontext"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/strategy"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/wire"
	"hopring/store"
)

// An intake is one batch of an import. A dry run differs only in how place treats a free code.
type intake struct {
	*Server
	request  *Request
	dryRun   bool
	moved    bool            // the links come with an installation that the store has adopted
	reserved map[string]bool // codes in generators' blocks, in a dry run
}

// An arrival is a valid record. Its link has no code yet if its fingerprint is to give one.
type arrival struct {
	link        store.Link
	fingerprint string
	ownerNamed  bool
}

func (s *Server) importBatch(r *Request) error {
	var in struct {
		wire.ImportBatch
		Links items `json:"links"`
	}
	bad := r.decode(&in)
	if bad == nil && len(in.Links) == 0 {
		bad = wire.Invalidf("links", "must hold 1 to %d links", wire.MaxBatch)
	}
	class := ClassCreate
	if in.DryRun {
		class = ClassRead // or it would use up what the real run needs
	}
	if bad != nil {
		in.Links = nil
	}
	if err := cmp.Or(s.charge(r, class, max(len(in.Links), 1)), bad); err != nil {
		return err
	}
	t := intake{Server: s, request: r, dryRun: in.DryRun, moved: in.Secret != nil}
	if secret := s.cfg.Core.Secret(); t.moved && !r.admin() {
		return wire.Problemf(http.StatusForbidden, "only an admin may move an installation").In("secret")
	} else if t.moved && !t.dryRun && subtle.ConstantTimeCompare(in.Secret, secret[:]) != 1 {
		return wire.Problemf(http.StatusConflict, "this node has not adopted it; send it to /api/v1/import/installation first").In("secret")
	}
	results, err := t.run(r.Ctx, in.Links)
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, wire.ImportResults{Results: results})
}

func (t *intake) run(ctx context.Context, records []jsontext.Value) (_ []wire.ImportResult, err error) {
	results, arrivals, codes := make([]wire.ImportResult, len(records)), make([]arrival, len(records)), make([]string, len(records))
	var unavailable atomic.Int32
	fail := func(i int, err error) {
		p := t.problem(err)
		if results[i] = (wire.ImportResult{Status: p.Status, Error: p}); p.Status == http.StatusServiceUnavailable {
			unavailable.Add(1)
		}
	}
	for i, record := range records {
		if arrivals[i], err = t.check(record); err != nil {
			fail(i, err)
		}
		codes[i] = arrivals[i].link.Code
	}
	if t.dryRun && !t.moved {
		if t.reserved, err = maintain.Reserved(ctx, t.cfg.Core, codes); err != nil {
			return nil, err
		}
	}
	var running sync.WaitGroup
	for i, a := range arrivals {
		switch {
		case results[i].Error != nil:
		case int(unavailable.Load()) >= t.batchWrites() || t.batchSlots.Acquire(ctx, 1) != nil:
			fail(i, wire.Problemf(http.StatusServiceUnavailable, "not tried, as the store is slow or unreachable"))
		default:
			running.Go(func() {
				defer t.batchSlots.Release(1)
				if status, code, err := t.admit(ctx, a); err != nil {
					fail(i, err)
				} else {
					results[i] = wire.ImportResult{Status: status, ShortURL: t.shortURL(code)}
				}
			})
		}
	}
	running.Wait()
	return results, nil
}

// check applies the rules of a create, except that a link may already be expired or deleted.
func (t *intake) check(record jsontext.Value) (a arrival, err error) {
	var in wire.Record
	if err := decode(record, &in); err != nil {
		return a, err
	}
	if a.ownerNamed = t.request.admin() && in.Owner != ""; !a.ownerNamed {
		in.Owner = t.request.Caller.Owner
	}
	a.link = store.Link{
		Owner: in.Owner, CreatedAt: in.CreatedAt, ExpiresAt: in.ExpiresAt.Truncate(time.Millisecond),
		Disabled: in.Disabled, Deleted: in.Deleted, Alias: in.Code != "" && !in.Generated,
		RedirectStatus: cmp.Or(in.RedirectStatus, http.StatusFound), ForwardQuery: in.ForwardQuery,
		ImportedClicks: in.ImportedClicks, Version: in.Version,
	}
	link, now := &a.link, t.cfg.Core.Now()
	var faults []error
	blame := func(field string, err error) {
		if err != nil {
			faults = append(faults, invalid(field, err))
		}
	}
	require := func(ok bool, field, rule string) {
		if !ok {
			blame(field, errors.New(rule))
		}
	}
	// A link that is gone only keeps its code from being used again.
	if gone := in.Deleted || link.Expired(now); !gone || in.Code == "" {
		link.LongURL, err = t.destination(in.LongURL)
		blame("long_url", err)
	}
	if in.Code != "" {
		link.Code, err = validate.Alias(in.Code)
		blame("code", err)
	} else {
		a.fingerprint = in.Fingerprint()
	}
	link.Title, err = validate.Title(in.Title)
	blame("title", err)
	link.Tags, err = validate.Tags(in.Tags)
	blame("tags", err)
	blame("owner", validate.Owner(in.Owner))
	blame("redirect_status", validate.RedirectStatus(link.RedirectStatus))
	require(in.CreatedAt.IsZero() || in.CreatedAt.Unix() >= 0, "created_at", "is before 1970")
	// It would head every list until then. A day allows for a wrong zone.
	require(in.CreatedAt.Before(now.Add(24*time.Hour)), "created_at", "is in the future")
	require(in.ExpiresAt.IsZero() || in.ExpiresAt.Unix() > 0 && in.ExpiresAt.UTC().Year() <= 9999, "expires_at", "must be after 1970 and before the year 10000")
	require(in.ImportedClicks >= 0, "imported_clicks", "is negative")
	require(in.Version >= 0 && in.Version < 1<<53, "version", "is out of range")
	require(len(in.Requires) == 0, "requires", "the link needs a feature that this version of hopring lacks")
	return a, cmp.Or(faults...)
}

// admit returns 201 for a new link and 200 for one that is there. It never changes a link.
func (t *intake) admit(ctx context.Context, a arrival) (status int, code string, err error) {
	if a.fingerprint != "" {
		// The prefix keeps these apart from the codes of the hash strategy.
		a.link.Code = strategy.Hash(t.cfg.Core.Secret(), a.link.Owner, "import "+a.fingerprint, 0)
	}
	err = t.place(ctx, a.link)
	taken, isTaken := errors.AsType[*core.TakenError](err)
	if !isTaken && !errors.Is(err, core.ErrReserved) {
		return http.StatusCreated, a.link.Code, err
	}
	// Of another owner's link the caller learns only what a create would tell.
	if !isTaken || !t.request.owns(taken.Link) {
		return 0, "", wire.Problemf(http.StatusConflict, "%q is taken", a.link.Code).In("code")
	}
	// With 59 bits, a made code that its owner has is this record's, however it was edited since.
	if difference := a.differs(taken.Link, t.cfg.Core.Now()); difference != "" && a.fingerprint == "" {
		return 0, "", wire.Problemf(http.StatusConflict, "%q is taken by a link that %s", a.link.Code, difference).In("code")
	}
	return http.StatusOK, a.link.Code, nil
}

func (t *intake) place(ctx context.Context, link store.Link) error {
	if !t.dryRun {
		create := t.createNamed
		if t.moved {
			create = t.cfg.Core.Restore
		}
		_, err := create(ctx, link)
		return err
	}
	row, err := t.cfg.Core.Peek(ctx, link.Key)
	switch {
	case err == nil:
		return &core.TakenError{Link: row}
	case !errors.Is(err, store.ErrNotFound):
		return err
	case t.reserved[link.Code]:
		return core.ErrReserved
	}
	return nil
}

// differs says how a stored link would treat a visitor otherwise than the arrival.
func (a arrival) differs(row store.Link, now time.Time) string {
	switch link := a.link; {
	case a.ownerNamed && row.Owner != link.Owner:
		return "has another owner"
	case row.Deleted && link.Deleted:
		return ""
	case row.Deleted:
		return "was deleted"
	case link.Deleted:
		return "is not deleted"
	case !row.ExpiresAt.Equal(link.ExpiresAt):
		return "has another expiry"
	case row.Expired(now):
		return ""
	case row.LongURL != link.LongURL:
		return "has another destination"
	case row.Disabled && !link.Disabled:
		return "is disabled"
	case link.Disabled && !row.Disabled:
		return "is not disabled"
	}
	return ""
}
