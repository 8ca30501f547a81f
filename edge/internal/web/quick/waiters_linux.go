package quick

import "sync"

// maxResting bounds the goroutines that are kept between requests.
const maxResting = 256

// waiters answer the requests that wait for a peer or the store, each on a goroutine to itself.
// Goroutines are used again, as growing a new one's stack costs a tenth of a lookup at a peer.
type waiters struct {
	mu      sync.Mutex
	resting []chan waiting
	closed  bool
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
	}
	return kept
}

func (w *waiters) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, next := range w.resting {
		close(next)
	}
	w.resting, w.closed = nil, true
}
