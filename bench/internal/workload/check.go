package workload

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hopring/bench/internal/http1"
	"hopring/internal/wire"
)

// StaleAfter is how long an acknowledged edit may take to show.
const StaleAfter = time.Second

const anyEditMark = "?edit="

// Outcome is what became of a request.
type Outcome uint8

// The outcomes. Check gives those up to BadStatus.
const (
	Right Outcome = iota
	// Guessed is a random code that turned out to be a link, which chance can explain.
	Guessed
	WrongDestination
	False404
	Stale
	BadStatus
	Timeout
	Transport
	Unsent
	// WrittenOff is a failure at a node that the scenario itself killed or froze.
	WrittenOff
	Outcomes // how many there are
)

// Verdict is the judgement of an answer.
type Verdict struct {
	Outcome Outcome
	// Behind is for how long the destination had been replaced when the request was sent.
	Behind time.Duration
}

type entry struct {
	path        string
	destination string
	history     atomic.Pointer[history] // nil until the first edit
}

// history lists a link's edits, of which one at a time is in flight. The acknowledged ones thus
// took effect in this order; the others may take effect at any time, or never.
type history struct {
	mu       sync.Mutex
	inFlight bool
	// acked[n-1] is when edit n was acknowledged, or zero.
	acked []time.Time
}

func (e *entry) beginEdit() (n uint64, ok bool) {
	e.history.CompareAndSwap(nil, new(history))
	h := e.history.Load()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.inFlight {
		return 0, false
	}
	h.inFlight = true
	h.acked = append(h.acked, time.Time{})
	return uint64(len(h.acked)), true
}

func (e *entry) endEdit(n uint64, acked time.Time) {
	h := e.history.Load()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inFlight, h.acked[n-1] = false, acked
}

// judge decides on an answer that showed edit n, where 0 is the link before this run's edits.
func (e *entry) judge(n uint64, sent time.Time) Verdict {
	h := e.history.Load()
	if h == nil {
		if n > 0 {
			return Verdict{Outcome: WrongDestination}
		}
		return Verdict{}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if n > uint64(len(h.acked)) {
		return Verdict{Outcome: WrongDestination}
	}
	if n > 0 && h.acked[n-1].IsZero() {
		return Verdict{}
	}
	for _, replaced := range h.acked[n:] {
		if replaced.IsZero() {
			continue
		}
		v := Verdict{Behind: max(sent.Sub(replaced), 0)}
		if v.Behind > StaleAfter {
			v.Outcome = Stale
		}
		return v
	}
	return Verdict{}
}

// Abandon ends a request that got no answer.
func (w *Workload) Abandon(r Request) {
	if r.action == edit {
		r.link.endEdit(r.n, time.Time{})
	}
}

// Check judges the answer to a request. Staleness counts from when an edit's acknowledgement was
// received to when the read was sent, so a slow network or harness cannot cause a false alarm.
func (w *Workload) Check(r Request, resp *http1.Response, sent, received time.Time) Verdict {
	redirect := isRedirect(resp.Status)
	switch {
	case r.action == visit && redirect:
		n, ok := w.editShown(r.link, resp.Location)
		if !ok {
			return Verdict{Outcome: WrongDestination}
		}
		return r.link.judge(n, sent)
	case r.action == visit && (resp.Status == http.StatusNotFound || resp.Status == http.StatusGone),
		r.action == edit && resp.Status == http.StatusNotFound:
		w.Abandon(r)
		return Verdict{Outcome: False404}
	case r.action == guess && resp.Status == http.StatusNotFound:
		return Verdict{}
	case r.action == guess && (redirect || resp.Status == http.StatusGone):
		return Verdict{Outcome: Guessed}
	case r.action == edit && resp.Status == http.StatusOK:
		r.link.endEdit(r.n, received)
		return Verdict{}
	case r.action == create && resp.Status == http.StatusCreated:
		return w.created(r, resp.Body)
	}
	w.Abandon(r)
	return Verdict{Outcome: BadStatus}
}

func isRedirect(status int) bool {
	return status == http.StatusFound || status == http.StatusMovedPermanently ||
		status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

// editShown returns the number of the edit that set this Location.
func (w *Workload) editShown(link *entry, location []byte) (n uint64, ok bool) {
	if string(location) == link.destination {
		return 0, true
	}
	rest, ok := strings.CutPrefix(string(location), link.destination)
	if !ok || !strings.HasPrefix(link.destination, ownPrefix) {
		return 0, false
	}
	if number, ours := strings.CutPrefix(rest, w.editMark); ours {
		n, err := strconv.ParseUint(number, 10, 64)
		return n, err == nil && n > 0
	}
	// A reused link starts as an earlier run's edits left it.
	return 0, strings.HasPrefix(rest, anyEditMark)
}

func (w *Workload) created(r Request, body []byte) Verdict {
	var l Link
	if json.Unmarshal(body, &l) != nil || l.Code == "" || l.LongURL != Destination(r.n) {
		return Verdict{Outcome: WrongDestination}
	}
	select {
	case w.fresh <- &entry{path: l.Path(), destination: l.LongURL}:
	default:
	}
	return Verdict{}
}

// Explain describes an answer that was not right. What the server sent is quoted.
func Explain(r Request, resp *http1.Response, v Verdict) string {
	got := fmt.Sprintf("%s answered %d", r, resp.Status)
	switch {
	case v.Outcome == Stale:
		return fmt.Sprintf("%s to %.200q, which an edit had replaced %v before", got, resp.Location, v.Behind.Round(time.Millisecond))
	case r.action == visit && v.Outcome == WrongDestination:
		return fmt.Sprintf("%s to %.200q instead of %.200q", got, resp.Location, r.link.destination)
	case r.IsWrite():
		problem := wire.Problem{Detail: string(resp.Body)}
		_ = json.Unmarshal(resp.Body, &problem) // any other body is shown as it is
		return fmt.Sprintf("%s: %.200q", got, problem.Detail)
	}
	return got
}
