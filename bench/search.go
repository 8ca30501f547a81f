package bench

import (
	"context"
	"fmt"
	"math"

	"hopring/bench/internal/load"
)

// search bisects between nothing and a little more than a closed loop reaches, and returns the
// report of the best trial. If none holds, it returns the last.
func (s *session) search(ctx context.Context) *Report {
	const precision, maxTrials = 0.05, 10
	report := s.measure(ctx, "closed loop", s.phase(s.cfg.Duration))
	search := &Search{P99: toMillis(s.cfg.SearchP99.Microseconds())}
	low, high := 0.0, 1.2*report.Rate
	for len(search.Trials) < maxTrials && high-low > max(precision*high, 2) && ctx.Err() == nil {
		rate := math.Round((low + high) / 2)
		phase := s.phase(s.cfg.Duration)
		phase.Schedule = load.Ramp(rate, rate, s.cfg.Duration)
		r := s.measure(ctx, fmt.Sprintf("trying %s/s", commas(rate)), phase)
		if ctx.Err() != nil {
			s.setAside(r)
			break
		}
		r.Settings.Rate = rate
		trial := Trial{Rate: rate, P99: r.Reads.P99, Failed: r.Counts.Failed(), HarnessBound: r.Harness.Bottleneck}
		trial.Held = trial.P99 <= search.P99 && r.Counts.failedPercent() <= s.cfg.MaxFailed
		search.Trials = append(search.Trials, trial)
		s.progress.linef("%s/s: p99 %s, %s failed: %s", commas(rate), millis(trial.P99), commas(trial.Failed), trial.result())
		if trial.Held {
			low = rate
		} else {
			high = rate
		}
		if trial.Held || low == 0 {
			report, r = r, report
		}
		s.setAside(r)
	}
	search.Rate, report.Search = low, search
	return report
}

func (t Trial) result() string {
	switch {
	case t.Held:
		return "held"
	case t.HarnessBound:
		return "missed, with the harness as the bottleneck"
	}
	return "missed"
}
