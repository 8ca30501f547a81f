package api

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"slices"
	"time"

	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/maintain"

	"github.com/go-json-experiment/json/jsontext"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/strategy"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/choices"
	"hopring/internal/wire"
	"hopring/store"
)

// An intake is one batch of an import. A dry run differs only in how place treats a free code.
type intake struct {
	*Server
	request    *Request
	dryRun     bool
	moved      bool                 // the links come with an installation that the store has adopted
	reserved   map[string]bool      // codes in generators' blocks, in a dry run
	planned    map[store.Key]string // destinations of the chained links so far
	newDomains []string             // those that a dry run takes to exist
}

// An arrival is a valid record. Its link has no code yet if its fingerprint is to give one.
type arrival struct {
	link        store.Link
	fingerprint string
	ownerNamed  bool
	// chained is set if it leads to another of the installation's links.
	chained bool
}

func (s *Server) importBatch(r *Request) error {
	var in struct {
		wire.ImportBatch
		Links items `json:"links"`
	}
	class := func() Class {
		if in.DryRun {
			return ClassRead // or it would use up what the real run needs
		}
		return ClassCreate
	}
	if err := s.openBatch(r, &in, "links", &in.Links, class); err != nil {
		return err
	}
	t := intake{Server: s, request: r, dryRun: in.DryRun, moved: in.Secret != nil, planned: map[store.Key]string{}}
	if len(in.NewDomains) > 0 && (!t.dryRun || !r.admin()) {
		return wire.Invalidf("new_domains", "is for an admin's dry run")
	}
	t.newDomains = slices.Sorted(slices.Values(in.NewDomains))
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
	b := batch{Server: t.Server, request: t.request, refuse: func(i int, p *wire.Problem) { results[i] = wire.ImportResult{Status: p.Status, Error: p} }}
	defer b.wait()
	for i, record := range records {
		if arrivals[i], err = t.check(record); err != nil {
			b.fail(i, err)
		}
		codes[i] = arrivals[i].link.Code
	}
	if t.dryRun && !t.moved {
		if t.reserved, err = maintain.Reserved(ctx, t.cfg.Core, codes); err != nil {
			return nil, err
		}
	}
	start := func(i int) {
		b.start(i, func(ctx context.Context) (err error) {
			results[i], err = t.admit(ctx, arrivals[i])
			return err
		})
	}
	var chained []int
	for i, a := range arrivals {
		if results[i].Error == nil && a.chained {
			chained = append(chained, i)
		} else if results[i].Error == nil {
			start(i)
		}
	}
	// Side by side, the two halves of a loop would each miss the other.
	for _, i := range chained {
		b.wait()
		start(i)
	}
	return results, nil
}

// check applies the rules of a create, except that a link may already be expired or deleted, may
// lead to another link, and may have any code that a path can carry.
func (t *intake) check(record jsontext.Value) (a arrival, err error) {
	var in wire.Record
	if err := decode(record, &in); err != nil {
		return a, err
	}
	if a.ownerNamed = t.request.admin() && in.Owner != ""; !a.ownerNamed {
		in.Owner = t.request.Caller.Owner
	}
	in.Locked = in.Locked && t.request.admin() && !in.Deleted
	a.link = fromRecord(in)
	t.request.sign(&a.link)
	link, now := &a.link, t.cfg.Core.Now()
	if link.Namespace, err = t.namespace(in.Domain); err != nil {
		return a, err
	}
	link.Alias, link.RedirectStatus = in.Code != "" && !in.Generated, cmp.Or(in.RedirectStatus, http.StatusFound)
	if in.Code == "" {
		a.fingerprint = in.Fingerprint()
	}
	link.LongURL, err = t.importedDestination(link.LongURL)
	if in.Code != "" && (in.Deleted || t.cfg.Core.Lapsed(*link) || link.Expired(now) && err != nil) {
		choices.Erase(link) // a link that is gone only keeps its code from being used again
	} else if err != nil {
		return a, invalid("long_url", err)
	}
	a.chained = t.leadsTo(link.LongURL) != nil
	for _, f := range t.fieldsWhere(func(f field) bool { return f.name != "long_url" }) {
		if err := f.check(link); err != nil {
			return a, err
		}
	}
	if in.Code != "" {
		link.Code, err = validate.ImportedCode(in.Code, t.request.admin())
	}
	require := func(ok bool, field, rule string) error {
		if ok {
			return nil
		}
		return wire.Invalidf(field, "%s", rule)
	}
	err = cmp.Or(
		invalid("code", cmp.Or(err, t.checkPrefix(t.request.Caller, link.Key))),
		invalid("owner", validate.Owner(in.Owner)),
		require(in.CreatedAt.IsZero() || in.CreatedAt.Unix() >= 0, "created_at", "is before 1970"),
		// It would head every list until then. A day allows for a wrong zone.
		require(in.CreatedAt.Before(now.Add(24*time.Hour)), "created_at", "is in the future"),
		require(in.ImportedClicks >= 0, "imported_clicks", "is negative"),
		require(in.Version >= 0 && in.Version < 1<<53, "version", "is out of range"),
		require(in.SpentClicks >= 0 && in.SpentClicks <= validate.MaxClicks, "spent_clicks", "is out of range"),
		require(in.Password == "" || in.PasswordHash == "", "password", "give either it or password_hash"),
	)
	if err != nil {
		return a, err
	}
	return a, t.finishRules(record, in, link)
}

// namespace lets an admin import onto a removed domain too, so that an installation moves whole.
func (t *intake) namespace(name string) (string, error) {
	if _, planned := slices.BinarySearch(t.newDomains, name); planned {
		return t.namespaceOf("domain", name)
	}
	d, err := t.domainFor(t.request, name, func(d *domains.Domain) error {
		if d.State == domains.Removed && t.request.admin() {
			return nil
		}
		return t.request.mayAddLinks(d)
	})
	if err != nil {
		return "", err
	}
	return d.Namespace, nil
}

// admit returns 201 for a new link and 200 for one that is there. It never changes a link.
func (t *intake) admit(ctx context.Context, a arrival) (result wire.ImportResult, err error) {
	if a.fingerprint != "" {
		// The prefix keeps these apart from the codes of the hash strategy.
		a.link.Code = strategy.Hash(t.cfg.Core.Secret(), a.link.Owner, "import "+a.fingerprint, 0)
	}
	if err := t.allow(ctx, a); err != nil {
		return result, err
	}
	result.ShortURL = t.shortURL(a.link.Key)
	err = t.place(ctx, a.link)
	if err == nil && a.chained && !t.dryRun {
		err = t.recheckChain(ctx, a.link)
	}
	taken, isTaken := errors.AsType[*core.TakenError](err)
	if !isTaken && !errors.Is(err, core.ErrReserved) {
		result.Status = http.StatusCreated
		return result, err
	}
	// Of another owner's link the caller learns only what a create would tell.
	if !isTaken || !t.request.owns(taken.Link) {
		return result, wire.Problemf(http.StatusConflict, "%q is taken", a.link.Code).In("code")
	}
	// With 59 bits, a made code that its owner has is this record's, however it was edited since.
	difference := a.differs(taken.Link, t.cfg.Core.Now())
	if difference == "" && !taken.Link.Deleted && !t.decidesAlike(a.link, t.visible(taken.Link)) {
		difference = "has other rules"
	}
	if difference != "" && a.fingerprint == "" {
		return result, wire.Problemf(http.StatusConflict, "%q is taken by a link that %s", a.link.Code, difference).In("code")
	}
	if result.Status = http.StatusOK; !taken.Link.Deleted {
		a.link.LongURL, taken.Link = t.visible(a.link).LongURL, t.visible(taken.Link)
		result.Differs = t.differences(a.link, taken.Link)
	}
	return result, nil
}

// allow makes the checks that need the store.
func (t *intake) allow(ctx context.Context, a arrival) error {
	if err := t.checkShadow(ctx, t.request, a.link.Key); err != nil {
		return err
	}
	if a.chained {
		if err := t.checkChain(ctx, a.link, t.planned); err != nil {
			return err
		}
		if t.dryRun {
			t.planned[a.link.Key] = a.link.LongURL
		}
	}
	return t.allowNew(ctx, a.link, t.dryRun)
}

func (t *intake) place(ctx context.Context, link store.Link) error {
	if !t.dryRun {
		return t.write(ctx, link)
	}
	row, err := t.cfg.Core.Peek(ctx, link.Key)
	switch {
	case err == nil:
		return &core.TakenError{Link: row}
	case !errors.Is(err, store.ErrNotFound):
		return err
	case !t.reserved[link.Code]:
		return nil
	}
	if spent, err := t.cfg.Core.SpentElsewhere(ctx, link.Key); err != nil || spent {
		return err
	}
	return core.ErrReserved
}

func (t *intake) write(ctx context.Context, link store.Link) error {
	written, err := t.screen(ctx, link)
	if err != nil {
		return err
	}
	var stored store.Link
	defer written(&stored)
	if t.moved {
		stored, err = t.cfg.Core.Restore(ctx, link)
	} else {
		stored, err = t.createNamed(ctx, link, t.cfg.Core.ImportNamed)
	}
	if err == nil {
		t.metrics.imported.Inc()
	}
	return err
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
