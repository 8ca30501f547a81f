package quick

import (
	"sync"
	"time"
)

// These bound the goroutines that are kept between requests, so that a burst leaves none behind.
const (
	maxResting = 256
	maxRest    = 2 * time.Second
)

// waiters answer the requests that wait for a peer or the store, each on a goroutine to itself.
// Goroutines are used again, as growing a new one's stack costs a tenth of a lookup at a peer.
type waiters struct {
	mu        sync.Mutex
	resting   []chan waiting
	dismissal *time.Timer // set while one is due
	closed    bool
}

type waiting struct {
	*exchange
	conn *conn
}

func (w *waiters) answer(request waiting) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.resting) - 1
	if last < 0 {
		go w.work(request)
		return
	}
	w.resting[last] <- request
	w.resting = w.resting[:last]
}

func (w *waiters) work(first waiting) {
	next := make(chan waiting, 1)
	next <- first
	for request := range next {
		if request.handle(request.conn); !w.rest(next) {
			return
		}
	}
}

func (w *waiters) rest(next chan waiting) (kept bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if kept = !w.closed && len(w.resting) < maxResting; kept {
		w.resting = append(w.resting, next)
		if w.dismissal == nil {
			w.dismissal = time.AfterFunc(maxRest, w.dismiss)
		}
	}
	return kept
}

// dismiss ends the goroutines that are resting.
func (w *waiters) dismiss() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, next := range w.resting {
		close(next)
	}
	w.resting, w.dismissal = nil, nil
}

func (w *waiters) close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.dismiss()
}
