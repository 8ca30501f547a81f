package api

import (
	"context"
	"fmt"
	"net/http"

	"hopring/edge/internal/core"
	"hopring/internal/clicks"
	"hopring/internal/linkkey"
	"hopring/internal/wire"
	"hopring/store"
)

// eraseClicks takes one step in removing the links' clicks from wherever any are kept. It is driven as
// a clicks.Eraser is: with the same keys, at most clicks.MaxErased, until it is done.
func (s *Server) eraseClicks(ctx context.Context, keys []store.Key) (done bool, _ error) {
	if len(keys) > clicks.MaxErased {
		return false, fmt.Errorf("%d links are too many for one erasure of clicks", len(keys))
	}
	flat := make([]string, len(keys))
	for i, key := range keys {
		flat[i] = linkkey.Flatten(key)
	}
	done = true
	for _, eraser := range s.erasers {
		if eraser == nil {
			return false, wire.Problemf(http.StatusNotImplemented, "this node cannot erase clicks, as it runs with --kafka but no --clickhouse; ask a node that has both")
		}
		err := s.cfg.Core.InLane(ctx, core.Statistics, func() error {
			finished, err := eraser.Erase(ctx, flat)
			if done = done && finished; err != nil {
				s.log.Warn("cannot erase clicks", "error", err)
				return wire.Problemf(http.StatusServiceUnavailable, "the clicks cannot be erased just now; the node's log has the cause")
			}
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return done, nil
}
