// Package plan is the form in which a node keeps a link that decides. A visit reads it in place, and
// so allocates nothing. Peers send it and the saved cache holds it, so it may grow only at its end.
//
// A plan leaves out what a destination shares with the link's own, and fits a page of the cache. The
// visitor is asked only what the plan needs. The row names the feature in its Requires and the cached form
// has a flag, so an earlier release serves the link neither from the store nor from a peer.
package plan

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"

	"hopring/store"
)

// MaxBytes leaves room in a page of the cache for the longest key.
const MaxBytes = 15_000

// A plan is: flags 1 | start 8 (Unix ms) | clicks 8 | and the fields of Plan in their order, each after
// a 2-byte length.
//
//	a rule       is a field of conditions and a destination
//	a condition  is its kind 1 and a field of values, each a field, or of a time
//	a share      is its weight 4 and a destination
//	a place      is a point on the unit sphere 12 and a destination
//	a destination is a field: how much of the link's own URL it starts with 2, and the rest
const (
	header = 17

	limited = 1 << 0
)

// The kinds of condition, cheapest first.
const (
	ifFrom = iota
	ifUntil
	ifSystem
	ifDevice
	ifLanguage
	ifCountry
	ifQuery
)

// Unknown stands in a condition for the visitors of whom it cannot be told, as in the statistics.
const Unknown = "unknown"

var le = binary.LittleEndian

// A Plan points into the bytes that it was read from.
type Plan struct {
	// Clicks is how many this store may count, if the link is Limited.
	Limited bool
	Clicks  int64
	start   int64

	PasswordHash, Fallback, url []byte
	rules, split, places        []byte
	// chosen holds the latest choice. It starts in room, so that a new Plan allocates nothing for a usual URL.
	chosen []byte
	room   [512]byte
}

// Append adds a link's plan to dst. It is of no use if it is longer than MaxBytes.
func Append(dst []byte, link store.Link) []byte { return appendPlan(dst, link, link.LongURL) }

// Size is the most that a link's plan can take, whatever its destinations have in common.
func Size(link store.Link) int { return len(appendPlan(nil, link, "")) }

// appendPlan leaves out what destinations share with base. That often halves a link in the cache.
func appendPlan(dst []byte, link store.Link, base string) []byte {
	appendURL := func(dst []byte, url string) []byte {
		shared := 0
		for shared < min(len(url), len(base)) && url[shared] == base[shared] {
			shared++
		}
		return appendField(dst, append(le.AppendUint16(nil, uint16(shared)), url[shared:]...))
	}
	flags, start := byte(0), int64(math.MinInt64)
	if link.MaxClicks > 0 {
		flags |= limited
	}
	if !link.StartsAt.IsZero() {
		start = link.StartsAt.UnixMilli()
	}
	var rules, split, places []byte
	for _, rule := range link.Rules {
		rules = appendURL(appendField(rules, appendConditions(nil, rule.If)), rule.LongURL)
	}
	for _, share := range link.Split {
		split = appendURL(le.AppendUint32(split, uint32(share.Weight)), share.LongURL)
	}
	for _, place := range link.Nearest {
		for _, coordinate := range pointAt(place.Lat, place.Lon) {
			places = le.AppendUint32(places, math.Float32bits(float32(coordinate)))
		}
		places = appendURL(places, place.LongURL)
	}
	dst = le.AppendUint64(le.AppendUint64(append(dst, flags), uint64(start)), uint64(max(link.MaxClicks-link.SpentClicks, 0)))
	dst = appendField(appendField(appendField(dst, link.PasswordHash), link.FallbackURL), link.LongURL)
	return appendField(appendField(appendField(dst, rules), split), places)
}

func appendConditions(dst []byte, c store.Conditions) []byte {
	for kind, at := range []time.Time{ifFrom: c.From, ifUntil: c.Until} {
		if !at.IsZero() {
			dst = appendField(append(dst, byte(kind)), le.AppendUint64(nil, uint64(at.UnixMilli())))
		}
	}
	for kind, names := range [][]string{ifSystem: c.System, ifDevice: c.Device, ifLanguage: c.Language, ifCountry: c.Country} {
		var values []byte
		for _, name := range names {
			if name == Unknown {
				name = ""
			}
			values = appendField(values, name)
		}
		if values != nil {
			dst = appendField(append(dst, byte(kind)), values)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Query)) {
		dst = appendField(append(dst, ifQuery), appendField(appendField(nil, name), c.Query[name]))
	}
	return dst
}

// Read reports false, and leaves p of no use, if data is not a whole plan.
func (p *Plan) Read(data []byte) bool {
	if len(data) < header {
		return false
	}
	p.Limited, p.start, p.Clicks = data[0]&limited != 0, int64(le.Uint64(data[1:])), int64(le.Uint64(data[9:]))
	p.PasswordHash, data = cutField(data[header:])
	p.Fallback, data = cutField(data)
	p.url, data = cutField(data)
	p.rules, data = cutField(data)
	p.split, data = cutField(data)
	p.places, _ = cutField(data)
	return p.places != nil
}

// Started reports whether the link's start has come.
func (p *Plan) Started(now time.Time) bool { return now.UnixMilli() >= p.start }

// Chooses reports whether the link has several destinations.
func (p *Plan) Chooses() bool { return len(p.rules)+len(p.split)+len(p.places) > 0 }

// Guarded reports whether a visitor needs a password, or one of a limited number of clicks.
func (p *Plan) Guarded() bool { return p.Limited || len(p.PasswordHash) > 0 }

func appendField[T string | []byte](dst []byte, field T) []byte {
	return append(le.AppendUint16(dst, uint16(len(field))), field...)
}

// cutField gives nil for both where there is no whole field.
func cutField(data []byte) (field, rest []byte) {
	if len(data) < 2 {
		return nil, nil
	}
	end := 2 + int(le.Uint16(data))
	if end > len(data) {
		return nil, nil
	}
	return data[2:end], data[end:]
}
