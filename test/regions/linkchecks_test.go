package regions

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testregions"
	"hopring/internal/wire"
)

// healthIsWorldwide must be the first stage, as a checker requests every destination in its store.
func healthIsWorldwide(w *world) {
	var inside atomic.Int32
	listener, err := net.Listen("tcp", w.Caller()+":0")
	if err != nil {
		w.t.Fatal(err)
	}
	site := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: patience, Handler: http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		defer inside.Add(-1)
		if inside.Add(1) > 1 {
			w.t.Errorf("%s was asked for during another request", r.URL)
		}
		time.Sleep(100 * time.Millisecond)
		http.NotFound(out, r)
	})}}
	site.Start()
	defer site.Close()
	var codes []string
	for _, region := range testregions.All {
		codes = append(codes, w.api[region].Create(fmt.Sprintf(`{"long_url":"%s/%d"}`, site.URL, region)).Code)
	}

	// Two regions check, and eu only hears of it.
	flags := []string{"--check-links", "--check-links-every", "4s", "--check-links-pause", "10ms"}
	restart := func(change func(args []string) []string) {
		for _, region := range []int{us, ap} {
			n := w.nodes[region]
			n.Stop()
			n.Args = change(n.Args)
			n.Start()
		}
	}
	restart(func(args []string) []string { return slices.Concat(flags, args) })
	for _, region := range testregions.All {
		testenv.Eventually(w.t, patience, testregions.Name(region)+" to list the broken links", func() bool {
			var page wire.LinkPage
			err := w.nodes[region].Client().Do(w.t.Context(), "GET", "/api/v1/urls?health=broken", nil, &page)
			return err == nil && len(page.URLs) == len(codes)
		})
	}
	if leaders := w.nodes[us].Metric("hopring_link_check_leading") + w.nodes[ap].Metric("hopring_link_check_leading"); leaders > 1 {
		w.t.Error("each region has its own leader")
	}
	restart(func(args []string) []string { return args[len(flags):] })
	for _, code := range codes {
		w.api[eu].Do("DELETE", wire.LinkPath(code), "").Want(http.StatusNoContent)
	}
	w.await(us, "eu up appends, us up, ap up")
}
