package api

import (
	"context"
	"time"

	"hopring/edge/internal/policy/password"
	"hopring/store"
)

// hashing is a request's work on passwords.
type hashing struct {
	// until leaves half of the request's time to store the links that have their hashes.
	until time.Time
	// hashes spares a campaign with one password all but the first.
	hashes map[string]string
}

func (s *Server) readPassword(r *Request, m members, link *store.Link) error {
	var raw *string
	err := m.decode("password", &raw)
	if err == nil && raw != nil {
		link.PasswordHash, err = s.hashPassword(r, *raw)
	}
	return err
}

func (s *Server) hashPassword(r *Request, raw string) (string, error) {
	clean, err := password.Clean(raw)
	if err != nil {
		return "", invalid("password", err)
	}
	h := &r.hashing
	if h.hashes == nil {
		deadline, _ := r.Ctx.Deadline()
		h.until, h.hashes = time.Now().Add(time.Until(deadline)/2), map[string]string{}
	}
	if h.hashes[clean] == "" {
		ctx, cancel := context.WithDeadline(r.Ctx, h.until)
		defer cancel()
		h.hashes[clean], err = s.cfg.Passwords.Hash(ctx, clean)
	}
	return h.hashes[clean], err
}
