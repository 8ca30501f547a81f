package events

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"

	"hopring/internal/linkkey"
	"hopring/internal/wire"
	"hopring/store"
)

// A row of an outbox or of the feed is entries as JSON Lines, compressed with S2.
const (
	// rowBytes is when a row is full, before compression. The largest link has about half as much.
	rowBytes = 192 << 10
	// maxRowBytes leaves room within the archive's bound for what will not compress.
	maxRowBytes = 250 << 10
)

// Links from the first release may have bytes that are not text.
var encoding = json.JoinOptions(json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true))

// An entry is an event as it is stored. Its link stays encoded until somebody is to see it.
type entry struct {
	ID   string         `json:"id"`
	Type wire.EventType `json:"type"`
	// At is in Unix milliseconds.
	At    int64  `json:"at"`
	Owner string `json:"owner"`
	// Key is flat.
	Key     string `json:"key"`
	Version int64  `json:"version"`
	// Nonce is set for an intent, which is an event only if a write with that nonce takes effect.
	Nonce store.Nonce    `json:"nonce"`
	Edit  bool           `json:"edit"`
	Link  jsontext.Value `json:"link"`
	// Extra has members that are laid over the link's own.
	Extra jsontext.Value `json:"extra"`
}

// newEntry gives the same id whenever the type, the link's key and the occasion are the same.
func newEntry(kind wire.EventType, link store.Link, occasion string, at time.Time) (e entry, err error) {
	e = entry{Type: kind, At: at.UnixMilli(), Owner: link.Owner, Key: linkkey.Flatten(link.Key), Version: link.Version}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %s", kind, e.Key, occasion))
	e.ID = "evt_" + hex.EncodeToString(sum[:16])
	if link.PasswordHash != "" {
		link.PasswordHash = "set"
	}
	link.CreateNonce, link.EditNonce, link.FormerURLs = 0, 0, nil
	e.Link, err = json.Marshal(link, encoding)
	return e, err
}

func (e *entry) line() ([]byte, error) {
	line, err := json.Marshal(e, encoding)
	if len(line) >= maxRowBytes {
		err = fmt.Errorf("%w: an event of %d bytes is too large", store.ErrRejected, len(line))
	}
	return append(line, '\n'), err
}

func (e *entry) size() int { return len(e.Link) + len(e.Extra) + len(e.Key) + len(e.Owner) + len(e.ID) }

func packRow(lines []byte) []byte { return s2.Encode(nil, lines) }

func unpackRow(data []byte) (entries []*entry, _ error) {
	if size, err := s2.DecodedLen(data); err != nil || size > maxRowBytes {
		return nil, s2.ErrCorrupt
	}
	lines, err := s2.Decode(nil, data)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(lines) {
		e := new(entry)
		if err := json.Unmarshal(line, e, encoding); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// rowKey puts rows in ascending order, as the archive gives the greatest key first.
func rowKey(n int64) string { return string(binary.BigEndian.AppendUint64(nil, ^uint64(n+1))) }

// fromRow is the bound with which the archive gives row n and those after it.
func fromRow(n int64) string { return rowKey(n - 1) }

// rowNumber reverses rowKey. It is negative for any other key.
func rowNumber(key string) int64 {
	if len(key) != 8 {
		return -1
	}
	return int64(^binary.BigEndian.Uint64([]byte(key))) - 1
}
