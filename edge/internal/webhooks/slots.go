package webhooks

import "sync"

// slots bounds requests in flight, or large reads. It never makes one wait, as they are held for as long as a receiver likes.
type slots struct {
	most, mostOfOwner int

	mu      sync.Mutex
	taken   int
	byOwner map[string]int
}

func newSlots(most, mostOfOwner int) *slots {
	return &slots{most: most, mostOfOwner: mostOfOwner, byOwner: map[string]int{}}
}

func (s *slots) take(owner string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == s.most || s.byOwner[owner] == s.mostOfOwner {
		return false
	}
	s.taken++
	s.byOwner[owner]++
	return true
}

func (s *slots) release(owner string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken--
	if s.byOwner[owner]--; s.byOwner[owner] == 0 {
		delete(s.byOwner, owner)
	}
}
