package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"hopring/edge/internal/core"
	"hopring/edge/internal/policy/auth"
	"hopring/internal/clicks"
	"hopring/internal/linkkey"
	"hopring/internal/retry"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	// erasedPrefix starts the name that takes an erased owner's place.
	erasedPrefix = "erased-"
	// erasureLife is how long an erasure can be resumed.
	erasureLife = 30 * 24 * time.Hour
	// editLag is how long a node may go on redirecting a deleted link (P3).
	editLag = time.Second
	// notedKeys fit one item of the archive, and notesRead are read at a time.
	notedKeys, notesRead = 250, 64
	purgeTime            = 20 * time.Second
)

// An erasureCursor is all of an erasure's state, so that any node can take its next step.
type erasureCursor struct {
	Stage string
	// Alias takes the owner's place in its rows. By that a later erasure finds them, and clicks that came late.
	Alias string
	Began time.Time
	// Quiet is when the nodes will have flushed the last clicks of the links that were open.
	Quiet time.Time
	// At is the place in the stage's list or scan.
	At string
	// Scanned is set at the scan's end, and Checked once the owner's list has been found empty after it.
	Scanned, Checked bool
	// Group holds so many Notes, which name the Noted links whose clicks are to go next. An erasure of clicks
	// may rewrite all statistics, so it is given many links at once.
	Group        string
	Notes, Noted int
}

// An erasure is one step of the work.
type erasure struct {
	*Server
	erasureCursor
	request *Request
	owner   string

	mu   sync.Mutex // for the work on links, side by side
	step wire.OwnerStep
}

func (s *Server) eraseOwner(r *Request) error {
	var in wire.OwnerErasure
	owner, err := r.pathOwner()
	if err = cmp.Or(err, r.decode(&in), s.needPaging()); err != nil {
		return err
	} else if in.Confirm != owner {
		return wire.Invalidf("confirm", "must repeat the owner's name, as an erasure cannot be undone")
	} else if owner == r.Caller.Owner {
		return wire.Problemf(http.StatusConflict, "an owner cannot erase itself, as that revokes its keys; use the key of an admin with another owner")
	}
	e := &erasure{Server: s, request: r, owner: owner}
	if err := e.resume(in.Cursor); err != nil {
		return err
	}
	err = e.advance()
	if in.Cursor == "" {
		err = s.audit(r, err, "owner.erase", owner, "begun")
	} else if err == nil && e.Stage == "" {
		err = s.audit(r, nil, "owner.erase", owner, "finished")
	}
	if err != nil {
		return err
	}
	if e.step.Stage = e.Stage; e.Stage != "" {
		e.step.NextCursor, _ = e.seal().Wrap("erasure of "+owner, e.erasureCursor) // text, numbers and times of today always encode
	}
	return r.reply(http.StatusOK, e.step)
}

func (e *erasure) seal() auth.Seal { return auth.Seal{Node: e.cfg.Core} }

func (e *erasure) resume(cursor string) error {
	if cursor == "" {
		e.Stage, e.Began = wire.StageKeys, e.cfg.Core.Now()
		e.Alias = erasedPrefix + e.seal().Derive("erased", e.owner)[:16]
		e.newGroup()
	} else if !e.seal().Unwrap("erasure of "+e.owner, cursor, &e.erasureCursor) || e.cfg.Core.Now().Sub(e.Began) > erasureLife {
		return badStepCursor()
	}
	return nil
}

func (e *erasure) newGroup() { e.Group, e.Notes, e.Noted = "erasure "+rand.Text(), 0, 0 }

// expectClicks notes that a link may have been open until a time.
func (e *erasure) expectClicks(until time.Time) {
	if quiet := until.Add(editLag + e.cfg.ClickFlush*3/2); quiet.After(e.Quiet) {
		e.Quiet = quiet
	}
}

func (e *erasure) advance() error {
	ctx := e.request.Ctx
	if wait := e.Quiet.Sub(e.cfg.Core.Now()); wait > 0 && (e.Stage == wire.StageWait || e.Stage == wire.StageClicks) {
		retry.Sleep(ctx, min(wait, stepTime))
		return nil
	}
	switch e.Stage {
	case wire.StageKeys:
		e.Stage = wire.StageLinks
		return e.revokeKeys(ctx, false)
	case wire.StageLinks:
		return e.closeListed(ctx)
	case wire.StageWait, wire.StageScan:
		return e.scan(ctx)
	case wire.StageClicks:
		return e.dropClicks(ctx)
	}
	return e.purgeLists(ctx)
}

// revokeKeys comes first, so that nothing new arrives. It comes last too, and only then takes their
// names, by which an admin may ask for the erasure again.
func (e *erasure) revokeKeys(ctx context.Context, last bool) error {
	if e.sso != nil {
		if err := e.sso.sessions.EndOwners(ctx, e.owner); err != nil {
			return err
		}
	}
	if err := e.events.EraseOwner(ctx, e.owner); err != nil {
		return err
	}
	if err := e.eraseWebhooks(ctx, e.owner); err != nil {
		return err
	}
	return e.cfg.Core.ScanAPIKeys(ctx, func(key store.APIKey) error {
		if key.Owner != e.owner {
			return nil
		} else if !key.Revoked {
			e.step.Keys++
		}
		if err := e.cfg.Core.RevokeAPIKey(ctx, key.ID); err != nil || !last {
			return err
		}
		key.Name, key.Owner, key.Revoked = "", e.Alias, true
		return e.cfg.Core.PutAPIKey(ctx, key)
	})
}

// closeListed stops the redirects without waiting for the scan, which may take hours.
func (e *erasure) closeListed(ctx context.Context) (err error) {
	if e.At, err = e.listStep(ctx, store.ListQuery{Owner: e.owner, Cursor: e.At}, func(links []store.Link) error {
		return e.all(links, func(ctx context.Context, link store.Link) error { _, err := e.blank(ctx, link); return err })
	}); e.At == "" {
		e.Stage = wire.StageWait
	}
	e.expectClicks(e.cfg.Core.Now())
	return err
}

func (e *erasure) all(links []store.Link, work func(context.Context, store.Link) error) error {
	refusals, err := e.forEach(e.request, links, work)
	if refusal := cmp.Or(refusals...); refusal != nil {
		return refusal
	}
	return err
}

// blank leaves of a row only what keeps its code spent, whatever fields links gain. As with any delete,
// the history goes too, also at a repeat. It returns the row, which is untouched if it has just gone to another owner.
func (e *erasure) blank(ctx context.Context, link store.Link) (store.Link, error) {
	var before store.Link
	link, err := e.cfg.Core.EditInBatch(ctx, link.Key, func(link *store.Link) error {
		if before = *link; !e.has(before) || before.Owner == e.Alias && before.Deleted {
			return core.ErrUnchanged
		}
		*link = store.Link{
			Key: link.Key, Owner: e.Alias, Deleted: true, Alias: link.Alias, RedirectStatus: http.StatusFound,
			Requires: link.Requires, CreatedAt: link.CreatedAt, CreateNonce: link.CreateNonce,
		}
		return nil
	})
	if err == nil && link.Version != before.Version {
		e.mu.Lock()
		e.step.Links++
		e.mu.Unlock()
	}
	return link, err
}

func (e *erasure) has(link store.Link) bool { return link.Owner == e.owner || link.Owner == e.Alias }

// scan finds the links that no list has too: those that were deleted before, and any that came late.
func (e *erasure) scan(ctx context.Context) error {
	var keys []string
	next, err := e.scanStep(ctx, linkkey.Unflatten(e.At), func(links []store.Link) (bool, error) {
		links = slices.DeleteFunc(slices.Clone(links), func(link store.Link) bool { return !e.has(link) })
		err := e.all(links, func(ctx context.Context, link store.Link) error {
			link, err := e.blank(ctx, link)
			if err != nil || !e.has(link) {
				return err
			}
			e.mu.Lock()
			keys = append(keys, linkkey.Flatten(link.Key))
			e.expectClicks(link.UpdatedAt)
			e.mu.Unlock()
			return e.cfg.Core.EraseCounter(ctx, link.Key)
		})
		return !e.isFull(len(keys)), err
	})
	for part := range slices.Chunk(keys, notedKeys) {
		if err == nil {
			e.Notes++
			err = e.cfg.Core.PutItem(ctx, store.Item{
				Group: e.Group, Key: fmt.Sprint(e.Notes), Data: []byte(strings.Join(part, "\n")), Until: e.Began.Add(erasureLife + time.Hour),
			})
		}
	}
	e.Stage, e.At, e.Scanned = wire.StageScan, linkkey.Flatten(next), next == store.Key{}
	if e.Noted += len(keys); e.Scanned || e.isFull(0) {
		e.Stage = wire.StageClicks
	}
	return err
}

// isFull leaves room for a page of the scan, and for what the tries of a step may have noted twice.
func (e *erasure) isFull(more int) bool { return e.Noted+more > clicks.MaxErased*9/10 }

func (e *erasure) dropClicks(ctx context.Context) error {
	var keys []store.Key
	for before, more := "", true; more; {
		notes, err := e.cfg.Core.Items(ctx, e.Group, before, notesRead)
		if err != nil {
			return err
		}
		for _, note := range notes {
			for flat := range strings.SplitSeq(string(note.Data), "\n") {
				keys = append(keys, linkkey.Unflatten(flat))
			}
			before = note.Key
		}
		more = len(notes) == notesRead
	}
	if len(keys) > 0 {
		if done, err := e.eraseClicks(ctx, keys); err != nil || !done {
			retry.Sleep(ctx, time.Second)
			return err
		}
	}
	group := e.Group
	if e.newGroup(); e.Scanned {
		e.Stage = wire.StageLists
	} else {
		e.Stage = wire.StageScan
	}
	return e.cfg.Core.DeleteItems(ctx, group)
}

func (e *erasure) purgeLists(ctx context.Context) (err error) {
	// A link that came after the scan would vanish from its owner's list, and stay open.
	if !e.Checked {
		e.At, err = e.listStep(ctx, store.ListQuery{Owner: e.owner, Cursor: e.At}, refuseAny)
		e.Checked = e.At == ""
		return err
	}
	brief, cancel := context.WithTimeout(ctx, purgeTime)
	defer cancel()
	if e.At, err = e.cfg.Core.PurgeLists(brief, e.owner, e.At); err != nil || e.At != "" {
		return err
	}
	e.Stage = ""
	return e.revokeKeys(ctx, true)
}

func refuseAny(links []store.Link) error {
	if len(links) > 0 {
		return wire.Problemf(http.StatusConflict, "the owner has had new links since the erasure began; stop whatever makes them, and begin again")
	}
	return nil
}
