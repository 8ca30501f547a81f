package cassandra

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gocql/gocql"
)

// probeInterval is how often a silent coordinator is given another chance.
const probeInterval = time.Second

// router picks each statement's coordinator: one of its replicas, and not one that has gone
// silent. The driver takes half a minute to give up on a frozen node, and until then would send it
// a share of the conditional writes, which cannot be sent to a second node.
type router struct {
	gocql.HostSelectionPolicy
	// Statements that wait for other regions say nothing of how long a local one should take (rule 24).
	local, wide pace
	// routable is true for each statement whose routing key the driver can make without I/O.
	routable sync.Map

	mu    sync.Mutex
	hosts map[string]*gocql.HostInfo // by id, dead ones too
	// silent holds when each silent coordinator was last tried.
	silent map[string]time.Time
}

func newRouter() *router {
	return &router{
		HostSelectionPolicy: gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy(), gocql.ShuffleReplicas()),
		hosts:               map[string]*gocql.HostInfo{},
		silent:              map[string]time.Time{},
	}
}

func (r *router) AddHost(host *gocql.HostInfo) {
	r.HostSelectionPolicy.AddHost(host)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hosts[host.HostID()] = host
}

// AddHosts saves the driver from mapping the replicas again for every host.
func (r *router) AddHosts(hosts []*gocql.HostInfo) {
	r.HostSelectionPolicy.(interface{ AddHosts([]*gocql.HostInfo) }).AddHosts(hosts)
	for _, host := range hosts {
		r.AddHost(host)
	}
}

func (r *router) RemoveHost(host *gocql.HostInfo) {
	r.HostSelectionPolicy.RemoveHost(host)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.hosts, host.HostID())
	delete(r.silent, host.HostID())
}

// members returns the hosts in an order on which all processes agree.
func (r *router) members() (hosts []*gocql.HostInfo) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(r.hosts)) {
		hosts = append(hosts, r.hosts[id])
	}
	return hosts
}

type pinKey struct{}

// pinned makes host the only coordinator of the statements that run under the returned context.
func pinned(ctx context.Context, host *gocql.HostInfo) context.Context {
	return context.WithValue(ctx, pinKey{}, host)
}

type chosenHost struct{ *gocql.HostInfo }

func (h chosenHost) Info() *gocql.HostInfo { return h.HostInfo }
func (chosenHost) Mark(error)              {}

// Pick offers each host that answers, then the silent ones, and then all of them again. Without the
// second round, a speculative attempt where one node is left would find no host, and its instant
// failure would beat the real attempt.
func (r *router) Pick(q gocql.ExecutableQuery) gocql.NextHost {
	var silent, again []gocql.SelectedHost
	ctx := q.Context()
	next := func() gocql.SelectedHost { return nil }
	if host, ok := ctx.Value(pinKey{}).(*gocql.HostInfo); ok {
		again = append(again, chosenHost{host})
	} else if r.canRoute(q) {
		next = r.HostSelectionPolicy.Pick(q)
	} else {
		next = r.HostSelectionPolicy.Pick(nil)
	}
	choose := func() (host gocql.SelectedHost) {
		for host = next(); host != nil; host = next() {
			// The driver lists a node again for each of its tokens that lie side by side.
			if slices.ContainsFunc(again, func(offered gocql.SelectedHost) bool { return offered.Info() == host.Info() }) {
				continue
			}
			again = append(again, host)
			if r.worthTrying(host.Info(), q.IsIdempotent()) {
				return host
			}
			silent = append(silent, host)
		}
		if len(silent) > 0 {
			host, silent = silent[0], silent[1:]
		} else if len(again) > 0 {
			host, again = again[0], again[1:]
		}
		return host
	}
	return func() gocql.SelectedHost {
		host := choose()
		if host != nil {
			leaveTrail(ctx, host.Info())
		}
		return host
	}
}

// canRoute has the driver learn a statement's routing key in the background. It asks one fixed
// node, and would otherwise hold up every use of the statement while that node is frozen.
func (r *router) canRoute(q gocql.ExecutableQuery) bool {
	var cql string
	switch q := q.(type) {
	case *gocql.Query:
		cql = q.Statement()
	case *gocql.Batch:
		cql = q.Entries[0].Stmt
	}
	if known, ok := r.routable.Load(cql); ok {
		return known.(bool)
	}
	if _, raced := r.routable.LoadOrStore(cql, false); !raced {
		go func() {
			if _, err := q.GetRoutingKey(); err != nil {
				r.routable.Delete(cql)
			} else {
				r.routable.Store(cql, true)
			}
		}()
	}
	return false
}

// worthTrying probes a silent host only with a statement that has a second coordinator to go to.
func (r *router) worthTrying(host *gocql.HostInfo, idempotent bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	tried, silent := r.silent[host.HostID()]
	if silent && idempotent && time.Since(tried) > probeInterval {
		r.silent[host.HostID()] = time.Now()
		return true
	}
	return !silent
}

func (r *router) ObserveQuery(ctx context.Context, q gocql.ObservedQuery) {
	r.observe(ctx, q.Host, q.End.Sub(q.Start), q.Err)
}

func (r *router) ObserveBatch(ctx context.Context, b gocql.ObservedBatch) {
	r.observe(ctx, b.Host, b.End.Sub(b.Start), b.Err)
}

func (r *router) observe(ctx context.Context, host *gocql.HostInfo, took time.Duration, err error) {
	pace, tooLong := &r.local, minPatience
	if ctx.Value(wideKey{}) != nil {
		pace, tooLong = &r.wide, r.wide.Delay()
	}
	if err == nil {
		pace.observe(took)
	}
	_, refused := errors.AsType[gocql.RequestError](err)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil || refused {
		delete(r.silent, host.HostID())
	} else if took >= tooLong {
		r.silent[host.HostID()] = time.Now()
	}
}
