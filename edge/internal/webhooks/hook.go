package webhooks

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hopring/edge/internal/events"
	"hopring/edge/internal/policy/sealing"
	"hopring/internal/wire"
	"hopring/store"
)

// One document holds all of an owner's webhooks, so that its limit is exact and an erasure is one write.
const hooksKind = "webhooks"

// An id starts with the name of its document.
var idShape = regexp.MustCompile(`^wh_([0-9a-f]{20})[a-z2-7]{10}$`)

// documentOf keeps the owner's name out of the journal, which is never erased.
func documentOf(owner string) string {
	sum := sha256.Sum256([]byte(owner))
	return hex.EncodeToString(sum[:10])
}

func newID(owner string) string { return "wh_" + documentOf(owner) + strings.ToLower(rand.Text()[:10]) }

// A Hook is what people set of a webhook.
type Hook struct {
	ID        string           `json:"id"`
	Owner     string           `json:"owner"`
	AllOwners bool             `json:"all_owners,omitzero"`
	Events    []wire.EventType `json:"events,omitempty"`
	CreatedAt time.Time        `json:"created_at"`
	Grant     Grant            `json:"grant"`
	// Start is the feed's cursor at its creation.
	Start events.Cursor `json:"start"`
	// Revision grows with each edit.
	Revision int64 `json:"revision"`
	Paused   bool  `json:"paused,omitzero"`
	// Reason is set if no person has paused it.
	Reason string `json:"reason,omitempty"`
	Origin string `json:"origin"`
	// Target holds a target.
	Target sealing.Box `json:"target"`
	// Unknown keeps a later release's members through an edit.
	Unknown jsontext.Value `json:",unknown"`
}

// A Grant names who last pointed a webhook at its receiver or resumed it. Deliveries end with that key,
// or revoking a leaked one would leave its thief a way to read on.
type Grant struct {
	KeyID string `json:"key_id"`
	// SignedIn is the owner of a session.
	SignedIn string    `json:"signed_in,omitempty"`
	At       time.Time `json:"at"`
}

func (h *Hook) asksFor(kind wire.EventType) bool {
	return len(h.Events) == 0 || slices.Contains(h.Events, kind)
}

func (h *Hook) wants(owner string, kind wire.EventType) bool {
	return (h.AllOwners || owner == h.Owner) && h.asksFor(kind)
}

func (h *Hook) is(other Hook) bool { return h.ID == other.ID }

type hookList struct {
	Hooks []Hook `json:"hooks"`
}

func decodeHooks(doc store.Document) ([]Hook, error) {
	var list hookList
	if doc.Version == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(doc.Data, &list); err != nil {
		return nil, fmt.Errorf("the webhooks in the document %s are damaged: %w", doc.Name, err)
	}
	return list.Hooks, nil
}
