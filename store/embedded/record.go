package embedded

import (
	"bytes"
	"encoding/binary"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"hopring/internal/choices"
	"hopring/store"
)

// A record is a version byte and then fields in protobuf's wire format, each numbered by its place
// in a list of pointers. Zero values take no room. A list may grow at its end, and must never be
// reordered.
const recordVersion = 1

func encode(fields ...any) []byte {
	b := append(make([]byte, 0, 192), recordVersion)
	for i, field := range fields {
		number := protowire.Number(i + 1)
		varint := func(v uint64) {
			if v != 0 {
				b = protowire.AppendVarint(protowire.AppendTag(b, number, protowire.VarintType), v)
			}
		}
		text := func(v string, always bool) {
			if always || v != "" {
				b = protowire.AppendString(protowire.AppendTag(b, number, protowire.BytesType), v)
			}
		}
		switch v := field.(type) {
		case *bool:
			varint(protowire.EncodeBool(*v))
		case *int:
			varint(uint64(*v))
		case *int64:
			varint(uint64(*v))
		case *uint64:
			varint(*v)
		case *store.Nonce:
			varint(uint64(*v))
		case *time.Time:
			varint(millis(*v))
		case *string:
			text(*v, false)
		case *[]byte:
			text(string(*v), false)
		case *[32]byte:
			text(string(v[:]), false)
		case *[]string:
			for _, item := range *v {
				text(item, true)
			}
		case *store.Choices:
			text(choices.Encode(*v), false)
		default:
			panic("embedded: a record cannot hold this type")
		}
	}
	return b
}

// decode copies the record's fields into the pointers. It returns those that a later release added,
// for a rewrite of the row to keep.
func decode(b []byte, fields ...any) (unknown []byte, err error) {
	if len(b) == 0 {
		return nil, damaged("a row is empty")
	}
	if b[0] != recordVersion {
		return nil, store.ErrNewerFormat
	}
	for b = b[1:]; len(b) > 0; {
		number, kind, length := protowire.ConsumeField(b)
		if length < 0 {
			return nil, damaged("%v", protowire.ParseError(length))
		}
		whole := b[:length]
		b = b[length:]
		if int(number) > len(fields) {
			unknown = append(unknown, whole...)
			continue
		}
		_, _, tag := protowire.ConsumeTag(whole)
		var varint uint64
		var text []byte
		if kind == protowire.BytesType {
			text, _ = protowire.ConsumeBytes(whole[tag:])
		} else {
			varint, _ = protowire.ConsumeVarint(whole[tag:])
		}
		switch v := fields[number-1].(type) {
		case *bool:
			*v = varint != 0
		case *int:
			*v = int(varint)
		case *int64:
			*v = int64(varint)
		case *uint64:
			*v = varint
		case *store.Nonce:
			*v = store.Nonce(varint)
		case *time.Time:
			*v = time.UnixMilli(int64(varint) + zeroMillis).UTC()
		case *string:
			*v = string(text)
		case *[]byte:
			*v = bytes.Clone(text)
		case *[32]byte:
			copy(v[:], text)
		case *[]string:
			*v = append(*v, string(text))
		case *store.Choices:
			if *v, err = choices.Decode(text); err != nil {
				return nil, damaged("a link's rules: %v", err)
			}
		}
	}
	return unknown, nil
}

// zeroMillis is the Unix time of the zero time.Time.
const zeroMillis = -62135596800000

// millis counts from the zero time, so that 1970 is not mistaken for "never".
func millis(t time.Time) uint64 { return uint64(t.UnixMilli() - zeroMillis) }

// The parts of a key. Numbers sort by value, and a text never runs into what follows it.

func appendNumber(key []byte, n uint64) []byte { return binary.BigEndian.AppendUint64(key, n) }

func appendText(key []byte, text string) []byte { return protowire.AppendString(key, text) }

func appendLinkKey(key []byte, link store.Key) []byte {
	return append(appendText(key, link.Namespace), link.Code...)
}

func parseLinkKey(key []byte) (store.Key, error) {
	namespace, n := protowire.ConsumeString(key)
	if n < 0 {
		return store.Key{}, damaged("a link's key is malformed")
	}
	return store.Key{Namespace: namespace, Code: string(key[n:])}, nil
}
