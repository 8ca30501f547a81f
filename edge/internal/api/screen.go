package api

import (
	"context"

	"hopring/store"
)

// screen passes the destinations that a write brings to the Screen hook. Unless it fails, the caller defers
// written with the place that will hold the stored link.
func (s *Server) screen(ctx context.Context, destinations store.Link) (written func(stored *store.Link), err error) {
	if s.Screen == nil {
		return func(*store.Link) {}, nil
	}
	after, err := s.Screen(ctx, destinations)
	return func(stored *store.Link) { after(*stored) }, err
}
