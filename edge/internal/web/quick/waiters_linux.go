package quick

import "sync/atomic"

// maxResting bounds the goroutines that are kept between requests.
const maxResting = 256

// waiters answer the requests that wait for a peer or the store, each on a goroutine to itself.
// Goroutines are used again, as a new one would have to grow its stack for every request.
type waiters struct {
	next    chan waiting
	closed  chan struct{}
	resting atomic.Int64
}

type waiting struct {
	*exchange
	conn *conn
}

func (w *waiters) answer(request waiting) {
	select {
	case w.next <- request:
	default:
		go w.work(request)
	}
}

func (w *waiters) work(request waiting) {
	for more := true; more; request, more = w.rest() {
		request.handle(request.conn)
	}
}

func (w *waiters) rest() (request waiting, more bool) {
	defer w.resting.Add(-1)
	if w.resting.Add(1) <= maxResting {
		select {
		case request = <-w.next:
			more = true
		case <-w.closed:
		}
	}
	return request, more
}
