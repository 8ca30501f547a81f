package lease

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hopring/internal/retry"
	"hopring/store"
)

type shelf struct {
	mu  sync.Mutex
	doc store.Document
}

// A line is one node's way to the shelf, which can be cut.
type line struct {
	*shelf
	cut atomic.Bool
}

func (l *line) ChangeDocument(ctx context.Context, _, _ string, change func(store.Document) ([]byte, error)) (store.Document, error) {
	if l.cut.Load() {
		<-ctx.Done()
		return store.Document{}, ctx.Err()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	data, err := change(l.doc)
	if err == nil {
		l.doc = store.Document{Version: l.doc.Version + 1, Nonce: retry.NewNonce(), Data: data}
	}
	return l.doc, err
}

var quiet = slog.New(slog.DiscardHandler)

func TestALeasePassesOnOnlyOnceItsHolderHasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		docs := new(shelf)
		first := &line{shelf: docs}
		holder, rival := New[int](first, "job", "lease"), New[int](&line{shelf: docs}, "job", "lease")
		if err := holder.Take(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		var stopped atomic.Bool
		held := make(chan error)
		go func() {
			held <- holder.Hold(t.Context(), func(ctx context.Context) error {
				holder.With(func(n *int) { *n = 7 })
				<-ctx.Done()
				stopped.Store(true)
				return nil
			})
		}()
		cutAt := time.Now().Add(time.Minute + time.Millisecond)
		time.AfterFunc(time.Until(cutAt), func() { first.cut.Store(true) })

		rival.Run(t.Context(), quiet, func(ctx context.Context) error {
			if after := time.Since(cutAt); !stopped.Load() || after < silence-heartbeat || after > silence+3*Poll {
				t.Errorf("it passed on %s after the cut, and the holder has stopped: %t", after, stopped.Load())
			}
			if err := <-held; !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the holder ended with %v", err)
			}
			first.cut.Store(false)
			if err := holder.Save(ctx); !errors.Is(err, ErrHeld) {
				t.Errorf("the old holder's write: %v", err)
			}
			rival.With(func(n *int) { *n++ })
			return nil
		})
		if got := StateOf[int](docs.doc); got != 8 {
			t.Errorf("the state is %d", got)
		}
	})
}

func TestAReleasedLeaseIsFreeAtOnceAndFailedWorkIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		docs := &line{shelf: &shelf{doc: store.Document{Version: 1, Data: []byte("damaged")}}}
		l := New[int](docs, "job", "lease")
		l.Run(t.Context(), quiet, func(context.Context) (err error) {
			l.With(func(tries *int) {
				if *tries++; *tries < 3 {
					err = errors.New("not yet")
				}
			})
			return err
		})
		if err := New[int](docs, "job", "lease").Take(t.Context(), nil); err != nil || StateOf[int](docs.doc) != 3 {
			t.Errorf("%v, with %s", err, docs.doc.Data)
		}
	})
}
