package api

import (
	"context"
	"reflect"

	"hopring/internal/choices"
	"hopring/internal/hostname"
	"hopring/internal/wire"
	"hopring/store"
)

// A link's documents name their fields as store.Link does. So a field that is added to one of them
// needs no code here, and one that is not added stays out of it.
var (
	toShown    = converter[wire.Link, store.Link]()
	toRecord   = converter[wire.Record, store.Link]()
	fromRecord = converter[store.Link, wire.Record]()
)

// converter returns a function that copies the fields whose name and type two structs share.
func converter[To, From any]() func(From) To {
	var pairs [][2][]int
	for _, to := range reflect.VisibleFields(reflect.TypeFor[To]()) {
		if from, ok := reflect.TypeFor[From]().FieldByName(to.Name); ok && from.Type == to.Type {
			pairs = append(pairs, [2][]int{to.Index, from.Index})
		}
	}
	return func(from From) (to To) {
		target, source := reflect.ValueOf(&to).Elem(), reflect.ValueOf(&from).Elem()
		for _, pair := range pairs {
			target.FieldByIndex(pair[0]).Set(source.FieldByIndex(pair[1]))
		}
		return to
	}
}

// visible hides the destinations of a link whose grace is over, which the store drops a moment later.
func (s *Server) visible(link store.Link) store.Link {
	if s.cfg.Core.Lapsed(link) {
		choices.Erase(&link)
	}
	return link
}

func (s *Server) show(link store.Link) wire.Link {
	link = s.visible(link)
	out := s.showWhole(link)
	out.Expired, out.Blocked = link.Expired(s.cfg.Core.Now()), s.whyBlocked(link)
	return out
}

// showWhole is for an old version, whose expiry may since have been put off.
func (s *Server) showWhole(link store.Link) wire.Link {
	out := toShown(link)
	out.Domain, out.ShortURL, out.Tags = s.shownDomain(link.Key), s.shortURL(link.Key), append([]string{}, link.Tags...)
	out.DomainRemoved = s.cfg.Core.Domains().IsRemoved([]byte(link.Namespace))
	out.HasPassword = link.PasswordHash != ""
	if !link.ExpiresAt.IsZero() {
		out.ExpiresAt = new(link.ExpiresAt)
	}
	return out
}

// shownDomain leaves the answers of an installation with one domain as they were in the first release.
func (s *Server) shownDomain(key store.Key) string {
	if s.cfg.Core.Domains().Added() == 0 {
		return key.Namespace
	}
	return hostname.Shown(key.Namespace)
}

func (s *Server) record(ctx context.Context, link store.Link) (_ wire.Record, err error) {
	out := toRecord(s.visible(link))
	if out.Domain, out.Generated = link.Namespace, !link.Alias; link.MaxClicks > 0 {
		out.SpentClicks, err = s.cfg.Core.SpentClicks(ctx, link)
	}
	return out, err
}
