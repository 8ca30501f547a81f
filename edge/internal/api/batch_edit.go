package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hopring/edge/internal/web/visit"
	"hopring/internal/fair"
	"hopring/internal/wire"
	"hopring/store"
)

// batchTime is how long a request works on many links.
const batchTime = 45 * time.Second

func (s *Server) mountBatchEdit() {
	s.add(route{method: http.MethodPost, path: wire.BatchEditPath, access: anyKey, load: upload, maxBody: 16 << 20, timeout: batchTime, handle: s.editBatch})
}

// An editItem is a valid item of a batch of edits.
type editItem struct {
	key   store.Key
	terms editTerms
	// patch is nil for a delete.
	patch *batchPatch
}

// A batchPatch is shared by the items that spell it alike.
type batchPatch struct {
	patch
	// password is the one that the patch sets. checks tells, by a link's hash, whether it has it already.
	password string
	checks   sync.Map
}

// An itemEnd tells the next item for the same link when it may go.
type itemEnd struct {
	done chan struct{}
	// settled is false for an item that its client will send again, and that none may overtake.
	settled bool
}

func (s *Server) editBatch(r *Request) error {
	var in struct {
		URLs items `json:"urls"`
	}
	if err := s.openBatch(r, &in, "urls", &in.URLs, func() Class { return ClassWrite }); err != nil {
		return err
	}
	client := fair.ClientOf(r.Ctx)
	client.Urgent = client.Admin
	r.Ctx = fair.As(r.Ctx, client)
	results := s.editAll(r, in.URLs)
	_ = s.cfg.Core.Sync() // so that this node serves the edits at once; if it fails, a later one keeps P3
	return r.reply(http.StatusOK, wire.BatchResults{Results: results})
}

func (s *Server) editAll(r *Request, list items) []wire.Result {
	results := make([]wire.Result, len(list))
	b := s.batchFor(r, results)
	defer b.wait()
	patches, latest := map[string]*batchPatch{}, map[store.Key]*itemEnd{}
	for i, body := range list {
		item, err := s.readEditItem(r, body, patches)
		// Where case is ignored, two spellings are one link. Elsewhere it does no harm to keep their order.
		name := store.Key{Namespace: item.key.Namespace, Code: visit.LowerCase(item.key.Code)}
		if err != nil {
			if b.fail(i, err); !settles(err) {
				latest[name] = nil
			}
			continue
		}
		earlier, follows := latest[name]
		end := &itemEnd{done: make(chan struct{})}
		if latest[name] = nil; b.start(i, func(ctx context.Context) (err error) {
			defer close(end.done)
			if follows && (!earlier.wait() || b.outOfTime()) {
				return wire.Problemf(http.StatusServiceUnavailable, "not tried, as an earlier item for this link must come first; send it again")
			}
			results[i], err = s.applyItem(ctx, r, item)
			end.settled = settles(err)
			return err
		}) {
			latest[name] = end
		}
	}
	return results
}

// wait reports whether an item is settled. A nil one was not tried.
func (e *itemEnd) wait() bool {
	if e == nil {
		return false
	}
	<-e.done
	return e.settled
}

// settles reports whether an outcome is one that sending the item again would not mend.
func settles(err error) bool { return err == nil || wire.StatusOf(err)/100 == 4 }

func (s *Server) readEditItem(r *Request, body []byte, patches map[string]*batchPatch) (item editItem, err error) {
	var in struct {
		Code    string         `json:"code"`
		Domain  string         `json:"domain"`
		Patch   jsontext.Value `json:"patch"`
		Delete  bool           `json:"delete"`
		Version *int64         `json:"version"`
	}
	if len(body) > defaultMaxBody {
		return item, wire.Problemf(http.StatusRequestEntityTooLarge, "one edit may take at most %d bytes", defaultMaxBody)
	} else if err := decode(body, &in); err != nil {
		return item, err
	}
	switch {
	case in.Code == "":
		return item, wire.Invalidf("code", "is required")
	case in.Delete && in.Patch != nil:
		return item, wire.Invalidf("patch", "cannot go with delete")
	case !in.Delete && in.Patch.Kind() != '{':
		return item, wire.Invalidf("patch", "must be an object, unless delete is true")
	case in.Version != nil && *in.Version < 1:
		return item, wire.Invalidf("version", "must be 1 or more")
	case in.Version != nil:
		item.terms.versions = []int64{*in.Version}
	}
	item.terms.onlyIfChanged, item.terms.inBatch = true, true
	if item.key, err = s.linkKey(r, in.Domain, in.Code); err != nil || in.Delete {
		return item, err
	}
	if item.patch = patches[string(in.Patch)]; item.patch == nil {
		p, err := s.readPatch(r, in.Patch)
		if err != nil {
			return item, err
		}
		var secret struct{ Password string }
		_ = json.Unmarshal(in.Patch, &secret) // readPatch has checked it
		item.patch = &batchPatch{patch: p, password: secret.Password}
		patches[string(in.Patch)] = item.patch
	}
	return item, nil
}

func (s *Server) applyItem(ctx context.Context, r *Request, item editItem) (wire.Result, error) {
	if item.patch == nil {
		link, err := s.deleteLink(ctx, r, item.key, item.terms)
		return wire.Result{Status: http.StatusNoContent, Unchanged: !link.changed}, blameVersion(err)
	}
	p, err := s.keepPassword(ctx, r, item.key, item.patch)
	if err != nil {
		return wire.Result{}, err
	}
	link, err := s.patchLink(ctx, r, item.key, p, item.terms)
	return wire.Result{Status: http.StatusOK, Link: new(s.show(link.Link)), Unchanged: !link.changed}, blameVersion(err)
}

// blameVersion rewords a refusal that speaks of a header, which an item does not have.
func blameVersion(err error) error {
	if wire.StatusOf(err) == http.StatusPreconditionFailed {
		return wire.Problemf(http.StatusPreconditionFailed, "the link has changed since, and was left as it is").In("version")
	}
	return err
}

// keepPassword leaves a link its hash if that is of the patch's password. Each hash has a new salt, so a
// batch that is sent again would otherwise change every link again.
func (s *Server) keepPassword(ctx context.Context, r *Request, key store.Key, shared *batchPatch) (patch, error) {
	p := shared.patch
	if shared.password == "" {
		return p, nil
	}
	link, err := s.cfg.Core.Peek(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return p, nil
	} else if err != nil || !r.owns(link) || link.Version == 1 || link.PasswordHash == "" {
		return p, err
	}
	check, _ := shared.checks.LoadOrStore(link.PasswordHash, sync.OnceValues(func() (bool, error) {
		return s.cfg.Passwords.Check(ctx, link.PasswordHash, shared.password, func(bool) bool { return true })
	}))
	same, err := check.(func() (bool, error))()
	if same {
		p.values.PasswordHash = link.PasswordHash
	}
	return p, err
}
