package api

import (
	"context"

	"hopring/edge/internal/maintain/blocked"
	"hopring/edge/internal/policy/blocklist"
	"hopring/internal/choices"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

// TellOfBlocks makes the node take its part in the events of blocked links. It is for after MountEvents.
func (s *Server) TellOfBlocks(alone bool) {
	if !s.cfg.ReadOnly && !s.cfg.Loading {
		teller := &blocked.Teller{Core: s.cfg.Core, Feed: s.events, Log: s.log, Alone: alone, Indexed: s.searchIndexed, Why: s.whyBlocked}
		teller.Start()
	}
}

func (s *Server) searchIndexed(ctx context.Context) bool {
	return s.gate.Check(ctx, feature.Search, false) == nil
}

// blocklistFile is nil without --blocklist.
func (s *Server) blocklistFile() *blocklist.List {
	if s.BlocklistFile == nil {
		return nil
	}
	return s.BlocklistFile()
}

// whyStopped returns nil for a destination to which visitors are sent.
func (s *Server) whyStopped(destination string) *wire.Blocked {
	set, url := s.cfg.Core.Stops(), []byte(destination)
	if entry, listed := set.Blocker(url); listed {
		return &wire.Blocked{URL: destination, Host: entry.Name}
	}
	if host := s.blocklistFile().Blocker(url); host != "" {
		return &wire.Blocked{URL: destination, Host: host}
	}
	if threats := set.Threats(url); threats != 0 {
		return &wire.Blocked{URL: destination, Threats: threats.Names()}
	}
	return nil
}

// whyBlocked describes the first of a link's destinations that is stopped.
func (s *Server) whyBlocked(link store.Link) (first *wire.Blocked) {
	open := false
	for _, destination := range choices.Destinations(link) {
		if why := s.whyStopped(destination); why == nil {
			// A fallback is no way round a block.
			open = open || destination != link.FallbackURL || destination == link.LongURL
		} else if first == nil {
			first = why
		}
	}
	if first != nil {
		first.Partly = open
	}
	return first
}
