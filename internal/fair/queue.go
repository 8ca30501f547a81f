package fair

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"
)

// A refusal means that the work was not begun.
var (
	// ErrShare blames the client, which already has all that it may.
	ErrShare = errors.New("this key has too much under way at this node")
	// ErrFull blames nobody.
	ErrFull = errors.New("too many requests are waiting for the store")
)

const (
	// A waiter may be a client's connection, so a user's are kept to a small part of those.
	maxWaiting     = 8192
	maxUserWaiting = 512
	// A rest shorter than minRest is not worth a timer.
	minRest, maxRest = 100 * time.Microsecond, time.Second
)

// Terms are what one client gets of a Queue.
type Terms struct {
	// Share is how much of the width it may hold. A client that holds nothing may always take one
	// turn. A share below 1 is a part of the time: each turn is followed by a rest.
	Share float64
	// Patience is the longest that it may wait, or 0 for as long as its context lasts.
	Patience time.Duration
}

// A Queue bounds work in flight. A free place goes to the client that holds least, and among those
// to the one whose work has taken the least time. A client's own work goes in order of arrival.
type Queue struct {
	width int
	// terms is called under the lock, with the number of clients that hold or wait.
	terms func(c Client, clients int) Terms

	mu            sync.Mutex
	accounts      map[Client]*account
	held, waiting int
	// floor is the time used by the client served last. Idleness earns nothing beyond it.
	floor         time.Duration
	shares, fulls int64
}

type account struct {
	Client
	held    int
	used    time.Duration
	waiters list.List
}

type waiter struct {
	cost    int
	granted chan struct{}
}

// New returns a queue that lets work of a total cost of width run at once.
func New(width int, terms func(c Client, clients int) Terms) *Queue {
	return &Queue{width: width, terms: terms, accounts: map[Client]*account{}}
}

// Enter waits for the turn of ctx's client. Leave must be called once, when the work is done.
func (q *Queue) Enter(ctx context.Context, cost int) (leave func(), err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	client := ClientOf(ctx)
	a := q.accounts[client]
	if a == nil {
		a = &account{Client: client, used: q.floor}
		q.accounts[client] = a
	}
	if q.waiting == 0 && q.withinShare(a, cost) && q.held+cost <= q.width {
		q.grant(a, cost)
	} else if err := q.await(ctx, a, cost); err != nil {
		q.dispatch(a)
		return nil, err
	}
	began := time.Now()
	return func() { q.leave(a, cost, time.Since(began)) }, nil
}

// await gives the lock up while it waits.
func (q *Queue) await(ctx context.Context, a *account, cost int) error {
	most := maxUserWaiting
	if a.Admin || a.ID == "" {
		most = maxWaiting / 2
	}
	if a.waiters.Len() >= most || q.waiting >= maxWaiting && a.held+a.waiters.Len() > 0 {
		return q.refuse(a, cost)
	}
	w := &waiter{cost, make(chan struct{})}
	place := a.waiters.PushBack(w)
	q.waiting++
	q.dispatch(a)

	var impatient <-chan time.Time
	if patience := q.termsOf(a).Patience; patience > 0 {
		// Without the jitter, a flood would be refused in waves, and come back in them.
		impatient = time.After(patience - rand.N(patience/2))
	}
	q.mu.Unlock()
	select {
	case <-w.granted:
	case <-impatient:
	case <-ctx.Done():
	}
	q.mu.Lock()
	select {
	case <-w.granted:
		return nil
	default:
	}
	a.waiters.Remove(place)
	if q.waiting--; errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return q.refuse(a, cost)
}

func (q *Queue) refuse(a *account, cost int) error {
	if !q.withinShare(a, cost) {
		q.shares++
		return ErrShare
	}
	q.fulls++
	return ErrFull
}

func (q *Queue) termsOf(a *account) Terms { return q.terms(a.Client, len(q.accounts)) }

func (q *Queue) withinShare(a *account, cost int) bool {
	return a.held == 0 || float64(a.held+cost) <= q.termsOf(a).Share
}

func (q *Queue) grant(a *account, cost int) {
	a.held, q.held, q.floor = a.held+cost, q.held+cost, max(q.floor, a.used)
}

func (q *Queue) leave(a *account, cost int, took time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	a.used += took * time.Duration(cost)
	q.held -= cost
	// A resting client's place is free for others.
	if rest := time.Duration(float64(took) * (1/q.termsOf(a).Share - 1)); rest >= minRest {
		time.AfterFunc(min(rest, maxRest), func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			a.held -= cost
			q.dispatch(a)
		})
	} else {
		a.held -= cost
	}
	q.dispatch(a)
}

// dispatch fills the free places after a change to an account, and forgets that if it is idle.
func (q *Queue) dispatch(changed *account) {
	if changed.held == 0 && changed.waiters.Len() == 0 {
		delete(q.accounts, changed.Client)
	}
	for q.waiting > 0 {
		a := q.next()
		// Smaller work may not pass the next in line, which could then wait for ever.
		if a == nil || q.held+a.first().cost > q.width {
			return
		}
		w := a.first()
		a.waiters.Remove(a.waiters.Front())
		q.waiting--
		q.grant(a, w.cost)
		close(w.granted)
	}
}

func (q *Queue) next() (best *account) {
	for _, a := range q.accounts {
		if a.waiters.Len() > 0 && q.withinShare(a, a.first().cost) &&
			(best == nil || cmp.Or(cmp.Compare(a.held, best.held), cmp.Compare(a.used, best.used)) < 0) {
			best = a
		}
	}
	return best
}

func (a *account) first() *waiter { return a.waiters.Front().Value.(*waiter) }

// Usage is a snapshot of a Queue.
type Usage struct {
	Held, Waiting int
	// OverShare and Full count the refusals of each kind.
	OverShare, Full int64
}

// Usage returns what the queue holds, and what it has refused.
func (q *Queue) Usage() Usage {
	q.mu.Lock()
	defer q.mu.Unlock()
	return Usage{q.held, q.waiting, q.shares, q.fulls}
}
