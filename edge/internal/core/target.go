package core

import (
	"encoding/binary"
	"time"

	"hopring/store"
)

// A Target is what a redirect needs of a link. Caches hold it and peers send it in this form:
//
//	state 1 | flags 1 | status-300 1 | version 4 | expiry 8 (Unix ms, or 0) | read at 4 (Unix s) | destination
type Target []byte

const (
	versionAt    = 3
	expiryAt     = 7
	readAt       = 15
	targetHeader = 19

	forwardQuery = 1 << 0
	knownFlags   = forwardQuery
)

// State says how a node answers for a code.
type State uint8

// The states, whose numbers are part of the peer protocol.
const (
	Absent State = iota
	Live
	// Gone is expired, disabled or deleted.
	Gone
	// Unsupported links require a feature that this release lacks.
	Unsupported
)

var (
	// NoTarget is the target of a code that has no link.
	NoTarget = appendTarget(nil, store.Link{}, time.Time{})
	// GoneTarget is that of every code on a removed domain.
	GoneTarget = appendTarget(nil, store.Link{Version: 1, Deleted: true}, time.Time{})
)

func appendTarget(dst []byte, link store.Link, now time.Time) Target {
	state, flags, expiry, url := Live, byte(0), int64(0), link.LongURL
	switch {
	case link.Version == 0:
		state = Absent
	case link.Deleted || link.Disabled || url == "":
		state, url = Gone, ""
	case len(link.Requires) > 0:
		state, url = Unsupported, ""
	}
	if link.ForwardQuery {
		flags |= forwardQuery
	}
	if !link.ExpiresAt.IsZero() {
		expiry = max(link.ExpiresAt.UnixMilli(), 1)
	}
	dst = append(dst, byte(state), flags, byte(max(link.RedirectStatus-300, 0)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(link.Version))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(expiry))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(now.Unix()))
	return append(dst, url...)
}

// State is the link's state at a moment.
func (t Target) State(now time.Time) State {
	state := State(t[0])
	switch expiry := t.expiry(); {
	case state == Absent:
		return Absent
	case expiry != 0 && now.UnixMilli() >= expiry:
		return Gone
	case t.unusable():
		return Unsupported
	}
	return state
}

// URL is the destination of a live link.
func (t Target) URL() []byte { return t[targetHeader:] }

// Status is the link's redirect status.
func (t Target) Status() int {
	switch status := 300 + int(t[2]); status {
	case 301, 307, 308:
		return status
	}
	return 302
}

// ForwardQuery reports whether a visit's query is added to the destination.
func (t Target) ForwardQuery() bool { return t[1]&forwardQuery != 0 }

// Lifetime is how long after now the link is sure not to expire, up to limit.
func (t Target) Lifetime(now time.Time, limit time.Duration) time.Duration {
	if t.expiry() == 0 {
		return limit
	}
	return min(time.UnixMilli(t.expiry()).Sub(now), limit)
}

// unusable reports whether this node, or the one that made the target, lacks a feature of the link.
// From a peer, such a target counts as a miss, since this node may be able to serve the row.
func (t Target) unusable() bool { return State(t[0]) > Gone || t[1]&^knownFlags != 0 }

func (t Target) absent() bool    { return State(t[0]) == Absent }
func (t Target) version() uint64 { return uint64(binary.LittleEndian.Uint32(t[versionAt:])) }
func (t Target) expiry() int64   { return int64(binary.LittleEndian.Uint64(t[expiryAt:])) }

func (t Target) age(now time.Time) time.Duration {
	return time.Duration(now.Unix()-int64(binary.LittleEndian.Uint32(t[readAt:]))) * time.Second
}
