package plan

import (
	"bytes"
	"math"
	"math/bits"
	"time"
)

// A Visitor is asked only what a link needs to know. A name that is not known is empty.
type Visitor interface {
	Country() []byte
	// Language is the one preferred, as a tag.
	Language() []byte
	System() string
	Device() string
	HasParameter(name, value []byte) bool
	Position() (lat, lon float64, known bool)
	// Lot is spread evenly over visitors, and the same at each of one's visits.
	Lot() uint64
}

// The fields of a link that a destination can come from.
const (
	ByRules   = "rules"
	BySplit   = "split"
	ByNearest = "nearest"
	ByLongURL = "long_url"
)

// A Choice is a destination, and its place in the link.
type Choice struct {
	URL   []byte
	By    string
	Index int
}

// Choose returns a visitor's destination, which is valid until the next call.
func (p *Plan) Choose(v Visitor, now time.Time) Choice {
	c := p.choose(v, now)
	if c.By == ByLongURL {
		return c
	} else if len(c.URL) < 2 || int(le.Uint16(c.URL)) > len(p.url) {
		return Choice{}
	}
	if p.chosen == nil {
		p.chosen = p.room[:]
	}
	p.chosen = append(append(p.chosen[:0], p.url[:le.Uint16(c.URL)]...), c.URL[2:]...)
	c.URL = p.chosen
	return c
}

func (p *Plan) choose(v Visitor, now time.Time) Choice {
	for i, rest := 0, p.rules; len(rest) > 0; i++ {
		var conditions, url []byte
		conditions, rest = cutField(rest)
		if url, rest = cutField(rest); allHold(conditions, v, now) {
			return Choice{url, ByRules, i}
		}
	}
	if len(p.places) > 0 {
		if lat, lon, known := v.Position(); known {
			return p.nearest(pointAt(lat, lon))
		}
	} else if len(p.split) > 0 {
		return p.share(v.Lot())
	}
	return Choice{URL: p.url, By: ByLongURL}
}

func allHold(conditions []byte, v Visitor, now time.Time) bool {
	for len(conditions) > 0 {
		kind := conditions[0]
		var values []byte
		if values, conditions = cutField(conditions[1:]); !holds(kind, values, v, now) {
			return false
		}
	}
	return true
}

func holds(kind byte, values []byte, v Visitor, now time.Time) bool {
	switch kind {
	case ifFrom, ifUntil:
		return len(values) == 8 && now.UnixMilli() >= int64(le.Uint64(values)) == (kind == ifFrom)
	case ifSystem:
		return among(values, v.System())
	case ifDevice:
		return among(values, v.Device())
	case ifCountry:
		return among(values, v.Country())
	case ifLanguage:
		spoken := v.Language()
		for wanted, rest := cutField(values); wanted != nil; wanted, rest = cutField(rest) {
			if covers(wanted, spoken) {
				return true
			}
		}
	case ifQuery:
		name, rest := cutField(values)
		value, _ := cutField(rest)
		return v.HasParameter(name, value)
	}
	return false
}

func among[T string | []byte](values []byte, name T) bool {
	for value, rest := cutField(values); value != nil; value, rest = cutField(rest) {
		if string(value) == string(name) {
			return true
		}
	}
	return false
}

// covers is RFC 4647's extended filtering: de covers de-AT, and zh-TW covers zh-Hant-TW.
func covers(wanted, spoken []byte) bool {
	want, wanted := cutSubtag(wanted)
	got, spoken := cutSubtag(spoken)
	if !bytes.EqualFold(want, got) {
		return false
	}
	for len(wanted) > 0 {
		want, wanted = cutSubtag(wanted)
		for got, spoken = cutSubtag(spoken); !bytes.EqualFold(want, got); got, spoken = cutSubtag(spoken) {
			if len(got) <= 1 { // the end, or the start of an extension
				return false
			}
		}
	}
	return true
}

// cutSubtag takes an underscore for a dash, as some apps send their locale.
func cutSubtag(tag []byte) (subtag, rest []byte) {
	for i, c := range tag {
		if c == '-' || c == '_' {
			return tag[:i], tag[i+1:]
		}
	}
	return tag, nil
}

// share lays the weights end to end, so that a change of weight moves few visitors.
func (p *Plan) share(lot uint64) (c Choice) {
	var total uint64
	for rest := p.split; len(rest) > 4; _, rest = cutField(rest[4:]) {
		total += uint64(le.Uint32(rest))
	}
	point, _ := bits.Mul64(lot, total)
	for rest := p.split; len(rest) > 4; c.Index++ {
		weight := uint64(le.Uint32(rest))
		if c.URL, rest = cutField(rest[4:]); point < weight {
			break
		}
		point -= weight
	}
	c.By = BySplit
	return c
}

// A point lies on the unit sphere. The straight line between two grows with their distance over the
// ground, and knows neither a date line nor poles.
type point [3]float64

func pointAt(lat, lon float64) point {
	sinLat, cosLat := math.Sincos(lat * math.Pi / 180)
	sinLon, cosLon := math.Sincos(lon * math.Pi / 180)
	return point{cosLat * cosLon, cosLat * sinLon, sinLat}
}

// nearest takes the first of those that are equally close.
func (p *Plan) nearest(to point) (c Choice) {
	least := math.Inf(1)
	for i, rest := 0, p.places; len(rest) > 12; i++ {
		var squared float64
		for axis, coordinate := range to {
			d := coordinate - float64(math.Float32frombits(le.Uint32(rest[4*axis:])))
			squared += d * d
		}
		var url []byte
		if url, rest = cutField(rest[12:]); squared < least {
			least, c = squared, Choice{url, ByNearest, i}
		}
	}
	return c
}
