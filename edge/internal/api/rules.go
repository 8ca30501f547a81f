package api

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hopring/edge/internal/core/plan"
	"hopring/edge/internal/policy/password"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/choices"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

// maxFormerBytes bounds a link's FormerURLs.
const maxFormerBytes = 8 << 10

func (s *Server) decidingFields() []field {
	fields := []field{
		newField("rules", func(l *store.Link) *[]store.Rule { return &l.Rules }, s.checkRules),
		newField("split", func(l *store.Link) *[]store.Share { return &l.Split }, s.otherDestination().Split),
		newField("nearest", func(l *store.Link) *[]store.Place { return &l.Nearest }, s.checkNearest).readBy(readNearest),
		newField("starts_at", func(l *store.Link) *time.Time { return &l.StartsAt }, validate.StoredExpiry).readBy(readStart),
		newField("max_clicks", func(l *store.Link) *int64 { return &l.MaxClicks }, validate.ClickLimit).readBy(readClickLimit),
		newField("fallback_url", func(l *store.Link) *string { return &l.FallbackURL }, s.otherDestination().Optional),
		// The paths below a deleted link answer 410 as its code does.
		newField("forward_path", func(l *store.Link) *bool { return &l.ForwardPath }, nil).kept(),
		{
			name: "password",
			read: func(members, *store.Link) error { return nil }, // readPassword does, as it has to wait
			check: func(l *store.Link) error {
				_, err := password.CheckHash(l.PasswordHash)
				return invalid("password_hash", err)
			},
			copy: func(to, from *store.Link) { to.PasswordHash = from.PasswordHash },
			// Two hashes of one password differ.
			equal: func(a, b *store.Link) bool { return (a.PasswordHash == "") == (b.PasswordHash == "") },
		},
	}
	for i := range fields {
		fields[i].decides = true
	}
	return fields
}

// otherDestination checks those beside long_url. None may be the service itself, so a chain of links
// never branches, and checkChain finds every loop.
func (s *Server) otherDestination() validate.Destination {
	return func(raw string) (string, error) { return s.unblocked(s.cfg.Destinations.Check(raw)) }
}

func (s *Server) checkRules(rules []store.Rule) ([]store.Rule, error) {
	rules, err := s.otherDestination().Rules(rules)
	if i := slices.IndexFunc(rules, func(r store.Rule) bool { return r.If.Country != nil }); i >= 0 && !s.cfg.Loading && !s.cfg.Senses.Countries() {
		return nil, validate.At(i, validate.At("if/country", errors.New("this node cannot tell a visitor's country; start the nodes with --geoip or --country-header")))
	}
	return rules, err
}

func (s *Server) checkNearest(places []store.Place) ([]store.Place, error) {
	places, err := s.otherDestination().Nearest(places)
	if len(places) > 0 && !s.cfg.Loading && !s.cfg.Senses.Positions() {
		return nil, errors.New("this node cannot tell a visitor's position; start the nodes with a database of cities in --geoip, or with --latitude-header and --longitude-header")
	}
	return places, err
}

func readNearest(m members, link *store.Link) error {
	return cmp.Or(m.decode("nearest", &link.Nearest), requireCoordinates(m))
}

// requireCoordinates keeps a place that lacks one from lying on the equator.
func requireCoordinates(m members) error {
	var places []map[string]jsontext.Value
	if err := m.decode("nearest", &places); err != nil {
		return err
	}
	for i, place := range places {
		for _, name := range []string{"lat", "lon"} {
			if place[name].Kind() != '0' {
				return invalid("nearest", validate.At(i, validate.At(name, errors.New("is required, as a number of degrees"))))
			}
		}
	}
	return nil
}

func readStart(m members, link *store.Link) error {
	var text *string
	err := m.decode("starts_at", &text)
	if err != nil || text == nil {
		return err
	}
	link.StartsAt, err = validate.Time(*text)
	return invalid("starts_at", err)
}

func readClickLimit(m members, link *store.Link) error {
	var limit *int64
	if err := m.decode("max_clicks", &limit); err != nil || limit == nil {
		return err
	}
	if link.MaxClicks = *limit; link.MaxClicks == 0 {
		return invalid("max_clicks", validate.ErrClickLimit)
	}
	return nil
}

// completeRules makes the checks that span a link's fields, and marks it for earlier releases.
func (s *Server) completeRules(link *store.Link) error {
	if feature.Require(link); !feature.Decides(*link) || link.LongURL == "" {
		return nil
	}
	switch size := plan.Size(*link); {
	case len(link.Split) > 0 && len(link.Nearest) > 0:
		return wire.Invalidf("nearest", "takes the place of split, and a link cannot have both; set one of them to null")
	case !link.ExpiresAt.IsZero() && !link.StartsAt.Before(link.ExpiresAt):
		return wire.Invalidf("starts_at", "must be before expires_at, which is %s", link.ExpiresAt.Format(time.RFC3339))
	case size > plan.MaxBytes:
		return wire.Invalidf(largestField(*link), "the link's destinations and conditions take %d bytes together, and the limit is %d", size, plan.MaxBytes)
	case !link.ForwardPath:
		return nil
	case s.leadsTo(link.LongURL) != nil:
		return wire.Invalidf("forward_path", "cannot be on for a link that leads to this service itself")
	}
	for _, url := range choices.URLs(*link) {
		if !validate.HasHost(url) {
			return wire.Invalidf("forward_path", "needs destinations with a host, and %q has none", clip(url))
		}
	}
	return nil
}

func largestField(link store.Link) (name string) {
	most := 0
	for _, part := range []struct {
		name string
		only store.Link
	}{
		{"rules", store.Link{Choices: store.Choices{Rules: link.Rules}}},
		{"split", store.Link{Choices: store.Choices{Split: link.Split}}},
		{"nearest", store.Link{Choices: store.Choices{Nearest: link.Nearest}}},
		{"fallback_url", store.Link{FallbackURL: link.FallbackURL}},
	} {
		if size := plan.Size(part.only); size > most {
			name, most = part.name, size
		}
	}
	return name
}

// formerURLs returns what the statistics may still need of the destinations that an edit leaves behind.
func formerURLs(prev, next store.Link) (former []string) {
	if !choices.Any(prev.Choices) && len(prev.FormerURLs) == 0 {
		return nil
	}
	current, room := choices.URLs(next), maxFormerBytes
	for _, url := range append(choices.URLs(prev), prev.FormerURLs...) {
		if len(url) <= room && !slices.Contains(current, url) && !slices.Contains(former, url) {
			former, room = append(former, url), room-len(url)
		}
	}
	return former
}

// decidesAlike reports whether two links would treat every visitor alike, if they had one long_url and
// one password.
func (s *Server) decidesAlike(a, b store.Link) bool {
	if now := s.cfg.Core.Now(); !a.StartsAt.After(now) && !b.StartsAt.After(now) {
		a.StartsAt = b.StartsAt
	}
	return !slices.ContainsFunc(s.fields, func(f field) bool { return f.decides && !f.equal(&a, &b) })
}

// clicksLeft counts those that nodes have claimed ahead as used.
func (s *Server) clicksLeft(r *Request, link store.Link) (*int64, error) {
	if link.MaxClicks == 0 {
		return nil, nil
	}
	spent, err := s.cfg.Core.SpentClicks(r.Ctx, link)
	if err != nil {
		return nil, err
	}
	return new(max(link.MaxClicks-spent, 0)), nil
}
