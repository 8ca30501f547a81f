package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/strategy"
	"hopring/edge/internal/events"
	"hopring/edge/internal/policy/validate"
	"hopring/edge/internal/web/visit"
	"hopring/internal/fair"
	"hopring/internal/hostname"
	"hopring/internal/linkkey"
	"hopring/internal/wire"
	"hopring/store"
)

// maxProposals is generous for the hash strategy, which passes over each of the owner's earlier
// links to a URL that has since expired, been deleted or been pointed elsewhere.
const maxProposals = 100

// A draft is a valid link that has yet to be stored. Only an alias has its code.
type draft struct {
	link     store.Link
	strategy string
	// spelled is the alias as it was asked for, before any lowering.
	spelled string
	caller  *Request
	// once is nil unless the request has an Idempotency-Key. Index is the link's place in the request.
	once  *once
	index int
}

func (s *Server) createOne(r *Request) error {
	o, err := s.openOnce(r, items{r.HTTP.PostBody()})
	if err != nil {
		return err
	}
	var link wire.Link
	d, err := s.draft(r, r.HTTP.PostBody())
	if o != nil {
		link, err = o.createOne(d, err)
	} else if err == nil {
		link, err = s.create(r.Ctx, d)
	}
	if err != nil {
		return err
	}
	return s.replyCreated(r, link)
}

func (s *Server) replyCreated(r *Request, link wire.Link) error {
	location := s.cfg.Prefix + wire.LinkPath(link.Code)
	if link.Domain != "" && link.Domain != hostname.Default {
		location += "?domain=" + link.Domain
	}
	r.HTTP.Response.Header.Set("Location", location)
	return replyLink(r, http.StatusCreated, link)
}

func (s *Server) createBatch(r *Request) error {
	var in struct {
		URLs items `json:"urls"`
	}
	if err := s.openBatch(r, &in, "urls", &in.URLs, func() Class { return ClassCreate }); err != nil {
		return err
	}
	var results []wire.Result
	o, err := s.openOnce(r, in.URLs)
	if o != nil {
		results, err = o.createBatch()
	} else if err == nil {
		results = s.createAll(r, in.URLs)
	}
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, wire.BatchResults{Results: results})
}

func (s *Server) createAll(r *Request, list items) []wire.Result {
	results := make([]wire.Result, len(list))
	s.batchFor(r, results).createMissing(list, results, nil)
	return results
}

func (s *Server) batchFor(r *Request, results []wire.Result) *batch {
	return &batch{Server: s, request: r, refuse: func(i int, p *wire.Problem) { results[i] = wire.Result{Status: p.Status, Error: p} }}
}

// createMissing makes the links whose results have no status yet.
func (b *batch) createMissing(list items, results []wire.Result, o *once) {
	var together events.Group
	defer b.finishCreates(&together, results)
	// aliases holds the end of the latest attempt at each, so that the first to ask for one gets it.
	aliases := map[store.Key]chan struct{}{}
	for i, item := range list {
		if results[i].Status != 0 {
			continue
		}
		if len(item) > defaultMaxBody {
			b.fail(i, wire.Problemf(http.StatusRequestEntityTooLarge, "one link may take at most %d bytes", defaultMaxBody))
			continue
		}
		d, err := b.draft(b.request, item)
		if err != nil {
			b.fail(i, err)
			continue
		}
		d.once, d.index = o, i
		earlier, done := aliases[d.link.Key], make(chan struct{})
		started := b.start(i, func(ctx context.Context) error {
			defer close(done)
			if earlier != nil {
				<-earlier
			}
			link, err := b.create(together.Join(ctx), d)
			results[i] = wire.Result{Status: http.StatusCreated, Link: &link}
			return err
		})
		if started && d.link.Alias {
			aliases[d.link.Key] = done
		}
	}
}

// finishCreates waits for the links and then for their events, without which none may be acknowledged.
func (b *batch) finishCreates(together *events.Group, results []wire.Result) {
	b.wait()
	err := together.Wait(b.request.Ctx)
	for i := 0; err != nil && i < len(results); i++ {
		if results[i].Link != nil {
			b.fail(i, err)
		}
	}
}

func (s *Server) draft(r *Request, body []byte) (draft, error) {
	m, err := s.readMembers(body, "custom_alias", "strategy", "domain")
	if err != nil {
		return draft{}, err
	}
	return s.draftOf(r, m)
}

// draftOf hashes the password last, as that is dear.
func (s *Server) draftOf(r *Request, m members) (draft, error) {
	d, err := s.readDraft(r, m)
	if err == nil {
		err = s.readPassword(r, m, &d.link)
	}
	if err == nil {
		err = s.completeRules(&d.link)
	}
	return d, err
}

func (s *Server) readDraft(r *Request, m members) (draft, error) {
	var alias, asked *string
	var name string
	if err := cmp.Or(m.decode("custom_alias", &alias), m.decode("strategy", &asked), m.decode("domain", &name)); err != nil {
		return draft{}, err
	}
	domain, err := s.domainFor(r, name, r.mayAddLinks)
	if err != nil {
		return draft{}, err
	}
	d := draft{caller: r, strategy: *cmp.Or(asked, new("range"))}
	if d.link, err = readFields(m, s.fields); err != nil {
		return d, err
	}
	d.link.Namespace, d.link.Owner = domain.Namespace, r.owner()
	r.sign(&d.link)
	switch {
	case !slices.Contains([]string{"range", "random", "hash", "snowflake"}, d.strategy):
		return d, wire.Invalidf("strategy", "must be range, random, hash or snowflake")
	case d.strategy == "hash" && r.Caller.Owner == "":
		// Anonymous callers share an owner, so they could test for each other's URLs.
		return d, wire.Invalidf("strategy", "hash needs a key")
	case alias == nil:
		return d, nil
	case d.strategy != "range":
		return d, wire.Invalidf("strategy", "chooses a code, and so does custom_alias; give one of them")
	}
	if d.link.Alias, d.spelled = true, norm.NFC.String(*alias); domain.IgnoreCase {
		*alias = visit.LowerCase(*alias)
	}
	if d.link.Code, err = validate.Alias(*alias); err == nil {
		err = s.checkPrefix(r.Caller, d.link.Key)
	}
	return d, invalid("custom_alias", err)
}

func (s *Server) create(ctx context.Context, d draft) (wire.Link, error) {
	if !s.chained(d.link) {
		return s.store(ctx, d)
	}
	if err := s.checkNewChain(ctx, d.link); err != nil {
		return wire.Link{}, err
	}
	link, err := s.store(ctx, d)
	if d.link.Code = link.Code; err == nil && !link.Existed {
		err = s.recheckChain(ctx, d.link)
	}
	return link, err
}

func (s *Server) store(ctx context.Context, d draft) (wire.Link, error) {
	if err := s.allowNew(ctx, d.link, false); err != nil {
		return wire.Link{}, err
	}
	written, err := s.screen(ctx, d.link)
	if err != nil {
		return wire.Link{}, err
	}
	var stored store.Link
	defer written(&stored)
	made := func(link store.Link, err error) (wire.Link, error) {
		if err != nil {
			return wire.Link{}, err
		}
		stored = link
		s.metrics.created.Inc()
		return s.showMade(d.caller, link), nil
	}
	switch {
	case d.link.Alias:
		return made(s.createAlias(ctx, d))
	case d.strategy == "range" && d.once == nil:
		return made(s.cfg.Core.Generate(ctx, d.link))
	case d.strategy == "range":
		d.link.Code = s.propose(d, 0)
		return made(s.insert(ctx, d))
	}
	for salt := range maxProposals {
		d.link.Code = s.propose(d, salt)
		link, err := s.insert(ctx, d)
		taken, collided := errors.AsType[*core.TakenError](err)
		if !collided {
			return made(link, err)
		}
		if old := taken.Link; d.strategy == "hash" && old.Owner == d.link.Owner && old.LongURL == d.link.LongURL &&
			!old.Deleted && !old.Expired(s.cfg.Core.Now()) && s.standsFor(old, d.link) {
			shown := s.show(old)
			shown.Existed, shown.Differs = true, s.differences(d.link, old)
			return shown, nil
		}
	}
	return wire.Link{}, wire.Problemf(http.StatusConflict, "all %d codes that it offers for this URL have been used; choose another", maxProposals).In("strategy")
}

// standsFor keeps the hash strategy from answering with a link that is more open than was asked for, or less.
func (s *Server) standsFor(old, asked store.Link) bool {
	return s.decidesAlike(old, asked) && asked.PasswordHash == "" && asked.MaxClicks == 0
}

// showMade shows a link to the caller who made it. By the time of a repeat, it may be another owner's.
func (s *Server) showMade(r *Request, link store.Link) wire.Link {
	if link.Owner != r.owner() && !r.admin() {
		link = store.Link{Key: link.Key, Owner: r.owner(), CreatedAt: link.CreatedAt, UpdatedAt: link.CreatedAt, RedirectStatus: http.StatusFound, Version: 1}
	}
	return s.show(link)
}

func (s *Server) propose(d draft, salt int) string {
	switch {
	case d.strategy == "hash":
		return strategy.Hash(s.cfg.Core.Secret(), d.link.Owner, d.link.LongURL, salt)
	case d.once != nil:
		return d.once.propose(d.strategy, d.index, salt)
	case d.strategy == "snowflake":
		return s.snowflake.Next(s.cfg.Core.Now())
	}
	return strategy.Random()
}

func aliasTaken(field, code string) error {
	return wire.Problemf(http.StatusConflict, "%q is taken; a code is never given out twice, even after expiry or deletion", code).In(field)
}

// createAlias says nothing of the link that has the code, which may be someone else's.
func (s *Server) createAlias(ctx context.Context, d draft) (store.Link, error) {
	taken := func(code string) error { return aliasTaken("custom_alias", code) }
	if d.spelled != d.link.Code {
		// A link with the very spelling would get the visits.
		if _, err := s.cfg.Core.Read(ctx, store.Key{Namespace: d.link.Namespace, Code: d.spelled}); !errors.Is(err, store.ErrNotFound) {
			return store.Link{}, cmp.Or(err, taken(d.spelled))
		}
	}
	if err := s.checkParents(ctx, d.caller, d.link.Key, "custom_alias"); err != nil {
		return store.Link{}, err
	}
	made, err := s.insert(ctx, d)
	if errors.As(err, new(*core.TakenError)) || errors.Is(err, core.ErrReserved) {
		return store.Link{}, taken(d.link.Code)
	}
	return made, err
}

// insert stores a draft under the code that it has been given.
func (s *Server) insert(ctx context.Context, d draft) (store.Link, error) {
	if d.once != nil {
		return d.once.insert(ctx, d.index, d.link)
	}
	return s.createNamed(ctx, d.link, s.cfg.Core.CreateNamed)
}

// createNamed sends the store one insert at a time for each code. Dozens of conditional writes to
// one Cassandra row keep pre-empting each other, until most of them time out.
func (s *Server) createNamed(ctx context.Context, link store.Link, insert func(context.Context, store.Link) (store.Link, error)) (store.Link, error) {
	// An alias that is taken stays taken. Other callers look at the row, so they need it from an
	// insert that began after they arrived.
	for fresh := link.Alias; ; fresh = true {
		led := false
		made, err, _ := s.inserts.Do(linkkey.Flatten(link.Key), func() (any, error) {
			led = true
			return insert(ctx, link)
		})
		switch {
		case led:
			return made.(store.Link), err
		case !fresh || errors.Is(err, fair.ErrShare): // that share may be another key's
		case err != nil:
			return store.Link{}, err
		default:
			return store.Link{}, &core.TakenError{Link: made.(store.Link)}
		}
	}
}
