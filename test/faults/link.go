package faults

import (
	"math"
	"net/http"
	"time"
)

// A link is the history of one code, in order of starting.
type link struct {
	visits []*Op
	// calls went to the API.
	calls []*Op
	// created is the first 201, and proof the earliest answer that showed the link to exist.
	created, proof *Op
	// changes are the answers that showed an edit or a delete.
	changes []*Op
	// versions has what the API has said of each URL.
	versions map[string]int64
	// limit is the link's max_clicks, or 0.
	limit int64
}

func newLink(ops []*Op) *link {
	l := &link{versions: map[string]int64{}}
	for _, op := range ops {
		if op.Kind == Visit {
			l.visits = append(l.visits, op)
			continue
		}
		l.calls = append(l.calls, op)
		if op.Status == http.StatusCreated && l.created == nil {
			l.created, l.limit = op, op.Limit
		}
		// A 409 or a read tells a client as much as the lost answer to its write would have (rule 9).
		if (op.succeeded() || op.Status == http.StatusConflict) && (l.proof == nil || op.End < l.proof.End) {
			l.proof = op
		}
		if op.succeeded() {
			if l.versions[op.URL] = op.Version; versionShown(op) > 1 {
				l.changes = append(l.changes, op)
			}
		}
	}
	return l
}

// latest is the version of a delete, which is final, and of any write that could be the last.
const latest = math.MaxInt64

func versionShown(op *Op) int64 {
	if op.Kind == Delete {
		return latest
	}
	return op.Version
}

// newestSource returns the highest version that a visit's answer could have come from, if any.
func (l *link) newestSource(visit *Op) (version int64, explained bool) {
	for _, w := range l.calls {
		if !w.writes() || w.Start > visit.End || !w.succeeded() && !w.Failed() {
			continue
		}
		gone := w.Kind == Delete || w.Disabled
		limited := w.Limit > 0 && (visit.Status == http.StatusGone || visit.Status == http.StatusOK && visit.By != Person)
		if limited || visit.Status == http.StatusGone && (gone || w.Expires) || visit.Status == http.StatusFound && !gone && w.URL == visit.URL {
			version, explained = max(version, l.highestVersion(w)), true
		}
	}
	return version, explained
}

func (l *link) highestVersion(write *Op) int64 {
	switch known, seen := l.versions[write.URL]; {
	case write.Kind == Delete:
		return latest
	case write.Kind != Edit:
		return 1
	case seen:
		return known
	case write.IfVersion != 0:
		return write.IfVersion + 1
	}
	return latest - 1
}

// untouchedUntil reports whether the link was generated, and no other write of it had begun by then.
func (l *link) untouchedUntil(t time.Duration) bool {
	for _, op := range l.calls {
		if op.writes() && op.Start <= t && op != l.created {
			return false
		}
	}
	return l.created != nil && l.created.Kind == Generate && !l.created.Expires
}
