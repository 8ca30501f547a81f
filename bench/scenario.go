package bench

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"syscall"
	"time"

	"hopring/internal/retry"

	"hopring/bench/internal/load"
	"hopring/bench/internal/proc"
	"hopring/bench/internal/scrape"
	"hopring/ring"
)

// scenario changes a ring step by step while a session's load runs.
type scenario struct {
	*session
	ring   *proc.Nodes
	settle time.Duration
	// beat is signalled after each sample, where steps begin and end.
	beat chan struct{}

	tallyMu sync.Mutex
	tally   *load.Tally // of the current step
	steps   []Step
	// readsPerWrite is the steady ring's store reads for each create or edit.
	readsPerWrite float64
}

func newScenario(s *session, nodes *proc.Nodes, settle time.Duration) *scenario {
	return &scenario{session: s, ring: nodes, settle: settle, beat: make(chan struct{}), tally: load.NewTally()}
}

// action is one line of the script. Nodes are given by their index.
type action struct {
	Step
	// The links that move are those whose owner differs between these two rings.
	from, to []int
	do       func(context.Context) error
}

func (sc *scenario) script() []action {
	nodes := sc.ring.All
	three, four, five := []int{0, 1, 2}, []int{0, 1, 2, 3}, []int{0, 1, 2, 3, 4}
	without := func(i int) []int { return slices.Delete(slices.Clone(three), i, i+1) }
	planned := func(verb string, i int) Step { return Step{Name: verb + " " + nodes[i].Name, Planned: true} }
	drain := func(i int) func(context.Context) error {
		return func(ctx context.Context) error { return nodes[i].Stop(ctx, proc.Patience) }
	}
	restart := func(i int) action {
		return action{planned("restart", i), three, without(i), func(ctx context.Context) error {
			if err := drain(i)(ctx); err != nil {
				return err
			}
			return nodes[i].Start(ctx)
		}}
	}
	// A fault lasts until gossip has given the node up, so that both stages are seen.
	fault := func(verb string, i int, signal syscall.Signal) action {
		return action{Step{Name: verb + " " + nodes[i].Name, Fault: true}, three, without(i), func(context.Context) error {
			sc.targets[i].WrittenOff.Store(true)
			nodes[i].Signal(signal)
			return nil
		}}
	}
	revive := func(verb string, i int, do func(context.Context) error) action {
		return action{Step{Name: verb + " " + nodes[i].Name}, without(i), three, func(ctx context.Context) error {
			defer sc.targets[i].WrittenOff.Store(false)
			err := do(ctx)
			retry.Sleep(ctx, time.Second) // for the requests that it held
			return err
		}}
	}
	return []action{
		{Step{Name: "steady"}, three, three, func(context.Context) error { return nil }},
		{planned("join", 3), three, four, nodes[3].Start},
		{planned("join", 4), four, five, nodes[4].Start},
		{planned("drain", 4), five, four, drain(4)},
		{planned("drain", 3), four, three, drain(3)},
		restart(0), restart(1), restart(2),
		fault("kill", 1, syscall.SIGKILL),
		revive("start", 1, nodes[1].Start),
		fault("freeze", 2, syscall.SIGSTOP),
		revive("thaw", 2, func(ctx context.Context) error {
			nodes[2].Signal(syscall.SIGCONT)
			return nodes[2].AwaitReady(ctx, proc.Patience, nodes[2].Listen)
		}),
	}
}

func (sc *scenario) run(ctx context.Context) *Report {
	script := sc.script()
	for i, a := range script {
		script[i].Moved = sc.moved(a.from, a.to)
	}
	played := make(chan struct{})
	phase := sc.phase(0)
	phase.Schedule, phase.Stop = load.Ramp(sc.cfg.Rate, sc.cfg.Rate, 0), played
	phase.OnInterval = func(_ time.Duration, t *load.Tally) {
		sc.tallyMu.Lock()
		defer sc.tallyMu.Unlock()
		sc.tally.Add(t)
		retry.Wake(sc.beat)
	}
	var err error
	go func() {
		defer close(played)
		// The links that the warm-up edited are read again before anything is counted.
		sc.watch(ctx, sc.settle/2)
		sc.takeTally()
		for _, a := range script {
			if err = sc.play(ctx, a); err != nil {
				return
			}
		}
	}()
	report := sc.measure(ctx, "resizing", phase)
	<-played
	if err != nil && ctx.Err() == nil {
		report.failf("%v", err)
	}
	report.Steps = sc.steps
	report.timeRecoveries()
	return report
}

// watch waits for the first sample after d.
func (sc *scenario) watch(ctx context.Context, d time.Duration) {
	retry.Sleep(ctx, d)
	select {
	case <-sc.beat:
	case <-ctx.Done():
	}
}

func (sc *scenario) takeTally() *load.Tally {
	sc.tallyMu.Lock()
	defer sc.tallyMu.Unlock()
	t := sc.tally
	sc.tally = load.NewTally()
	return t
}

func (sc *scenario) play(ctx context.Context, a action) error {
	step, began, settle := a.Step, time.Now(), sc.settle
	step.At = sc.mark(step.Name)
	_, before := sc.nodes.Totals()
	if err := a.do(ctx); err != nil {
		return fmt.Errorf("%s: %w", step.Name, err)
	}
	if step.Took = time.Since(began).Seconds(); step.Fault {
		settle *= 2
	}
	if sc.watch(ctx, settle); ctx.Err() != nil {
		return ctx.Err()
	}
	_, after := sc.nodes.Totals()
	tally := sc.takeTally()
	reads, writes := after.Sub(before)[scrape.LinkReads], float64(tally.Writes.TotalCount())
	if len(sc.steps) == 0 {
		sc.readsPerWrite = ratio(reads, writes)
	}
	step.Counts.add(tally)
	step.P99, step.StoreReads = percentile(tally.Reads, 99), int64(max(0, math.Round(reads-writes*sc.readsPerWrite)))
	sc.steps = append(sc.steps, step)
	sc.progress.linef("%s: %d wrong, %d failed, %s links moved, %s store reads, p99 %s",
		step.Name, step.Counts.Wrong(), step.Counts.Failed(), commas(step.Moved), commas(step.StoreReads), millis(step.P99))
	return nil
}

func (sc *scenario) moved(from, to []int) (links int) {
	place := func(nodes []int) *ring.Ring {
		var members []ring.Member
		for _, i := range nodes {
			members = append(members, ring.Member{Name: sc.ring.All[i].Name, Weight: 1})
		}
		r, _ := ring.New(members) // the names are valid and distinct
		return r
	}
	a, b := place(from), place(to)
	for _, l := range sc.links {
		if slot := ring.Slot(l.Code); a.Owner(slot) != b.Owner(slot) {
			links++
		}
	}
	return links
}

// timeRecoveries finds when each step's p99 first stayed normal for two seconds. Normal is twice the
// steady p99, or what a store read may take if that is more: a dead node's links must be read again.
func (r *Report) timeRecoveries() {
	const storeRead, calm = 25.0, 2.0
	if len(r.Steps) == 0 {
		return
	}
	normal := max(2*r.Steps[0].P99, storeRead)
	r.notef("p99 counts as normal once it stays within %s for %g s.", millis(normal), calm)
	for i := range r.Steps {
		step, end := &r.Steps[i], math.Inf(1)
		if i+1 < len(r.Steps) {
			end = r.Steps[i+1].At
		}
		step.Recovery = -1
		since := step.At
		for _, s := range r.Samples {
			if s.At <= step.At || s.At > end {
				continue
			}
			if s.P99 > normal || s.Rate == 0 {
				since = s.At
			} else if s.At >= max(since, step.At+step.Took)+calm {
				step.Recovery = since - step.At
				break
			}
		}
	}
}
