package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hopring/internal/retry"
	"hopring/store"
)

const (
	// MaxAppend bounds the encoded entries of one Append.
	MaxAppend     = store.JournalRowBytes - 1
	maxWaiting    = 4096
	commitTimeout = 4 * time.Second
	// commitTrips are the round trips of two tries on Paxos v1, each with its read.
	commitTrips = 10
	// After this long without a commit, the appender looks again for the journal's end. Others
	// may have appended, or the journal may have been restored.
	headLifetime = time.Second
)

// An Appender commits entries to the store, many to a row.
type Appender struct {
	// RoundTrip is how far apart the store's replicas lie. It may be changed before Run.
	RoundTrip func() time.Duration

	reader Reader
	// known returns a cursor near the journal's end, that a plain read has shown.
	known func() Cursor
	queue chan request

	head    Cursor
	trusted time.Time // until when head may be used without a read
}

type request struct {
	entries []byte
	done    chan error
}

// NewAppender returns an appender, which needs Run.
func NewAppender(log store.Journal, known func() Cursor) *Appender {
	return &Appender{RoundTrip: func() time.Duration { return 0 }, reader: Reader{Log: log}, known: known, queue: make(chan request, maxWaiting)}
}

// Append returns nil once every sync that begins later is sure to see the encoded entries.
func (a *Appender) Append(ctx context.Context, entries []byte) error {
	if len(entries) > MaxAppend {
		return fmt.Errorf("%d bytes of entries do not fit a journal row", len(entries))
	}
	r := request{entries, make(chan error, 1)}
	select {
	case a.queue <- r:
	default:
		return errors.New("too many writes are waiting for the journal")
	}
	select {
	case err := <-r.done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("waiting for the journal: %w", ctx.Err())
	}
}

// Run commits until ctx ends. Requests that arrive during one commit share the next.
func (a *Appender) Run(ctx context.Context) {
	var waiting []request
	for {
		if len(waiting) == 0 {
			select {
			case r := <-a.queue:
				waiting = append(waiting, r)
			case <-ctx.Done():
				return
			}
		}
		for len(a.queue) > 0 && len(waiting) < maxWaiting {
			waiting = append(waiting, <-a.queue)
		}
		data, n := EncodeRow(), 0
		for ; n < len(waiting) && len(data)+len(waiting[n].entries) <= store.JournalRowBytes; n++ {
			data = append(data, waiting[n].entries...)
		}
		err := a.commit(ctx, data)
		for _, r := range waiting[:n] {
			r.done <- err
		}
		waiting = waiting[n:]
	}
}

var errLostRace = errors.New("another node took the journal's next row")

// commit follows rule 8: it proposes a seq only after an applied write or a plain read of the one
// before, and a page's first seq only after a plain read.
func (a *Appender) commit(ctx context.Context, data []byte) error {
	roundTrip := a.RoundTrip()
	ctx, cancel := context.WithTimeout(ctx, commitTimeout+commitTrips*roundTrip)
	defer cancel()
	row, landed := store.JournalRow{Nonce: retry.NewNonce(), Data: data}, false
	err := retry.Rivals(roundTrip).Do(ctx, func() error {
		if !time.Now().Before(a.trusted) || a.head.Next%store.JournalPageRows == 0 {
			head, err := a.reader.Follow(ctx, a.known(), func(seen store.JournalRow) error {
				landed = landed || seen.Nonce == row.Nonce
				return nil
			})
			if a.head = head; err != nil || landed {
				return err
			}
		}
		// Any result but "applied" sends the next try back to the plain read. If that shows no row
		// here, the same seq is tried again. If it shows ours, a quorum holds it.
		a.trusted, row.Seq = time.Time{}, a.head.Next
		outcome, err := a.reader.Log.Append(ctx, row)
		if err != nil {
			return err
		}
		if !outcome.Applied {
			return errLostRace
		}
		a.head, a.trusted = After(row), time.Now().Add(headLifetime)
		return nil
	})
	if err != nil {
		return fmt.Errorf("appending to the journal: %w", err)
	}
	return nil
}
