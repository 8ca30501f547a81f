package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/wire"
	"hopring/store"
)

// editTerms say when and how a link is changed. The zero value always makes a version.
type editTerms struct {
	// versions, if there are any, are those that the link may have. Otherwise the edit gets 412.
	versions []int64
	// onlyIfChanged writes nothing if the link would stay as it is. A new password is always a change.
	onlyIfChanged bool
	// inBatch does not wait until this node serves the edit. The batch calls Core.Sync at its end.
	inBatch bool
}

// edited is a link after an edit. Changed is false if onlyIfChanged has spared the write.
type edited struct {
	store.Link
	changed bool
}

func (s *Server) patch(r *Request) error {
	p, err := s.readPatch(r, r.HTTP.PostBody())
	if err != nil {
		return err
	}
	return s.patchOne(r, p)
}

func (s *Server) patchOne(r *Request, p patch) error {
	key, err := s.pathKey(r)
	if err != nil {
		return err
	}
	link, err := s.patchLink(r.Ctx, r, key, p, r.ifMatch())
	if err != nil {
		return err
	}
	return s.replyEdited(r, link.Link)
}

func (s *Server) replyEdited(r *Request, link store.Link) error {
	shown := s.show(link)
	shown.Health = s.healthOf(r, link)[0]
	shown.ClicksLeft, _ = s.clicksLeft(r, link) // the edit has been made, and must not seem to have failed
	return replyLink(r, http.StatusOK, shown)
}

func (s *Server) delete(r *Request) error {
	key, err := s.pathKey(r)
	if err != nil {
		return err
	}
	if _, err := s.deleteLink(r.Ctx, r, key, r.ifMatch()); err != nil {
		return err
	}
	return r.noContent()
}

// errChainUnchecked interrupts an edit for reads that need turns of their own.
var errChainUnchecked = errors.New("the link's chain has yet to be checked")

// patchLink applies a patch for r's caller, with every check. As a rule it reads the store once.
// Like deleteLink, it may run for many links of one request at once.
func (s *Server) patchLink(ctx context.Context, r *Request, key store.Key, p patch, terms editTerms) (result edited, _ error) {
	d, err := s.domainFor(r, key.Namespace, r.mayUse)
	if err != nil {
		return edited{}, err
	}
	if p.owner != nil {
		if err := s.allowTransfer(ctx, r, key.Namespace, *p.owner); err != nil {
			return edited{}, err
		}
	}
	written, err := s.screen(ctx, p.values)
	if err != nil {
		return edited{}, err
	}
	defer written(&result.Link)
	var chain store.Link // as it was last checked
	for {
		chained := false
		link, err := s.editOwn(ctx, r, d, key.Code, terms, func(link *store.Link) error {
			if link.Deleted {
				return noSuchLink()
			}
			prev := *link
			if err := terms.precondition(prev); err != nil {
				return err
			}
			if err := s.applyPatch(p, link); err != nil {
				return err
			}
			link.Locked = s.lockAfter(ctx, r, p, prev, *link)
			if terms.onlyIfChanged && s.sameLink(prev, *link) {
				return core.ErrUnchanged
			}
			if chained = s.mayCloseLoop(p, *link); chained && chain.LongURL != link.LongURL {
				chain = *link
				return core.Unseen(errChainUnchecked)
			}
			return s.allowEdit(ctx, prev, *link)
		})
		switch {
		case err == nil && chained:
			return link, s.recheckChain(ctx, link.Link)
		case !errors.Is(err, errChainUnchecked):
			return link, err
		case p.names("long_url"):
			err = s.checkNewChain(ctx, chain)
		default:
			err = s.checkChain(ctx, chain, nil)
		}
		if err != nil {
			return edited{}, err
		}
	}
}

// mayCloseLoop is true also for enabling, as the link may have been disabled for being in a loop.
func (s *Server) mayCloseLoop(p patch, link store.Link) bool {
	if p.names("long_url") {
		return s.chained(link)
	}
	return p.disabled != nil && !link.Disabled && s.leadsTo(link.LongURL) != nil
}

// deleteLink succeeds on a deleted link, so that a retry settles an unknown outcome, and finishes erasing
// the history. An owner who may no longer use a domain can still delete there.
func (s *Server) deleteLink(ctx context.Context, r *Request, key store.Key, terms editTerms) (edited, error) {
	d, err := s.domainFor(r, key.Namespace, anyDomain)
	if err != nil {
		return edited{}, err
	}
	return s.editOwn(ctx, r, d, key.Code, terms, func(link *store.Link) error {
		prev := *link
		if err := terms.precondition(prev); err != nil && !prev.Deleted {
			return err
		}
		link.Deleted, link.Locked, link.SpentClicks = true, false, 0
		for _, f := range s.fields {
			if !f.outlivesDelete {
				f.copy(link, new(store.Link))
			}
		}
		if terms.onlyIfChanged && s.sameLink(prev, *link) {
			return core.ErrUnchanged
		}
		return nil
	})
}

// editOwn edits the link that a code stands for, if the version that it reads is the caller's.
func (s *Server) editOwn(ctx context.Context, r *Request, d *domains.Domain, code string, terms editTerms, change func(*store.Link) error) (link edited, err error) {
	edit := s.cfg.Core.Edit
	if terms.inBatch {
		edit = s.cfg.Core.EditInBatch
	}
	unknown := func() error { return cmp.Or(r.mayUse(d), noSuchLink()) }
	for _, code := range spellings(d, code) {
		link.Link, err = edit(ctx, store.Key{Namespace: d.Namespace, Code: code}, func(next *store.Link) error {
			if !r.owns(*next) {
				return core.Unseen(unknown())
			}
			if next.Locked && !next.Deleted && !r.admin() {
				return wire.Problemf(http.StatusForbidden, "an admin has locked this link, and only an admin can change or unlock it")
			}
			refusal := change(next)
			r.sign(next)
			link.changed = refusal == nil
			return refusal
		})
		if !errors.Is(err, store.ErrNotFound) {
			return link, err
		}
	}
	return edited{}, unknown()
}

// sameLink reports whether an edit would change nothing but the version.
func (s *Server) sameLink(a, b store.Link) bool {
	return len(s.changedMembers(a, b)) == 0 && a.Deleted == b.Deleted && slices.Equal(a.Requires, b.Requires)
}

// pathKey is linkKey for the link that a request's path and query name.
func (s *Server) pathKey(r *Request) (store.Key, error) {
	return s.linkKey(r, r.query("domain"), r.param("code"))
}

// linkKey reads a client's name for a link. Where case is ignored, the link's own code may be in small letters.
func (s *Server) linkKey(r *Request, domain, code string) (store.Key, error) {
	d, err := s.domainFor(r, domain, anyDomain)
	if err != nil {
		return store.Key{}, err
	}
	// Cassandra would fail on a key that is not text, and that is no outage.
	if code = norm.NFC.String(code); code == "" || !utf8.ValidString(code) || utf8.RuneCountInString(code) > validate.MaxAlias {
		return store.Key{}, noSuchLink()
	}
	return store.Key{Namespace: d.Namespace, Code: code}, nil
}

// ifMatch reads the header. A bare version counts too, as shells tend to eat the quotes.
func (r *Request) ifMatch() (terms editTerms) {
	for _, header := range r.HTTP.Request.Header.PeekAll("If-Match") {
		for tag := range strings.SplitSeq(string(header), ",") {
			if tag = strings.TrimSpace(tag); tag == "*" {
				return editTerms{}
			}
			version, _ := strconv.ParseInt(strings.Trim(tag, `"`), 10, 64)
			if tag != etag(version) && `"`+tag+`"` != etag(version) {
				version = 0 // which no link has
			}
			terms.versions = append(terms.versions, version)
		}
	}
	return terms
}

func (t editTerms) precondition(link store.Link) error {
	if len(t.versions) == 0 || slices.Contains(t.versions, link.Version) {
		return nil
	}
	return wire.Problemf(http.StatusPreconditionFailed, "the link has changed, and its ETag is now %s", etag(link.Version)).In("If-Match")
}
