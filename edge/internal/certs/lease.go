package certs

import (
	"context"
	"errors"
	"time"

	"hopring/edge/internal/lease"
)

const (
	leaseKind, leaseName = "acme", "lease"
	// maxInherited bounds the challenges that holders leave to each other.
	maxInherited = 4 * maxOrders
)

// leaseState goes with the right to order for the ring. It has nothing secret.
type leaseState struct {
	// Challenges are those under way, by host.
	Challenges map[string]challenge `json:"challenges,omitempty"`
	// Worked is the kind of challenge that last succeeded.
	Worked string `json:"worked,omitempty"`
	// No node calls PausedCA before PausedUntil.
	PausedCA    string    `json:"paused_ca,omitempty"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
}

// pause is how much longer a CA is to be left alone.
func (s leaseState) pause(directory string) time.Duration {
	if left := time.Until(s.PausedUntil); s.PausedCA == directory && left <= 2*maxPause { // or else a clock is wrong
		return max(left, 0)
	}
	return 0
}

// takeLease returns how long to wait, or 0 if it has taken the lease or failed.
func (m *Manager) takeLease(ctx context.Context) (wait time.Duration, err error) {
	err = m.lease.Take(ctx, func(s *leaseState) error {
		if wait = s.pause(m.cfg.Directory); wait > 0 {
			return lease.ErrHeld
		}
		// The CA may be about to fetch what the last holder left.
		if s.Challenges == nil || len(s.Challenges) > maxInherited {
			s.Challenges = map[string]challenge{}
		}
		return nil
	})
	if errors.Is(err, lease.ErrHeld) {
		return max(wait, lease.Poll), nil
	}
	return 0, err
}
