package rollup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"hopring/internal/clicks"
)

// A cell is one link's clicks in one hour.
//
// Its key is the namespace, 0, the code, 0, and the hours since 1970 in four bytes.
//
// Its value is the number of people, the number of bots, and then labels in order, each with its
// number of people. A label is a dimension's byte and a name. People with no label in a dimension
// are its blanks. Numbers are uvarints, and a label follows its length.

const (
	// maxReferrers bounds the hosts in a cell, and its destinations. The rarest of the rest become clicks.Other.
	maxReferrers = 256
	// destinations is a dimension here. The first release keeps its labels, and does not show them.
	destinations = clicks.Dimensions
)

var errDamaged = errors.New("the stored click statistics are damaged")

type hour uint32

func hourOf(t time.Time) hour { return hour(min(max(t.Unix()/3600, 0), math.MaxUint32)) }

func appendKey[T string | []byte](dst []byte, link T, h hour) []byte {
	start := len(dst)
	if dst = append(dst, link...); bytes.IndexByte(dst[start:], 0) < 0 {
		dst = append(append(dst[:start], 0), link...)
	}
	return binary.BigEndian.AppendUint32(append(dst, 0), uint32(h))
}

const keyOverhead = 6

// splitKey returns a cell's link as a flat key.
func splitKey(key []byte) (link []byte, h hour) {
	return bytes.TrimPrefix(key[:len(key)-5], []byte{0}), hour(binary.BigEndian.Uint32(key[len(key)-4:]))
}

func label(d clicks.Dimension, name string) string { return string(rune(d)) + name }

func appendField[T string | []byte](dst []byte, field T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

func appendTotals(dst []byte, people, bots uint64) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, people), bots)
}

func appendLabel[T string | []byte](dst []byte, label T, people uint64) []byte {
	return binary.AppendUvarint(appendField(dst, label), people)
}

// A decoder reads numbers and fields. After a fault it is empty and damaged.
type decoder struct {
	rest    []byte
	damaged bool
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		*d = decoder{damaged: true}
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) field() []byte {
	size := d.number()
	if size == 0 || size > uint64(len(d.rest)) {
		*d = decoder{damaged: true}
		return nil
	}
	field := d.rest[:size]
	d.rest = d.rest[size:]
	return field
}

// label returns nil at the end of the value.
func (d *decoder) label() (label []byte, people uint64) {
	rest := d.rest
	if len(rest) == 0 {
		return nil, 0
	}
	// Nearly always, the length and the number take a byte each.
	if end := 1 + int(rest[0]); 1 < end && end <= 0x80 && end < len(rest) && rest[end] < 0x80 {
		d.rest = rest[end+1:]
		return rest[1:end], uint64(rest[end])
	}
	return d.field(), d.number()
}

// appendSum appends the value that counts the clicks of both a and b.
func appendSum(dst, a, b []byte) ([]byte, error) {
	x, y := decoder{rest: a}, decoder{rest: b}
	dst = appendTotals(dst, x.number()+y.number(), x.number()+y.number())
	xLabel, xPeople := x.label()
	yLabel, yPeople := y.label()
	for xLabel != nil || yLabel != nil {
		order := bytes.Compare(xLabel, yLabel)
		switch {
		case order == 0:
			dst = appendLabel(dst, xLabel, xPeople+yPeople)
			xLabel, xPeople = x.label()
			yLabel, yPeople = y.label()
		case yLabel == nil || xLabel != nil && order < 0:
			dst = appendLabel(dst, xLabel, xPeople)
			xLabel, xPeople = x.label()
		default:
			dst = appendLabel(dst, yLabel, yPeople)
			yLabel, yPeople = y.label()
		}
	}
	if x.damaged || y.damaged {
		return nil, errDamaged
	}
	return dst, nil
}

// trim returns value with at most maxReferrers hosts, and as many destinations.
func trim(value []byte) []byte {
	if len(value) < 4*maxReferrers {
		return value
	}
	d := decoder{rest: value}
	trimmed := appendTotals(nil, d.number(), d.number())
	open := map[clicks.Dimension]map[string]int64{clicks.Referrer: {}, destinations: {}}
	for label, people := d.label(); label != nil; label, people = d.label() {
		if names := open[clicks.Dimension(label[0])]; names != nil {
			names[string(label[1:])] += int64(people)
		} else {
			trimmed = appendLabel(trimmed, label, people)
		}
	}
	for _, dimension := range []clicks.Dimension{clicks.Referrer, destinations} {
		names := open[dimension]
		clicks.FoldTail(names, maxReferrers)
		for _, name := range slices.Sorted(maps.Keys(names)) {
			trimmed = appendLabel(trimmed, label(dimension, name), uint64(names[name]))
		}
	}
	return trimmed
}
