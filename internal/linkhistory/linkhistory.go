// Package linkhistory has the form in which a link's earlier versions lie in the store's archive.
package linkhistory

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hopring/internal/linkkey"
	"hopring/store"
)

// MaxVersions bounds a link's history. Versions take its slots in turn, so a new one replaces the
// oldest, and nobody has to count or prune.
const MaxVersions = 1000

const groupPrefix = "history/"

// An Entry is a version that an edit has set out to replace.
type Entry struct {
	// Link has been through Conceal.
	Link store.Link
	// Retained is when the retention ends.
	Retained time.Time
	// Editor made the next version, if that has the nonce. A keyspace of the first release has no
	// other place for an author.
	Editor, EditorName string
	EditNonce          store.Nonce
}

// Conceal leaves of a password's hash only enough to tell it from another.
func Conceal(link store.Link) store.Link {
	if link.PasswordHash != "" {
		sum := sha256.Sum256([]byte(link.PasswordHash))
		link.PasswordHash = hex.EncodeToString(sum[:8])
	}
	return link
}

// Group names a link's history.
func Group(key store.Key) string { return groupPrefix + linkkey.Flatten(key) }

// LinkOf reverses Group, and reports whether the group is a history.
func LinkOf(group string) (store.Key, bool) {
	flat, ok := strings.CutPrefix(group, groupPrefix)
	return linkkey.Unflatten(flat), ok
}

// Key is that of a slot, from 0 up to MaxVersions.
func Key(slot int64) string { return string(binary.BigEndian.AppendUint16(nil, uint16(slot))) }

// Until is when an entry must be gone, given the link as it is now. A history does not outlast the
// link's own destination.
func (e Entry) Until(link store.Link, grace time.Duration) time.Time {
	until := e.Retained
	if end := link.ExpiresAt.Add(grace); !link.ExpiresAt.IsZero() && end.Before(until) {
		until = end
	}
	return until.UTC().Truncate(time.Millisecond)
}

// Item is the entry as it is stored.
func (e Entry) Item(until time.Time) (store.Item, error) {
	e.Link.FormerURLs = nil // they are the earlier entries' own
	data, err := json.Marshal(e, json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true))
	return store.Item{Group: Group(e.Link.Key), Key: Key(e.Link.Version % MaxVersions), Data: data, Until: until}, err
}

// Read reverses Item.
func Read(item store.Item) (e Entry, _ error) {
	if err := json.Unmarshal(item.Data, &e); err != nil {
		return e, fmt.Errorf("a version in %q is damaged: %w", item.Group, err)
	}
	return e, nil
}
