// Package journal writes and follows the log through which nodes hear of each other's writes.
//
// One node appends for the whole ring, because rival conditional writes on one partition starve each other.
// If it does not answer, a node appends for itself. An entry that appears twice does no harm.
package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// rowFormat is the first byte of a row. Entries follow, each a type, a length and a payload of
// that length: a number, then a text with its length. A reader ignores any more payload.
const rowFormat = 1

// Type says what an entry is about. The numbers are stored.
type Type uint8

// The types of entry. A reader skips others.
const (
	// Block says that a generator may use block Number.
	Block Type = 1
	// Code says that the link whose flat key is Text has reached version Number.
	Code Type = 2
	// Revocation says that the API key with id Text is revoked, or that such sessions have ended.
	Revocation Type = 3
	// Rekey tells nodes to read the store's secret again, and to abandon their blocks.
	Rekey Type = 4
	// Document says that the one whose kind, NUL and name are Text has reached version Number. With
	// no Text, any may have changed.
	Document Type = 5

	// LastType is the highest type that this release knows.
	LastType = Document
	// LastSummarised is the highest type that a checkpoint's writer must have known. Documents are
	// read afresh at every start.
	LastSummarised = Rekey
)

// Entry is one fact. Hearing it twice does no harm.
type Entry struct {
	Type   Type
	Number uint64
	Text   string
}

// Encode appends entries to dst, in the form that Append takes.
func Encode(dst []byte, entries ...Entry) []byte {
	var scratch [64]byte
	for _, e := range entries {
		payload := binary.AppendUvarint(scratch[:0], e.Number)
		payload = append(binary.AppendUvarint(payload, uint64(len(e.Text))), e.Text...)
		dst = append(binary.AppendUvarint(append(dst, byte(e.Type)), uint64(len(payload))), payload...)
	}
	return dst
}

var errMalformed = errors.New("malformed journal entry")

// Decode reverses Encode.
func Decode(data []byte) ([]Entry, error) {
	var entries []Entry
	for len(data) > 0 {
		kind := Type(data[0])
		payload, rest, ok := cutSized(data[1:])
		if !ok {
			return nil, errMalformed
		}
		if data = rest; kind == 0 || kind > LastType {
			continue
		}
		number, n := binary.Uvarint(payload)
		if n <= 0 {
			return nil, errMalformed
		}
		text, _, ok := cutSized(payload[n:])
		if !ok {
			return nil, errMalformed
		}
		entries = append(entries, Entry{kind, number, string(text)})
	}
	return entries, nil
}

// DecodeRow returns the entries in a stored row's data.
func DecodeRow(data []byte) ([]Entry, error) {
	if len(data) == 0 {
		return nil, errMalformed
	}
	if data[0] != rowFormat {
		return nil, fmt.Errorf("journal row format %d needs a newer version of hopring", data[0])
	}
	return Decode(data[1:])
}

// EncodeRow reverses DecodeRow.
func EncodeRow(entries ...Entry) []byte { return Encode([]byte{rowFormat}, entries...) }

func cutSized(data []byte) (field, rest []byte, ok bool) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, nil, false
	}
	return data[n:][:size], data[n:][size:], true
}
