package api

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"hopring/internal/feature"
	"hopring/internal/linkhistory"
	"hopring/internal/wire"
	"hopring/store"
)

func (s *Server) mountHistory() {
	const one = "/api/v1/urls/{code}"
	s.add(
		route{method: http.MethodGet, path: one + "/history", access: anyKey, class: ClassRead, query: []string{"domain", "limit", "cursor"}, handle: s.history},
		route{method: http.MethodPost, path: one + "/revert", access: anyKey, class: ClassWrite, load: light, query: []string{"domain"}, handle: s.revert},
	)
}

// sign names the caller as the author of a link's next version.
func (r *Request) sign(link *store.Link) {
	link.UpdatedBy, link.UpdatedByName = cmp.Or(r.Caller.ID, anonymousOwner), r.Caller.Name
	// A name may be a person's, and a deleted link's row stays for ever.
	if link.Deleted || link.UpdatedByName == link.UpdatedBy {
		link.UpdatedByName = ""
	}
}

// history answers for a deleted link too, to say who deleted it.
func (s *Server) history(r *Request) error {
	limit, err := r.queryInt("limit", 50, 1, wire.MaxHistoryPage)
	if err != nil {
		return err
	}
	link, err := s.ownRow(r)
	if err != nil {
		return err
	}
	from := link.Version
	if cursor := r.query("cursor"); cursor != "" {
		if from, err = strconv.ParseInt(cursor, 10, 64); err != nil || from < 1 {
			return wire.Invalidf("cursor", "must be the next_cursor of the page before")
		}
	}
	// One more tells what the last has changed, and whether there is another page.
	entries, err := s.versions(r.Ctx, link, from, limit+1)
	if err != nil {
		return err
	}
	page := wire.History{Versions: []wire.Version{}}
	for i, entry := range entries {
		if i == limit {
			page.NextCursor = strconv.FormatInt(entry.Link.Version, 10)
			break
		}
		var before linkhistory.Entry
		if i+1 < len(entries) {
			before = entries[i+1]
		}
		page.Versions = append(page.Versions, s.showVersion(entry.Link, before))
	}
	return r.reply(http.StatusOK, page)
}

// versions is Core.History, with the link itself at its top.
func (s *Server) versions(ctx context.Context, link store.Link, from int64, limit int) (entries []linkhistory.Entry, _ error) {
	if from >= link.Version {
		entries = append(entries, linkhistory.Entry{Link: linkhistory.Conceal(s.visible(link))})
	}
	earlier, err := s.cfg.Core.History(ctx, link, from, limit-len(entries))
	return append(entries, earlier...), err
}

// showVersion takes the next older entry that is known, or a zero one.
func (s *Server) showVersion(link store.Link, before linkhistory.Entry) wire.Version {
	v := wire.Version{Link: s.showWhole(link), Missing: link.Version - before.Link.Version - 1}
	if link.Version == 1 || v.Missing > 0 {
		return v
	}
	v.Changed = append([]string{}, s.changedMembers(before.Link, link)...)
	if v.UpdatedBy == "" && before.EditNonce == link.EditNonce {
		v.UpdatedBy, v.UpdatedByName = before.Editor, before.EditorName
	}
	return v
}

func (s *Server) revert(r *Request) error {
	link, err := s.ownLink(r)
	if err != nil {
		return err
	}
	var in wire.Revert
	if err := r.decode(&in); err != nil {
		return err
	} else if in.Version < 1 {
		return wire.Invalidf("version", "is required, and is 1 or more")
	}
	found, err := s.versions(r.Ctx, link, in.Version, 1)
	if err != nil {
		return err
	} else if len(found) == 0 || found[0].Link.Version != in.Version {
		return wire.Problemf(http.StatusNotFound, "the link's history has no version %d", in.Version).In("version")
	}
	p, err := s.patchBack(link, found[0].Link)
	if err != nil {
		return err
	}
	return s.patchOne(r, p)
}

// patchBack makes the patch that turns a link into an old version. The owner, the lock and the password
// stay, and so does the expiry if the old one has passed.
func (s *Server) patchBack(link, old store.Link) (patch, error) {
	switch {
	case old.LongURL == "":
		return patch{}, wire.Problemf(http.StatusConflict, "version %d had expired, and its destination is gone", old.Version).In("version")
	case feature.Lacks(old):
		return patch{}, wire.Problemf(http.StatusConflict, "version %d had rules that are lost, or that this release lacks", old.Version).In("version")
	}
	p := patch{values: old, needsPassword: old.PasswordHash != "", named: s.fieldsWhere(func(f field) bool {
		return f.name != "password" && (f.name != "expires_at" || !old.Expired(s.cfg.Core.Now()))
	})}
	if old.Disabled != link.Disabled {
		p.disabled = &old.Disabled
	}
	for _, f := range p.named {
		if err := f.check(&p.values); err != nil {
			return p, err
		}
	}
	return p, nil
}
