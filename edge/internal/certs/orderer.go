package certs

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"hopring/edge/internal/lease"
	"hopring/internal/retry"
)

const (
	// maxOrders bounds those in flight in the whole ring.
	maxOrders = 4
	// longestRest lets the orderer notice a clock that has been set.
	longestRest = time.Minute
	// stagger gathers changes that come together, and keeps nodes from all going for the lease at once.
	stagger = 200 * time.Millisecond
)

func (m *Manager) orderWhatIsDue() {
	complain := rate.Sometimes{Interval: time.Minute}
	for retry.Sleep(m.life, stagger/2+rand.N(stagger)) {
		rest, err := m.round(m.life)
		if err != nil && retry.Sleep(m.life, storePause) {
			complain.Do(func() { m.cfg.Log.Warn("ordering certificates has to wait", "error", err) })
		}
		retry.SleepUnless(m.life, min(rest, longestRest), m.stir)
	}
}

// round does what is due if the lease is free, and returns how long to rest.
func (m *Manager) round(ctx context.Context) (time.Duration, error) {
	if !m.backlog.scanned.Load() || !m.core.Current() {
		return lease.Poll, nil
	}
	hosts, rest := m.due()
	for _, host := range hosts {
		// Another node may have seen to it, and not every change is announced.
		if err := m.read(ctx, host); err != nil {
			return 0, err
		}
		if rest = 0; !m.isDue(host) {
			continue
		}
		wait, err := m.takeLease(ctx)
		if wait == 0 && err == nil {
			return 0, m.lease.Hold(ctx, m.hold)
		}
		retry.Sleep(ctx, min(wait, lease.Poll)) // whatever the holder announces meanwhile
		return wait - lease.Poll, err
	}
	return rest, nil
}

// due lists the hosts that need the lease's holder, the most urgent first, and says when the next will.
func (m *Manager) due() (hosts []string, rest time.Duration) {
	type task struct {
		host string
		rank int
		at   time.Time
	}
	var tasks []task
	now, rest := time.Now(), longestRest
	for host, version := range m.wanted() {
		e := m.shelf.get(host)
		if at := e.dueAt(version); at.After(now) {
			rest = min(rest, at.Sub(now))
		} else {
			tasks = append(tasks, task{host, e.rank(now), at})
		}
	}
	slices.SortFunc(tasks, func(a, b task) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), a.at.Compare(b.at), cmp.Compare(a.host, b.host))
	})
	for _, t := range tasks {
		hosts = append(hosts, t.host)
	}
	return hosts, rest
}

func (m *Manager) isDue(host string) bool {
	version, wanted := m.versionOf(host)
	return wanted && !m.shelf.get(host).dueAt(version).After(time.Now())
}

// hold works until nothing is due or the CA needs a pause. A failure of the store ends all work, which
// the next holder takes up.
func (m *Manager) hold(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	defer func() {
		stop(nil)
		workers.Wait()
	}()
	busy, done := map[string]bool{}, make(chan string, maxOrders)
	var hosts []string
	var listed time.Time
	for ctx.Err() == nil {
		var pause time.Duration
		if m.lease.With(func(s *leaseState) { pause = s.pause(m.cfg.Directory) }); pause > 0 || !m.core.Current() {
			hosts = nil
		} else if len(hosts) == 0 || time.Since(listed) >= lease.Poll { // listing thousands takes longer than an order
			hosts, _ = m.due()
			listed = time.Now()
		}
		for ; len(hosts) > 0 && len(busy) < maxOrders; hosts = hosts[1:] {
			if host := hosts[0]; !busy[host] {
				busy[host] = true
				workers.Go(func() {
					if err := m.attend(ctx, host); err != nil {
						stop(err)
					}
					done <- host
				})
			}
		}
		if len(busy) == 0 {
			m.lease.With(func(s *leaseState) { clear(s.Challenges) })
			return nil
		}
		select {
		case host := <-done:
			delete(busy, host)
		case <-time.After(lease.Poll):
		}
	}
	return context.Cause(ctx)
}

// attend does what one host needs. Its error is the store's: the CA's goes into the record.
func (m *Manager) attend(ctx context.Context, host string) error {
	if err := m.read(ctx, host); err != nil || !m.isDue(host) {
		return err
	}
	e := m.shelf.get(host)
	version, _ := m.versionOf(host)
	if e.orderAt(version).After(time.Now()) {
		return m.ask(ctx, host, e.record)
	}
	return (&order{Manager: m, host: host, prev: e.record, domainVersion: version}).run(ctx)
}

// ask heeds the CA's advice on when to renew (RFC 9773).
func (m *Manager) ask(ctx context.Context, host string, prev *record) error {
	advice, again := m.ca.advice(ctx, prev)
	return m.update(ctx, host, func(r *record) (bool, error) {
		if r.Changed != prev.Changed {
			return false, errUnchanged
		}
		if r.plan(advice, time.Now()); !again.IsZero() {
			r.AskAt = again
		}
		return !r.RenewAt.Equal(prev.RenewAt), nil
	})
}
