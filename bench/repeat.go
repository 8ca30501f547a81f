package bench

import (
	"context"
	"fmt"
	"time"

	"hopring/bench/internal/load"
)

// repeat makes the same run several times, and returns a report of them all together.
func (s *session) repeat(ctx context.Context) *Report {
	all, total := &Report{Format: reportFormat, Settings: s.settings(), Started: time.Now().UTC()}, load.NewResult(len(s.targets))
	before := s.counters(ctx)
	for n := 0; n < s.cfg.Repeat && ctx.Err() == nil; n++ {
		label := fmt.Sprintf("run %d", n+1)
		r, result := s.measureResult(ctx, label, s.mainPhase(n))
		total.Add(result)
		all.follow(label, r)
		if ctx.Err() == nil { // part of a run is not to be compared with whole ones
			r.Samples, r.Marks = nil, nil
			r.judge(s.cfg)
			r.Passed = len(r.Failures) == 0
			all.Runs = append(all.Runs, r)
		}
	}
	all.fill(total)
	all.findLimit(s.mainPhase(0), total, s.cfg)
	all.fillNodes(s.ops, before, s.counters(ctx))
	return all
}

// follow adds a run's samples and marks to the end of the plots.
func (r *Report) follow(label string, run *Report) {
	offset := run.Started.Sub(r.Started).Seconds()
	r.Marks = append(r.Marks, Mark{offset, label})
	for _, m := range run.Marks {
		r.Marks = append(r.Marks, Mark{offset + m.At, m.Label})
	}
	for _, sample := range run.Samples {
		sample.At += offset
		r.Samples = append(r.Samples, sample)
	}
}

// runs returns the runs that a report covers, which is just itself unless they were repeated.
func (r *Report) runs() []*Report {
	if len(r.Runs) == 0 {
		return []*Report{r}
	}
	return r.Runs
}

func (r *Report) runTable() table {
	t := table{Title: "Runs"}
	t.add("Run", "answers/s", "p50", "p99", "max", "wrong", "failed")
	for i, run := range r.Runs {
		t.add(fmt.Sprint(i+1), commas(run.Rate), millis(run.Reads.P50), millis(run.Reads.P99), millis(run.Reads.Max),
			commas(run.Counts.Wrong()), commas(run.Counts.Failed()))
	}
	return t
}
