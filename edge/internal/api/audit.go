package api

import (
	"errors"
	"net/http"
	"strings"

	"hopring/edge/internal/core"
	"hopring/edge/internal/policy/audit"
	"hopring/internal/fair"
	"hopring/internal/wire"
)

const maxDetail = 2000

func (s *Server) mountAudit() {
	s.changes = audit.New(s.cfg.Core, s.log)
	s.add(route{method: http.MethodGet, path: wire.AuditPath, class: ClassRead, query: []string{"limit", "cursor"}, handle: s.listChanges})
}

// audit records a change that the caller asked for, by its outcome, which it returns. A refusal is no
// change, and any other failure may be one. The detail is for people, and holds no secret.
func (s *Server) audit(r *Request, outcome error, action, target, detail string) error {
	untried := errors.Is(outcome, core.ErrCutOff) || errors.Is(outcome, fair.ErrShare) || errors.Is(outcome, fair.ErrFull)
	if untried || wire.StatusOf(outcome)/100 == 4 {
		return outcome
	}
	if len(detail) > maxDetail {
		detail = strings.ToValidUTF8(detail[:maxDetail], "") + "…"
	}
	s.changes.Record(r.detached(), wire.Change{By: r.Caller, Action: action, Target: target, Detail: detail, Unsure: outcome != nil})
	return outcome
}

func (s *Server) listChanges(r *Request) error {
	limit, err := r.queryInt("limit", defaultPage, 1, wire.MaxBatch)
	if err != nil {
		return err
	}
	page, err := s.changes.Page(r.Ctx, r.query("cursor"), limit)
	if errors.Is(err, audit.ErrBadCursor) {
		return invalid("cursor", err)
	} else if err != nil {
		return err
	}
	return r.reply(http.StatusOK, page)
}

// Close ends the server's work in the background, after its last request.
func (s *Server) Close() error {
	s.changes.Close()
	return nil
}
