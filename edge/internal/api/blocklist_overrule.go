package api

import (
	"net/http"

	"hopring/edge/internal/core/stops"
	"hopring/internal/wire"
)

func (s *Server) overrule(r *Request) error {
	var in wire.Overrule
	if err := r.decode(&in); err != nil {
		return err
	}
	// It must be spelled as a link would store it.
	url, _, err := s.cfg.Destinations.CheckOwn(in.URL)
	if err != nil {
		return invalid("url", err)
	}
	origin, err := s.originOf(r, in.Note)
	if err != nil {
		return err
	}
	change := stops.Change{Table: stops.Overrules, Add: []stops.Entry{{Name: url, Origin: origin}}}
	if _, err := s.changeStops(r, change, "verdict.overrule", wire.Hosts{Hosts: []string{url}, Note: origin.Note}); err != nil {
		return err
	}
	return r.noContent()
}

func (s *Server) withdrawOverrule(r *Request) error {
	url := r.query("url")
	if url == "" {
		return wire.Invalidf("url", "is required")
	}
	if stored, _, err := s.cfg.Destinations.CheckOwn(url); err == nil {
		url = stored
	}
	removed, err := s.changeStops(r, stops.Change{Table: stops.Overrules, Remove: []string{url}}, "verdict.restore", wire.Hosts{Hosts: []string{url}})
	if err != nil {
		return err
	} else if len(removed) == 0 {
		return wire.Problemf(http.StatusNotFound, "no verdict on exactly this URL is overruled").In("url")
	}
	return r.noContent()
}
