package faults

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/internal/testkit/shim"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

const (
	// answerTime outlasts every wait inside a node.
	answerTime = 20 * time.Second
	// patience is for a busy machine. No check rests on it.
	patience = 2 * time.Minute
	browser  = testnode.Browser
)

var shimmed = sync.OnceValues(shim.Build)

// A tier is a ring of real processes, or one in each region, and the history of what was asked of it.
type tier struct {
	t    testing.TB
	args []string
	born time.Time
	// plain runs the product's own binary, which cannot be cut off or skewed.
	plain bool
	// apart gives the nodes no --join.
	apart bool
	// forgetful keeps no operations, so that a run can be of any length.
	forgetful bool
	// ever has the nodes that have left, too.
	ever []*node
	// claimedAhead is set once a node has been seen with spare clicks.
	claimedAhead atomic.Bool

	mu      sync.Mutex
	nodes   []*node
	history History
}

type node struct {
	*testnode.Node
	shim.Dir
	// region is 0 if there is only one.
	region int
	// args are without --join.
	args []string
	// line is nil until the node is first ready. Each process gets its own, with no dead connections.
	line atomic.Pointer[fasthttp.HostClient]
	// These count the requests that wait. Those for limited links count apart, so that they crowd out no others.
	busy, claiming atomic.Int64
}

func storeArgs(t testing.TB, keyspace string) []string {
	return []string{"--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", keyspace}
}

// replicas are the addresses that nodes dial.
func replicas(t testing.TB) (addrs []string) {
	for _, host := range testcassandra.Hosts(t) {
		addrs = append(addrs, host+":9042")
	}
	return addrs
}

func newTier(t testing.TB, args ...string) *tier { return &tier{t: t, args: args, born: time.Now()} }

func (tr *tier) now() time.Duration { return time.Since(tr.born) }

func (tr *tier) must(err error) {
	if tr.t.Helper(); err != nil {
		tr.t.Fatal(err)
	}
}

func (tr *tier) record(add func(*History)) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	add(&tr.history)
}

func (tr *tier) members() []*node {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.Clone(tr.nodes)
}

// ringOf returns a region's members, the oldest first.
func (tr *tier) ringOf(region int) []*node {
	return slices.DeleteFunc(tr.members(), func(n *node) bool { return n.region != region })
}

// serving returns the nodes that clients know of, dead and frozen ones too.
func (tr *tier) serving() []*node {
	return slices.DeleteFunc(tr.members(), func(n *node) bool { return n.line.Load() == nil })
}

// grow adds nodes one after another, until the ring has size.
func (tr *tier) grow(size int) {
	for len(tr.members()) < size {
		n := tr.add()
		n.AwaitReady()
		n.connect()
	}
}

// add launches a new node and does not wait for it.
func (tr *tier) add() *node {
	return tr.enter(&node{Node: testnode.NewMember(tr.t, fmt.Sprint("n", len(tr.ever)+1), nil, tr.args...), Dir: shim.Dir(tr.t.TempDir())})
}

// enter is add for a node that has been prepared.
func (tr *tier) enter(n *node) *node {
	n.args, tr.ever = n.Args, append(tr.ever, n)
	if !tr.plain {
		binary, err := shimmed()
		tr.must(err)
		n.Binary, n.Node.Env = binary, []string{n.Dir.Env()}
	}
	tr.launch(n)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.nodes = append(tr.nodes, n)
	return n
}

func (tr *tier) launch(n *node) {
	n.Args = slices.Clone(n.args)
	for _, other := range tr.members() {
		if !tr.apart {
			n.Args = append(n.Args, "--join", other.Gossip)
		}
	}
	n.Launch()
}

func (tr *tier) remove(n *node) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.nodes = slices.DeleteFunc(tr.nodes, func(other *node) bool { return other == n })
}

func (n *node) connect() {
	n.line.Store(&fasthttp.HostClient{
		Addr: strings.TrimPrefix(n.URL, "http://"), Name: browser, MaxConns: 1 << 14,
		MaxIdemponentCallAttempts: 1, DisablePathNormalizing: true,
	})
}

// send makes a request, once, and records it unless it surely never reached the node.
func (tr *tier) send(n *node, op Op) Op {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	encode(request, n.URL, op)

	op.Node, op.Start = n.Name, tr.now()
	err := n.line.Load().DoTimeout(request, response, answerTime)
	op.End = tr.now()
	if errors.Is(err, syscall.ECONNREFUSED) {
		return op
	}
	if err != nil {
		op.Cause = err.Error()
	} else if err := decode(response, &op); err != nil {
		tr.t.Errorf("%s: %v", &op, err)
	}
	if !tr.forgetful {
		tr.record(func(h *History) { h.Ops = append(h.Ops, op) })
	}
	return op
}

func encode(request *fasthttp.Request, server string, op Op) {
	method, path, body := http.MethodGet, wire.LinkPath(op.Code), map[string]any{"long_url": op.URL}
	switch op.Kind {
	case Visit:
		request.SetRequestURI(server + "/" + op.Code)
		switch op.By {
		case Bot:
			request.Header.SetUserAgent(testnode.ChatApp)
		case Head:
			request.Header.SetMethod(http.MethodHead)
		}
		return
	case Generate, Alias:
		method, path = http.MethodPost, "/api/v1/urls"
		if op.Kind == Alias {
			body["custom_alias"] = op.Code
		}
		if op.Limit > 0 {
			body["max_clicks"] = op.Limit
		}
		if op.Expires {
			body["expires_at"] = time.Now().Add(3 * time.Second).Format(time.RFC3339)
		}
	case Edit:
		method, body["disabled"] = http.MethodPatch, op.Disabled
	case Delete:
		method = http.MethodDelete
	}
	request.SetRequestURI(server + path)
	request.Header.SetMethod(method)
	request.Header.Set("Authorization", "Bearer "+testnode.AdminKey)
	if op.IfVersion != 0 {
		request.Header.Set("If-Match", fmt.Sprintf(`"%d"`, op.IfVersion))
	}
	if op.URL != "" {
		text, _ := json.Marshal(body)
		request.Header.SetContentType("application/json")
		request.SetBodyRaw(text)
	}
}

// decode fails for an answer that is wrong whatever the history.
func decode(response *fasthttp.Response, op *Op) error {
	op.Status = response.StatusCode()
	switch {
	case op.Status == http.StatusServiceUnavailable && len(response.Header.Peek("Retry-After")) == 0:
		return errors.New("no Retry-After")
	case op.Failed() && op.Status != http.StatusServiceUnavailable:
		return fmt.Errorf("%s", response.Body())
	case op.Kind == Visit:
		if op.URL = string(response.Header.Peek("Location")); bytes.Contains(response.Body(), []byte(destinations)) {
			return fmt.Errorf("the page has a destination: %s", response.Body())
		}
	case op.Failed():
		var problem wire.Problem
		err := json.Unmarshal(response.Body(), &problem)
		op.Cause = problem.Error()
		return err
	case op.Status == http.StatusOK || op.Status == http.StatusCreated:
		var link wire.Link
		if err := json.Unmarshal(response.Body(), &link); err != nil {
			return err
		}
		if op.Code, op.Version = link.Code, link.Version; op.Kind == Get {
			op.URL, op.Disabled = link.LongURL, link.Disabled
		}
		if link.ClicksLeft != nil {
			op.Left = *link.ClicksLeft
		}
	}
	return nil
}

// metrics returns a node's series by name, or nil if it does not answer. Unlike Metric, it does not
// mind a node that is dead.
func (n *node) metrics() map[string]float64 {
	status, text, err := fasthttp.GetTimeout(nil, n.OpsURL+"/metrics", time.Second)
	if err != nil || status != http.StatusOK {
		return nil
	}
	series := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), " "); ok && name != "#" {
			series[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	return series
}

var prober fasthttp.Client

// probe records how far a node's syncs have come, and tells clients of it once it is ready. The metrics
// would not do: under the race detector they cost as much as 50 visits, and a late answer counts as lag.
func (tr *tier) probe(n *node) {
	var request fasthttp.Request
	var response fasthttp.Response
	request.SetRequestURI(n.URL + "/readyz")
	asked := tr.now()
	if err := prober.DoTimeout(&request, &response, time.Second); err != nil || response.StatusCode() != http.StatusOK {
		return
	}
	lag, err := time.ParseDuration(string(response.Header.Peek("Journal-Lag")) + "s")
	if err != nil {
		tr.t.Errorf("the lag of %s: %v", n.Name, err)
		return
	}
	tr.record(func(h *History) { h.Syncs = append(h.Syncs, Sync{n.Name, asked - lag, tr.now()}) })
	if n.line.Load() == nil {
		n.connect()
	}
}

// unwell says what keeps the tier from being whole, or returns "".
func (tr *tier) unwell() string {
	members := tr.members()
	for _, n := range members {
		if !n.Running() {
			tr.t.Fatalf("%s exited with status %d", n.Name, n.Wait())
		}
		if series := n.metrics(); series["hopring_ready"] != 1 || n.line.Load() == nil {
			return n.Name + " is not ready"
		}
	}
	// All are asked at once, or the round trips between regions would pass for mending.
	whys := make([]string, len(members))
	var asking sync.WaitGroup
	for i, n := range members {
		asking.Go(func() { whys[i] = tr.unwellAt(n) })
	}
	asking.Wait()
	return cmp.Or(whys...)
}

func (tr *tier) unwellAt(n *node) string {
	api := n.Client()
	ring, err := api.Ring(tr.t.Context())
	api.Close()
	if err != nil || !ring.Agreed || len(ring.Members) != len(tr.ringOf(n.region)) {
		return fmt.Sprintf("%s sees the ring as %+v (%v)", n.Name, ring, err)
	}
	for _, m := range ring.Members {
		if m.State != wire.StateActive || m.NextWeight != 0 || m.Report == nil || len(m.Report.Silent) > 0 || m.Report.JournalLag > Freshness.Seconds() {
			return fmt.Sprintf("%s sees %+v, reporting %+v", n.Name, m, m.Report)
		}
	}
	if n.region != 0 && (len(ring.Regions) == 0 || slices.ContainsFunc(ring.Regions, func(r wire.RingRegion) bool { return r.State != wire.RegionUp })) {
		return fmt.Sprintf("%s sees the regions as %+v", n.Name, ring.Regions)
	}
	for _, kind := range []Kind{Generate, Alias} {
		if op := tr.send(n, newLinkOp(kind)); op.Status != http.StatusCreated {
			return op.String()
		}
	}
	return ""
}

// awaitHealth waits for the tier to mend by itself.
func (tr *tier) awaitHealth() {
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		if why := tr.unwell(); why == "" {
			return
		} else if time.Now().After(deadline) {
			tr.t.Fatalf("the tier has not recovered after %s: %s", patience, why)
		}
	}
}
