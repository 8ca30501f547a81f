package safebrowsing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"hopring/edge/internal/core/stops"
	"hopring/internal/retry"
)

const (
	// maxPrefixes keeps a request's URL under 8 KiB. The reference allows 1,000.
	maxPrefixes = 300
	maxQueries  = 64
	maxCached   = 1 << 17
	// longestMatch leaves time to confirm a verdict before it is older than maxVerdictAge.
	longestMatch = 20 * time.Minute
)

var errSearchBusy = errors.New("too many searches are waiting, or the service is slow")

// An answer is what the service has said of one prefix. It may be that no hash is listed.
type answer struct {
	threats     map[hash]stops.Threats
	at, expires time.Time
}

// answers are by prefix.
type answers map[uint32]answer

// A query is one request. Its fields are final once done is closed.
type query struct {
	prefixes []uint32
	done     chan struct{}
	answers  answers
	err      error
}

// A searcher makes one request at a time, for all who are waiting, and caches its answers.
type searcher struct {
	service *service
	log     *slog.Logger
	calls   calls
	wake    chan struct{}

	mu    sync.Mutex
	cache *simplelru.LRU[uint32, answer]
	queue []*query
	asked map[uint32]*query
	// busySince is when the request under way began, or zero.
	busySince time.Time
	backoff   backoff
	failure   error
}

func newSearcher(s *service, log *slog.Logger, calls calls) *searcher {
	cache, _ := simplelru.NewLRU[uint32, answer](maxCached, nil) // fails only without a size
	return &searcher{service: s, log: log, calls: calls, wake: make(chan struct{}, 1), cache: cache, asked: map[uint32]*query{}}
}

// lookUp returns the answers that it could get, and an error if any is missing. Its patience counts from
// the start of the request under way, so a service that hangs delays only the first of many callers.
func (s *searcher) lookUp(ctx context.Context, hashes []hash, patience time.Duration) (answers, error) {
	if len(hashes) == 0 {
		return nil, nil
	}
	found, awaited, since, err := s.ask(hashes)
	ctx, cancel := context.WithDeadlineCause(ctx, since.Add(patience), errSearchBusy)
	defer cancel()
	for prefix, q := range awaited {
		select {
		case <-q.done:
			if err = cmp.Or(q.err, err); q.err == nil {
				found[prefix] = q.answers[prefix]
			}
		case <-ctx.Done():
			return found, context.Cause(ctx)
		}
	}
	return found, err
}

func (s *searcher) ask(hashes []hash) (found answers, awaited map[uint32]*query, since time.Time, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, awaited = answers{}, map[uint32]*query{}
	now := time.Now()
	for _, h := range hashes {
		prefix := h.prefix()
		if cached, ok := s.cache.Get(prefix); ok && now.Before(cached.expires) {
			found[prefix] = cached
		} else if now.Before(s.backoff.until) {
			err = s.failure
		} else if q := s.enqueue(prefix); q != nil {
			awaited[prefix] = q
		} else {
			err = errSearchBusy
		}
	}
	return found, awaited, cmp.Or(s.busySince, now), err
}

// enqueue returns nil if there is no room.
func (s *searcher) enqueue(prefix uint32) *query {
	if q := s.asked[prefix]; q != nil {
		return q
	}
	if n := len(s.queue); n == 0 || len(s.queue[n-1].prefixes) == maxPrefixes {
		if n == maxQueries {
			return nil
		}
		s.queue = append(s.queue, &query{done: make(chan struct{})})
		retry.Wake(s.wake)
	}
	q := s.queue[len(s.queue)-1]
	q.prefixes, s.asked[prefix] = append(q.prefixes, prefix), q
	return q
}

func (s *searcher) run(ctx context.Context) {
	for ctx.Err() == nil {
		if q := s.take(); q != nil {
			found, err := s.service.search(ctx, q.prefixes)
			if s.finish(q, found, err); err != nil && ctx.Err() == nil {
				s.log.Warn("Safe Browsing did not answer a search; links will be checked later", "error", err, "next_try", s.resumes())
			}
			continue
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
		}
	}
}

func (s *searcher) take() (q *query) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) > 0 {
		q, s.queue, s.busySince = s.queue[0], s.queue[1:], time.Now()
	}
	return q
}

// resumes is the end of any back-off.
func (s *searcher) resumes() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.backoff.until
}

func (s *searcher) finish(q *query, found searchAnswer, err error) {
	s.calls.count(err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busySince = time.Time{}
	if s.backoff.record(err); err != nil {
		s.failure = fmt.Errorf("searching Safe Browsing: %w", err)
		for _, q := range append(s.queue, q) {
			q.err = s.failure
			close(q.done)
		}
		s.queue, s.asked = nil, map[uint32]*query{}
		return
	}
	q.answers = answersTo(q.prefixes, found)
	for prefix, a := range q.answers {
		s.cache.Add(prefix, a)
		delete(s.asked, prefix)
	}
	close(q.done)
}

func answersTo(prefixes []uint32, found searchAnswer) answers {
	now, lasts := time.Now(), found.Cache.bounded()
	all := answers{}
	for _, prefix := range prefixes {
		all[prefix] = answer{at: now, expires: now.Add(lasts)}
	}
	for _, full := range found.Hashes {
		h := hash(full.Hash)
		a, asked := all[h.prefix()]
		if !asked || full.threats() == 0 {
			continue
		}
		if a.threats == nil {
			a.threats, a.expires = map[hash]stops.Threats{}, now.Add(min(lasts, longestMatch))
		}
		a.threats[h] |= full.threats()
		all[h.prefix()] = a
	}
	return all
}

// judge reports what is known of some hashes, and whether that is all of them.
func (all answers) judge(hashes []hash) (threats stops.Threats, complete bool) {
	complete = true
	for _, h := range hashes {
		a, answered := all[h.prefix()]
		threats, complete = threats|a.threats[h], complete && answered
	}
	return threats, complete
}
