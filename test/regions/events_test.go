package regions

import (
	"fmt"
	"slices"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testregions"
	"hopring/internal/wire"
)

// One node's flag turns events on in every region, for the stages that follow.
func eventsAreWorldwide(w *world) {
	n := w.nodes[us]
	n.Stop()
	n.Args = append([]string{"--events"}, n.Args...)
	n.Start()
	w.await(us, "eu up appends, us up, ap up")
	for _, n := range w.nodes {
		testenv.Eventually(w.t, patience, "events to be on", func() bool {
			return n.Client().Do(w.t.Context(), "GET", wire.EventsPath, nil, nil) == nil
		})
	}
	w.told(eu, wire.LinkCreated, w.generate(ap, "told"))
}

// told waits until a region's feed has an event for each link.
func (w *world) told(region int, kind wire.EventType, codes ...string) {
	w.t.Helper()
	var page wire.EventPage
	testenv.Eventually(w.t, patience, fmt.Sprint(testregions.Name(region), " to tell of ", codes), func() bool {
		w.api[region].Do("GET", fmt.Sprint(wire.EventsPath, "?wait=1&type=", kind, "&cursor=", page.NextCursor), "").Want(200).Into(&page)
		for _, e := range page.Events {
			codes = slices.DeleteFunc(codes, func(code string) bool { return code == e.Data.Code })
		}
		return len(codes) == 0
	})
}
