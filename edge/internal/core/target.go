package core

import (
	"encoding/binary"
	"time"

	"hopring/edge/internal/core/plan"
	"hopring/internal/feature"
	"hopring/store"
)

// A Target is what a redirect needs of a link. Caches hold it and peers send it in this form:
//
//	state 1 | flags 1 | status-300 1 | version 4 | expiry 8 (Unix ms, or 0) | read at 4 (Unix s) | destination, or plan
type Target []byte

const (
	versionAt    = 3
	expiryAt     = 7
	readAt       = 15
	targetHeader = 19

	forwardQuery = 1 << 0
	// A release without this flag takes the link for one that it cannot serve.
	hasPlan     = 1 << 1
	forwardPath = 1 << 2
	knownFlags  = forwardQuery | hasPlan | forwardPath

	// MaxTarget bounds a Target.
	MaxTarget = targetHeader + plan.MaxBytes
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
	state, body, flags := contents(link)
	if link.ForwardQuery {
		flags |= forwardQuery
	}
	if link.ForwardPath {
		flags |= forwardPath
	}
	var expiry int64
	if !link.ExpiresAt.IsZero() {
		expiry = max(link.ExpiresAt.UnixMilli(), 1)
	}
	dst = append(dst, byte(state), flags, byte(max(link.RedirectStatus-300, 0)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(link.Version))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(expiry))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(now.Unix()))
	return append(dst, body...)
}

// TargetOf returns what a cache would hold of a link.
func TargetOf(link store.Link) Target { return appendTarget(nil, link, time.Time{}) }

func contents(link store.Link) (_ State, body string, flags byte) {
	switch expired := link.LongURL == ""; {
	case link.Version == 0:
		return Absent, "", 0
	case link.Deleted || link.Disabled || expired && (link.FallbackURL == "" || feature.Lacks(link)):
		return Gone, "", 0
	case expired:
		return Gone, string(plan.Append(nil, store.Link{FallbackURL: link.FallbackURL})), hasPlan
	case feature.Lacks(link):
		return Unsupported, "", 0
	case !feature.Decides(link):
		return Live, link.LongURL, 0
	}
	if made := plan.Append(nil, link); len(made) <= plan.MaxBytes {
		return Live, string(made), hasPlan
	}
	return Unsupported, "", 0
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

// URL is the destination of a live link that does not decide.
func (t Target) URL() []byte { return t[targetHeader:] }

// Decides reports whether the link has a plan in place of a URL. One that has expired may have a plan
// too, for its fallback.
func (t Target) Decides() bool { return t[1]&hasPlan != 0 }

// ReadPlan fills p, and reports whether the link has one that this node can follow.
func (t Target) ReadPlan(p *plan.Plan) bool {
	return t.Decides() && !t.unusable() && p.Read(t[targetHeader:])
}

// ForwardPath reports whether the link also answers for the paths below its code.
func (t Target) ForwardPath() bool { return t[1]&forwardPath != 0 }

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
