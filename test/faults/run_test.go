package faults

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
)

// TestFaults lands each fault once. Given FAULTS_SECONDS, it goes on for that long with longer ones,
// alone and in pairs. FAULTS_SEED repeats a run's choice of faults, though not its timing.
func TestFaults(t *testing.T) {
	tr := newTier(t, append(storeArgs(t, testcassandra.Keyspace(t)), "--cache-save", "1s")...)
	x := newNemesis(tr, testcassandra.Control(t))
	if x.length() > 0 && x.cassandra.CommitLog() != "batch" {
		t.Log("this cluster was not made with COMMITLOG=batch, so killing two replicas at once can lose acknowledged writes")
	}
	defer keepEvidence(tr)
	tr.grow(3)

	x.begin(steady(float64(testenv.Size(t, "FAULTS_RATE", 900))))
	x.run(x.tour, x.round, x.summary)
}

func newNemesis(tr *tier, cassandra *testcassandra.Cluster) *nemesis {
	seed := uint64(testenv.Size(tr.t, "FAULTS_SEED", rand.IntN(1e9)))
	tr.t.Logf("FAULTS_SEED=%d", seed)
	return &nemesis{
		clients: newClients(tr, seed), cassandra: cassandra,
		rand: rand.New(rand.NewPCG(seed, 0)), recoveries: map[FaultKind][]time.Duration{},
	}
}

func (x *nemesis) length() time.Duration {
	return time.Duration(testenv.Size(x.t, "FAULTS_SECONDS", 0)) * time.Second
}

// begin starts the clients once the tier has formed.
func (x *nemesis) begin(p pace) {
	x.awaitHealth()
	x.calm = x.now()
	x.history.Faults = []Fault{{Kind: Join, End: x.calm}}
	x.start(p)
}

// run makes the tour, and rounds until the time is up, and judges what the clients saw.
func (x *nemesis) run(tour func(), round func(deadline time.Time), summary func(*Report) string) {
	began, length := time.Now(), x.length()
	tour()
	for time.Since(began) < length {
		round(began.Add(length))
	}
	x.stop()
	x.audit()

	report := Check(x.history)
	x.t.Logf("%s of faults\n%s\n%s", time.Since(began).Round(time.Second), report, summary(report))
	if err := report.Err(); err != nil {
		x.t.Error(err)
	}
	if !x.claimedAhead.Load() {
		x.t.Error("no limited link was busy enough for a node to claim clicks ahead")
	}
}

// tour lands each blow once, briefly. It spares the whole store a kill, as restarts are slow.
func (x *nemesis) tour() {
	const hold = 2 * time.Second
	x.episode(0, (*nemesis).skew)
	checkSkew(x)
	x.episode(hold, (*nemesis).freezeReplica)
	x.episode(hold, (*nemesis).killReplica)
	x.awaitCalm()
	x.episode(2*hold, (*nemesis).freezeStore, (*nemesis).restart)
	x.episode(hold, (*nemesis).cutOff)
	for _, land := range []blow{(*nemesis).resize, (*nemesis).kill, (*nemesis).freeze, (*nemesis).reweigh} {
		x.episode(hold, land)
	}
	x.episode(hold/2, (*nemesis).cut, (*nemesis).resize)
}

// round lands every blow in a random order until the deadline, half of them with another on top.
func (x *nemesis) round(deadline time.Time) {
	outages := []blow{(*nemesis).freezeStore, (*nemesis).killStore, (*nemesis).cutOff}
	// These may come second. Two cuts would mend each other's wires.
	seconds := []blow{(*nemesis).resize, (*nemesis).resize, (*nemesis).kill, (*nemesis).freeze, (*nemesis).skew}
	blows := slices.Concat(outages, seconds, []blow{(*nemesis).freezeReplica, (*nemesis).killReplica, (*nemesis).cut, (*nemesis).reweigh})
	for _, i := range x.rand.Perm(len(blows)) {
		if time.Now().After(deadline) {
			return
		}
		episode := []blow{blows[i]}
		if x.rand.IntN(2) == 0 {
			episode = append(episode, seconds[x.rand.IntN(len(seconds))])
		} else if i < len(outages) {
			if x.awaitCalm(); x.rand.IntN(2) == 0 {
				episode = append(episode, (*nemesis).restart)
			}
		}
		// From a blip to longer than gossip takes to declare a death.
		x.episode([]time.Duration{300 * time.Millisecond, 2 * time.Second, 5 * time.Second, 12 * time.Second}[x.rand.IntN(4)], episode...)
		time.Sleep(time.Second)
	}
}

// checkSkew makes sure that the shim reaches the clock which the node's libraries read.
func checkSkew(x *nemesis) {
	n := x.members()[1]
	x.must(n.Skew(maxSkew))
	testenv.Eventually(x.t, patience, "the Date header to be skewed", func() bool {
		response, err := http.Get(n.URL + "/healthz")
		x.must(err)
		defer response.Body.Close()
		date, err := http.ParseTime(response.Header.Get("Date"))
		return err == nil && time.Until(date) > maxSkew/2
	})
}

// summary says, for each kind of fault, how requests fared while it was the only one, at the nodes
// that it was not done to.
func (x *nemesis) summary(*Report) string {
	sent, failed := map[FaultKind]int{}, map[FaultKind]int{}
	for _, op := range x.history.Ops {
		var during []Fault
		for _, f := range x.history.Faults {
			if f.overlaps(op.Start, op.End) {
				during = append(during, f)
			}
		}
		if during = append(during, Fault{Kind: "none"}); len(during) <= 2 && during[0].Node != op.Node &&
			(!during[0].losesRegion() || during[0].Regions[0] != x.history.Regions[op.Node]) {
			if sent[during[0].Kind]++; op.Failed() {
				failed[during[0].Kind]++
			}
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%-20s %6s %16s %10s %8s", "fault", "times", "slowest mending", "requests", "failed")
	for _, kind := range slices.Sorted(maps.Keys(sent)) {
		slowest := slices.Max(append(x.recoveries[kind], 0))
		fmt.Fprintf(&text, "\n%-20s %6d %14.1f s %10d %8d", kind, len(x.recoveries[kind]), slowest.Seconds(), sent[kind], failed[kind])
	}
	return text.String()
}

// keepEvidence leaves a failed run's history and logs in out/faults.
func keepEvidence(tr *tier) {
	if !tr.t.Failed() {
		return
	}
	var text, syncs strings.Builder
	tr.record(func(h *History) {
		fmt.Fprintln(&text, "began at", tr.born.Format(time.RFC3339Nano))
		for _, f := range h.Faults {
			fmt.Fprintf(&text, "%+v\n", f)
		}
		slices.SortFunc(h.Ops, func(a, b Op) int { return cmp.Compare(a.Start, b.Start) })
		for i := range h.Ops {
			fmt.Fprintln(&text, &h.Ops[i])
		}
		for _, s := range h.Syncs {
			fmt.Fprintf(&syncs, "%.3f %s had a sync that began at %.3f\n", s.At.Seconds(), s.Node, s.Began.Seconds())
		}
	})
	files := map[string]string{"history.txt": text.String(), "syncs.txt": syncs.String()}
	for _, n := range tr.ever {
		files[n.Name+".log"] = n.Log()
	}
	dir := filepath.Join(testenv.Root(), "out", "faults", tr.born.Format("20060102-150405"))
	err := os.MkdirAll(dir, 0o750)
	for name, text := range files {
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	tr.t.Log("the history and the logs are in", dir, err)
}
