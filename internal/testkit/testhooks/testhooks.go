// Package testhooks receives webhooks for tests.
package testhooks

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
)

// patience allows for a lease to run out, and for Cassandra to notice a loss, on a busy machine.
const patience = 3 * time.Minute

// A Delivery is one request.
type Delivery struct {
	Type string
	Data wire.Link

	ID      string        `json:"-"`
	Body    []byte        `json:"-"`
	Request *http.Request `json:"-"`
}

// Change names what a delivery tells of, as the function does.
func (d Delivery) Change() string { return Change(d.Type, d.Data) }

// Change names an event by its type, and its link's code and version.
func Change(eventType string, link wire.Link) string {
	return fmt.Sprint(eventType, " ", link.Code, " ", link.Version)
}

// A Receiver takes every delivery unless it is told otherwise. It fails its test if two ids tell of one
// change to a link, or one id of two.
type Receiver struct {
	URL string

	t       testing.TB
	mu      sync.Mutex
	answer  func(Delivery, http.Header) (status int)
	all     []Delivery
	taken   map[string]bool
	ids     map[string]string // by change
	changes map[string]string // by id
}

// Start listens on a loopback address until the test ends.
func Start(t testing.TB, ip string) *Receiver {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, "0"))
	if err != nil {
		t.Fatal(err)
	}
	r := &Receiver{URL: "http://" + listener.Addr().String(), t: t, taken: map[string]bool{}, ids: map[string]string{}, changes: map[string]string{}}
	server := &http.Server{Handler: r, ReadHeaderTimeout: patience}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	t.Cleanup(func() { server.Close() })
	return r
}

// Answer sets what decides each status, or with nil undoes that. It may wait for the request to end.
func (r *Receiver) Answer(answer func(Delivery, http.Header) (status int)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

// Refuse answers all with one status.
func (r *Receiver) Refuse(status int) { r.Answer(func(Delivery, http.Header) int { return status }) }

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the node was killed
	}
	d := Delivery{ID: request.Header.Get("Webhook-Id"), Body: body, Request: request}
	if err := json.Unmarshal(body, &d); err != nil {
		r.t.Errorf("%v in the delivery %s", err, body)
	}
	status := http.StatusNoContent
	if answer := r.note(d); answer != nil {
		status = answer(d, w.Header())
	}
	r.mu.Lock()
	r.taken[d.Change()] = r.taken[d.Change()] || status/100 == 2
	r.mu.Unlock()
	w.WriteHeader(status)
}

func (r *Receiver) note(d Delivery) func(Delivery, http.Header) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.all = append(r.all, d); slices.Contains([]string{"link.created", "link.updated", "link.deleted"}, d.Type) {
		if id, seen := r.ids[d.Change()]; seen && id != d.ID {
			r.t.Errorf("%s came as %s and as %s", d.Change(), id, d.ID)
		}
		if change, seen := r.changes[d.ID]; seen && change != d.Change() {
			r.t.Errorf("%s was %s and is %s", d.ID, change, d.Change())
		}
		r.ids[d.Change()], r.changes[d.ID] = d.ID, d.Change()
	}
	return r.answer
}

// Deliveries returns all so far, refused ones too.
func (r *Receiver) Deliveries() []Delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.all)
}

// Changes returns those that have been sent, sorted.
func (r *Receiver) Changes() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.ids))
}

// Await waits until the receiver has taken each of the changes.
func (r *Receiver) Await(changes ...string) {
	r.t.Helper()
	missing := slices.Clone(changes)
	defer func() {
		if len(missing) > 0 {
			r.t.Logf("%d of %d are missing, such as %q", len(missing), len(changes), missing[:min(5, len(missing))])
		}
	}()
	testenv.Eventually(r.t, patience, "deliveries", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		missing = slices.DeleteFunc(missing, func(change string) bool { return r.taken[change] })
		return len(missing) == 0
	})
}
