package webhooks

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"hopring/internal/wire"
	"hopring/store"
)

const (
	progressKind = "webhook-progress"
	// keptAttempts are kept of each sort, so that successes cannot crowd the failures out.
	keptAttempts = 50
)

// progress is a document for each webhook. It needs no fence: a copy that a former holder of the lease
// saves late only causes repeats.
type progress struct {
	// Revision is the webhook's, when its backlog was saved.
	Revision int64   `json:"revision"`
	Backlog  backlog `json:"backlog"`
	// Attempts are newest first.
	Attempts []wire.Attempt `json:"attempts,omitempty"`
}

// decodeProgress starts over if the document is missing or damaged.
func decodeProgress(h Hook, doc store.Document) (p progress) {
	if json.Unmarshal(doc.Data, &p) != nil || slices.Contains(p.Backlog.Pending, nil) {
		return progress{Backlog: backlog{Cursor: h.Start}}
	}
	return p
}

func (m *Manager) readProgress(ctx context.Context, h Hook) (progress, error) {
	doc, err := m.core.ReadDocument(ctx, progressKind, h.ID)
	return decodeProgress(h, doc), err
}

// saveProgress adds attempts to the log, and stores b unless it is nil.
func (m *Manager) saveProgress(ctx context.Context, h Hook, b *backlog, attempts []wire.Attempt) error {
	_, err := m.core.ChangeDocument(ctx, progressKind, h.ID, func(doc store.Document) ([]byte, error) {
		p := decodeProgress(h, doc)
		if p.Attempts = latest(slices.Concat(attempts, p.Attempts)); b != nil {
			p.Revision, p.Backlog = h.Revision, *b
		}
		return json.Marshal(p)
	})
	return err
}

// latest sorts and trims a log. A save that is repeated brings its attempts twice.
func latest(attempts []wire.Attempt) []wire.Attempt {
	slices.SortFunc(attempts, func(a, b wire.Attempt) int { return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.EventID, b.EventID)) })
	attempts = slices.CompactFunc(attempts, func(a, b wire.Attempt) bool { return a.At.Equal(b.At) && a.EventID == b.EventID })
	seen := map[bool]int{}
	return slices.DeleteFunc(attempts, func(a wire.Attempt) bool {
		seen[a.Error == ""]++
		return seen[a.Error == ""] > keptAttempts
	})
}
