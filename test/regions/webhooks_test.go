package regions

import (
	"fmt"
	"net/http"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testhooks"
	"hopring/internal/testkit/testregions"
	"hopring/internal/wire"
)

// theDeliveringRegionIsLost leaves eu delivering to a webhook, with events in flight from every region,
// and then has it lost.
func theDeliveringRegionIsLost(w *world) {
	r := testhooks.Start(w.t, w.Caller())
	w.api[ap].Do("POST", wire.WebhooksPath, fmt.Sprintf(`{"url":%q}`, r.URL)).Want(201)
	w.deliverFrom(eu)

	var owed []string
	change := func(regions ...int) {
		for _, region := range regions {
			link := w.api[region].Create(`{"long_url":"https://example.com/watched"}`)
			w.replicated(us, link.Code, 1) // or else the link is lost with its region
			edited := w.api[region].Do("PATCH", wire.LinkPath(link.Code), `{"title":"edited"}`).Want(200).Link()
			owed = append(owed, testhooks.Change("link.created", link), testhooks.Change("link.updated", edited))
		}
	}
	change(testregions.All...)
	r.Await(owed...)
	r.Answer(func(d testhooks.Delivery, _ http.Header) int {
		<-d.Request.Context().Done()
		return http.StatusInternalServerError
	})
	sent := len(r.Deliveries())
	change(testregions.All...)
	testenv.Eventually(w.t, patience, "an attempt that hangs", func() bool { return len(r.Deliveries()) > sent })
	w.deliverFrom(eu)

	theFirstRegionIsLost(w, func() {
		r.Answer(nil)
		change(us, ap)
		r.Await(owed...)
	})
}

// deliverFrom restarts any other region's node that has the lease, which hands it on.
func (w *world) deliverFrom(region int) {
	w.t.Helper()
	delivers := func(region int) bool { return w.nodes[region].Metric("hopring_webhooks") > 0 }
	testenv.Eventually(w.t, patience, testregions.Name(region)+" to deliver", func() bool {
		for _, other := range testregions.All {
			if other != region && delivers(other) {
				w.nodes[other].Stop()
				w.nodes[other].Start()
			}
		}
		return delivers(region)
	})
}
