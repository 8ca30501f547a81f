package events

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"time"
)

// These keep a state within a document's 128 KiB.
const (
	maxTerms    = 500
	maxOutboxes = 3500
	// Beyond either bound on doubts, the oldest are given up.
	maxDoubtRows, maxDoubts = 200, 4096
)

// pageEvents lie in one group of the archive, which bounds a partition and a read.
const pageEvents = 256

// state is the lease's. An event is in the feed once a saved state's End has passed it, so the rows that
// a holder writes after it has lost the lease are never read. A state is not changed once it is shared.
type state struct {
	Epoch int64 `json:"epoch"`
	// Events have numbers without gaps. Those before First have been dropped, and End is the next.
	First int64 `json:"first"`
	End   int64 `json:"end"`
	// Terms cover the numbers from First-1 on.
	Terms []term `json:"terms"`
	// Taken is how many rows of each outbox have been dealt with, but for the Doubts.
	Taken  map[string]int64 `json:"taken,omitempty"`
	Doubts []doubt          `json:"doubts,omitempty"`
}

// A term is events that one holder of the lease has appended, and that end together.
type term struct {
	ID    uint64 `json:"i"`
	First int64  `json:"f"`
	// Until is in Unix seconds, and no earlier than that of the term before.
	Until int64 `json:"u"`
}

// A doubt names the intents in a row of an outbox whose writes have not taken effect, and still could.
type doubt struct {
	Outbox  string `json:"o"`
	Row     int64  `json:"r"`
	Entries []int  `json:"e"`
}

func (t term) group(event int64) string {
	return fmt.Sprintf("events/feed/%x/%d", t.ID, event/pageEvents)
}

// in returns an empty feed for an epoch that no holder has seen yet. Every node makes the same one.
func (s state) in(epoch int64) state {
	if s.Epoch < epoch {
		s.Epoch, s.First, s.End, s.Terms = epoch, 1, 1, []term{{ID: uint64(epoch)}}
	}
	return s
}

// termOf returns the term of an event from First-1 on, and the number after that term's last.
func (s state) termOf(event int64) (_ term, end int64) {
	i := sort.Search(len(s.Terms), func(i int) bool { return s.Terms[i].First > event })
	if end = s.End; i < len(s.Terms) {
		end = s.Terms[i].First
	}
	return s.Terms[i-1], end
}

// oldest is the first event whose time is not over.
func (s state) oldest(now time.Time) int64 {
	if i := slices.IndexFunc(s.Terms, func(t term) bool { return now.Unix() < t.Until }); i >= 0 {
		return max(s.First, s.Terms[i].First)
	}
	return s.End
}

// dropBefore moves First on.
func (s state) dropBefore(first int64) state {
	s.First = max(s.First, first)
	for len(s.Terms) > 1 && s.Terms[1].First < s.First {
		s.Terms = s.Terms[1:]
	}
	return s
}

func (s state) cursor(next int64) Cursor {
	t, _ := s.termOf(next - 1)
	return Cursor{t.ID, next}
}

// has reports whether a cursor names a place in this feed that has not been dropped.
func (s state) has(c Cursor) bool {
	return c.next >= s.First && c.next <= s.End && s.cursor(c.next) == c
}

// A Cursor is a place between two events. The zero Cursor is before the oldest that is kept.
//
// It names the term of the event before it. So a cursor from beyond a restored backup's end is told from
// one that the restored feed gives out for the same number.
type Cursor struct {
	term uint64
	next int64
}

// ErrBadCursor refuses text that no Cursor has.
var ErrBadCursor = errors.New("is not a cursor of the feed")

// IsZero reports whether c is the zero Cursor.
func (c Cursor) IsZero() bool { return c == Cursor{} }

func (c Cursor) String() string {
	if c.IsZero() {
		return ""
	}
	return fmt.Sprintf("%016x%x", c.term, c.next)
}

// MarshalText lets a cursor be kept in JSON.
func (c Cursor) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reverses String.
func (c *Cursor) UnmarshalText(text []byte) error {
	var read Cursor
	if len(text) > 16 { // what does not parse is spelled otherwise below
		read.term, _ = strconv.ParseUint(string(text[:16]), 16, 64)
		read.next, _ = strconv.ParseInt(string(text[16:]), 16, 64)
	}
	if read.String() != string(text) || len(text) > 0 && read.next < 1 {
		return ErrBadCursor
	}
	*c = read
	return nil
}
