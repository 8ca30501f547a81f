package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"hopring/edge/internal/webhooks"
	"hopring/internal/wire"
)

// MountWebhooks adds their routes.
func (s *Server) MountWebhooks(m *webhooks.Manager) {
	const one = wire.WebhooksPath + "/{id}"
	s.webhooks = m
	s.add(
		route{method: http.MethodPost, path: wire.WebhooksPath, access: anyKey, class: ClassWrite, handle: s.createWebhook},
		route{method: http.MethodGet, path: wire.WebhooksPath, access: anyKey, class: ClassRead, timeout: batchTime, handle: s.listWebhooks},
		route{method: http.MethodGet, path: one, access: anyKey, class: ClassRead, load: light, handle: s.onWebhook(s.getWebhook)},
		route{method: http.MethodPatch, path: one, access: anyKey, class: ClassWrite, handle: s.onWebhook(s.editWebhook)},
		route{method: http.MethodDelete, path: one, access: anyKey, class: ClassWrite, handle: s.onWebhook(s.deleteWebhook)},
		route{method: http.MethodGet, path: one + "/attempts", access: anyKey, class: ClassRead, load: light, handle: s.onWebhook(s.listAttempts)},
		route{
			method: http.MethodPost, path: one + "/test", access: anyKey, class: ClassWrite, load: light,
			timeout: webhooks.AttemptTime + defaultTimeout, handle: s.onWebhook(s.testWebhook),
		},
	)
}

// seesWebhook keeps an admin's from a user's key with the same owner, which could send itself everyone's events.
func (r *Request) seesWebhook(h webhooks.Hook) bool {
	return r.seesAll() || h.Owner == r.Caller.Owner && !h.AllOwners
}

func (r *Request) knowsURL(h webhooks.Hook) bool {
	return h.Owner == r.Caller.Owner && r.Caller.Role != wire.RoleViewer
}

func (s *Server) onWebhook(handle func(*Request, webhooks.Hook) error) func(*Request) error {
	return func(r *Request) error {
		h, err := s.webhooks.Get(r.Ctx, r.param("id"))
		if err != nil || !r.seesWebhook(h) {
			return cmp.Or(err, webhooks.NotFound())
		}
		return handle(r, h)
	}
}

func (s *Server) grantOf(r *Request) webhooks.Grant {
	g := webhooks.Grant{KeyID: r.Caller.ID, At: s.cfg.Core.Now().UTC()}
	if r.session != nil {
		g.SignedIn = r.Caller.Owner
	}
	return g
}

// GrantStands reports whether the key behind a webhook still works. A session's grant outlasts the
// session, unless an admin ends those of its owner.
func (s *Server) GrantStands(ctx context.Context, g webhooks.Grant) (bool, error) {
	switch {
	case g.KeyID == adminOwner:
		return true, nil
	case g.SignedIn == "":
		return s.keys.Stands(ctx, g.KeyID, s.cfg.Core.Now())
	case s.sso == nil:
		return false, nil
	}
	ended, err := s.sso.sessions.OwnersEnded(ctx, g.SignedIn)
	return ended.Before(g.At), err
}

// auditWebhook leaves out users' changes, with which anyone could fill the log.
func (s *Server) auditWebhook(r *Request, outcome error, action string, h webhooks.Hook, detail string) error {
	if !r.admin() {
		return outcome
	}
	return s.audit(r, outcome, action, h.ID, fmt.Sprintf("to %s, of the owner %q%s", h.Origin, h.Owner, detail))
}

func (s *Server) createWebhook(r *Request) error {
	var in wire.NewWebhook
	if err := r.decode(&in); err != nil {
		return err
	}
	h, secret, err := s.webhooks.Create(r.Ctx, webhooks.Hook{Owner: r.Caller.Owner, AllOwners: r.admin(), Grant: s.grantOf(r)}, in)
	if s.auditWebhook(r, err, "webhook.create", h, "") != nil {
		return err
	}
	r.HTTP.Response.Header.Set("Location", wire.WebhookPath(h.ID))
	return s.replyWebhook(r, http.StatusCreated, h, secret)
}

func (s *Server) getWebhook(r *Request, h webhooks.Hook) error {
	return s.replyWebhook(r, http.StatusOK, h, "")
}

func (s *Server) replyWebhook(r *Request, status int, h webhooks.Hook, secret string) error {
	shown, err := s.webhooks.Show(r.Ctx, []webhooks.Hook{h}, r.knowsURL)
	// A new secret is worth more than the counts, as it cannot be had again.
	if err != nil && secret == "" {
		return err
	}
	shown[0].Secret = secret
	return r.reply(status, shown[0])
}

func (s *Server) listWebhooks(r *Request) (err error) {
	var hooks []webhooks.Hook
	if r.seesAll() {
		hooks, err = s.webhooks.All(r.Ctx)
	} else {
		hooks, err = s.webhooks.Of(r.Ctx, r.Caller.Owner)
	}
	if err != nil {
		return err
	}
	hooks = slices.DeleteFunc(hooks, func(h webhooks.Hook) bool { return !r.seesWebhook(h) })
	slices.SortFunc(hooks, func(a, b webhooks.Hook) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	shown, err := s.webhooks.Show(r.Ctx, hooks, r.knowsURL)
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, wire.WebhookList{Webhooks: shown})
}

func (s *Server) editWebhook(r *Request, h webhooks.Hook) error {
	var patch wire.WebhookPatch
	if err := r.decode(&patch); err != nil {
		return err
	} else if patch == (wire.WebhookPatch{}) {
		return s.getWebhook(r, h)
	}
	h, secret, err := s.webhooks.Edit(r.Ctx, h, patch, s.grantOf(r))
	if s.auditWebhook(r, err, "webhook.edit", h, describePatch(patch)) != nil {
		return err
	}
	return s.replyWebhook(r, http.StatusOK, h, secret)
}

func describePatch(patch wire.WebhookPatch) (text string) {
	if patch.URL != nil {
		text += "; new URL"
	}
	if patch.Events != nil {
		text += "; new types of event"
	}
	if patch.Paused != nil {
		text += map[bool]string{true: "; paused", false: "; resumed"}[*patch.Paused]
	}
	if patch.RotateSecret {
		text += "; new secret"
	}
	return text
}

func (s *Server) deleteWebhook(r *Request, h webhooks.Hook) error {
	if err := s.auditWebhook(r, s.webhooks.Delete(r.Ctx, h.Owner, h), "webhook.delete", h, ""); err != nil {
		return err
	}
	return r.noContent()
}

func (s *Server) eraseWebhooks(ctx context.Context, owner string) error {
	if s.webhooks == nil {
		return nil
	}
	hooks, err := s.webhooks.Of(ctx, owner)
	return cmp.Or(err, s.webhooks.Delete(ctx, owner, hooks...))
}

func (s *Server) listAttempts(r *Request, h webhooks.Hook) error {
	attempts, err := s.webhooks.Attempts(r.Ctx, h)
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, wire.AttemptList{Attempts: attempts})
}

func (s *Server) testWebhook(r *Request, h webhooks.Hook) error {
	attempt, err := s.webhooks.Test(r.Ctx, h)
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, attempt)
}
