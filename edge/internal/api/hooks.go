package api

import (
	"context"
	"net/netip"

	"hopring/edge/internal/policy/blocklist"
	"hopring/internal/wire"
	"hopring/store"
)

// A Class groups routes for rate limits. The names appear in rules files.
type Class string

// The classes of request.
const (
	ClassCreate Class = "create" // costs the number of links
	ClassRead   Class = "read"
	ClassWrite  Class = "write" // edits and deletes
	ClassAdmin  Class = "admin"
	ClassLogin  Class = "login" // requests with a wrong key, and sign-ins that fail
)

// Hooks apply an operator's policy. A nil one allows everything.
type Hooks struct {
	// Limit counts cost against the caller, or against the client's address if r.Caller is zero.
	// It refuses with a *wire.Problem, and sets its own headers on r.HTTP. A cost of 0 counts
	// nothing, and asks whether 1 would be refused.
	Limit func(r *Request, class Class, cost int) error
	// Address is the client's, behind any trusted proxies.
	Address func(r *Request) netip.Addr
	// Blocked reports whether links may not lead to a destination, which is valid.
	Blocked func(destination []byte) bool
	// BlocklistFile returns the entries of --blocklist, or nil.
	BlocklistFile func() *blocklist.List
	// Screen sees a link's new destinations before they are stored, and may refuse them. Written gets
	// the stored link, or none after a failure, before the answer.
	Screen func(ctx context.Context, link store.Link) (written func(store.Link), err error)
	// Certificate describes a host's automatic certificate, or returns nil. It must not wait.
	Certificate func(host string) *wire.Certificate
}

func (s *Server) charge(r *Request, class Class, cost int) error {
	if s.Limit == nil {
		return nil
	}
	return s.Limit(r, class, cost)
}
