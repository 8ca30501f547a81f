package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"hopring/edge/internal/events"
	"hopring/internal/fair"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

// So many requests may wait for events at a node, and so many of one key's.
const maxEventWaits, maxKeyEventWaits = 1024, 32

// eventsRoute serves the feed.
type eventsRoute struct {
	*Server
	route route
	waits *fair.Queue
	// open ends with EndWaits.
	open context.Context
}

// MountEvents adds the feed's route. EndWaits answers the requests that wait for events, so that they
// cannot hold up a drain.
func (s *Server) MountEvents(feed *events.Feed) (endWaits func()) {
	s.events = feed
	e := &eventsRoute{Server: s, waits: fair.New(maxEventWaits, func(fair.Client, int) fair.Terms {
		return fair.Terms{Share: maxKeyEventWaits, Patience: time.Second}
	})}
	e.open, endWaits = context.WithCancel(context.Background())
	// It takes a heavy request's places only once its wait is over.
	e.route = route{
		method: http.MethodGet, path: wire.EventsPath, access: anyKey, class: ClassRead, load: light, timeout: wire.MaxEventWait + defaultTimeout,
		query: []string{"cursor", "limit", "order", "type", "wait"}, repeats: "type", handle: e.list,
	}
	s.add(e.route)
	return endWaits
}

// AllowEvents refuses with a *wire.Problem while the feature is held back.
func (s *Server) AllowEvents(ctx context.Context) error {
	return allow(ctx, feature.Catalog{feature.Events}, s.gate.Check)
}

// ShowEvent gives the link of an event.
func (s *Server) ShowEvent(link store.Link) wire.Link { return s.show(link) }

type eventsQuery struct {
	cursor    events.Cursor
	now, back bool
	limit     int
	wait      time.Duration
	wants     events.Filter
}

func readEventsQuery(r *Request) (q eventsQuery, _ error) {
	if q.now = r.query("cursor") == wire.CursorNow; !q.now {
		if err := q.cursor.UnmarshalText([]byte(r.query("cursor"))); err != nil {
			return q, invalid("cursor", err)
		}
	}
	limit, badLimit := r.queryInt("limit", defaultPage, 1, wire.MaxBatch)
	seconds, badWait := r.queryInt("wait", 0, 0, int(wire.MaxEventWait/time.Second))
	q.limit, q.wait, q.back = limit, time.Duration(seconds)*time.Second, r.query("order") == wire.NewestFirst
	var types []wire.EventType
	for _, kind := range r.HTTP.QueryArgs().PeekMulti("type") {
		if types = append(types, wire.EventType(kind)); !slices.Contains(wire.EventTypes, wire.EventType(kind)) {
			return q, wire.Invalidf("type", "%q is not one of %v", clip(string(kind)), wire.EventTypes)
		}
	}
	q.wants = func(owner string, kind wire.EventType) bool {
		return r.owns(store.Link{Owner: owner}) && (types == nil || slices.Contains(types, kind))
	}
	switch {
	case !slices.Contains([]string{"", "oldest", wire.NewestFirst}, r.query("order")):
		return q, wire.Invalidf("order", "must be oldest or newest")
	case q.back && q.wait > 0:
		return q, wire.Invalidf("wait", "is for events to come, so it does not go with order=newest")
	}
	return q, cmp.Or(badLimit, badWait)
}

func (e *eventsRoute) list(r *Request) error {
	q, err := readEventsQuery(r)
	if err != nil {
		return err
	}
	page, err := e.poll(r, q)
	if gone, ok := errors.AsType[*events.GoneError](err); ok {
		return wire.Problemf(http.StatusGone, "%v; read the links afresh, and go on from the cursor %s", gone, gone.Resume).In("cursor")
	} else if errors.Is(err, events.ErrOff) {
		return cmp.Or(e.AllowEvents(r.Ctx), error(wire.Problemf(http.StatusConflict, "%v", err)))
	} else if err != nil {
		return err
	}
	out := wire.EventPage{Events: make([]wire.Event, len(page.Events)), NextCursor: page.Next.String(), More: page.More, EndCursor: page.End.String()}
	for i, event := range page.Events {
		out.Events[i] = event.Event
		out.Events[i].Cursor = event.After.String()
	}
	return r.reply(http.StatusOK, out)
}

// poll reads until it has an event for the caller, or its wait is over.
func (e *eventsRoute) poll(r *Request, q eventsQuery) (page events.Page, err error) {
	if q.now {
		if q.cursor, err = e.events.Head(r.Ctx); err != nil {
			return page, err
		}
	}
	waiting, cancel := context.WithTimeout(r.Ctx, q.wait)
	defer cancel()
	defer context.AfterFunc(e.open, cancel)()
	if q.wait > 0 {
		if err := r.hold(e.waits, 1); err != nil {
			return page, err
		}
	}
	for waited := false; ; waited = true {
		if page, err = e.read(r, q); err != nil || len(page.Events) > 0 && !waited {
			return page, err
		} else if len(page.Events) > 0 {
			return page, e.authorize(r, e.route) // the key may have been revoked meanwhile
		}
		q.cursor = page.Next
		if err = e.events.Wait(waiting, q.cursor); waiting.Err() != nil {
			return page, nil
		} else if err != nil {
			return page, err
		}
	}
}

func (e *eventsRoute) read(r *Request, q eventsQuery) (page events.Page, _ error) {
	leave, err := e.admission.answers.Enter(r.Ctx, 1)
	if err != nil {
		return page, err
	}
	err = e.admission.compute(r.Ctx, func() (err error) {
		if q.back {
			page, err = e.events.ReadBack(r.Ctx, q.cursor, q.limit, q.wants)
		} else {
			page, err = e.events.Read(r.Ctx, q.cursor, q.limit, q.wants)
		}
		return err
	})
	if len(page.Events) == 0 {
		leave()
	} else { // a slow client keeps the answer in memory
		r.HTTP.SetUserValue(e.admission.answers, closer(leave))
	}
	return page, err
}
