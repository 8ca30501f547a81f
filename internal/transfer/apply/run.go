package apply

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"hopring/internal/wire"
)

const overtaken = "it was made or changed after the plan, and is left as it is; apply again for a new plan"

// Run takes the steps, each only if its alias is still as the plan saw it. It calls ended for each that is
// Done or has a Reason, one call at a time. An error means that the node did not answer, and ends the run.
func (p *Plan) Run(ctx context.Context, ended func(*Step)) error {
	creates := p.with(Create)
	results, err := p.submit(ctx, creates, false, p.newRecord)
	for i, result := range results {
		switch s := creates[i]; {
		// A 200 without differences is this very link, as after an answer that was lost.
		case result.Error == nil && len(result.Differs) == 0:
			s.Done = true
		case taken(result):
			s.Reason = overtaken
		default:
			s.Reason = result.Error.Detail
		}
		ended(creates[i])
	}
	if err == nil {
		err = p.editAll(ctx, p.with(Change, Adopt), ended)
	}
	if err != nil {
		return err
	}
	// An alias that was renamed must not end before its successor works.
	if slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Reason != "" }) {
		for _, s := range p.with(Disable) {
			s.Reason = "not disabled, as another step has failed"
			ended(s)
		}
		return nil
	}
	return p.editAll(ctx, p.with(Disable), ended)
}

func (p *Plan) editAll(ctx context.Context, steps []*Step, ended func(*Step)) error {
	var reporting sync.Mutex
	edits, failing := errgroup.WithContext(ctx)
	edits.SetLimit(atOnce)
	for _, s := range steps {
		if failing.Err() != nil {
			break
		}
		edits.Go(func() error {
			_, err := p.Client.On(s.Domain).Edit(ctx, s.Code, p.patch(s), s.link.Version)
			switch refusal, _ := errors.AsType[*wire.Problem](err); {
			case err == nil:
				s.Done = true
			case refusal == nil || refusal.Status >= http.StatusInternalServerError:
				return err
			case refusal.Status == http.StatusPreconditionFailed || refusal.Status == http.StatusNotFound:
				s.Reason = overtaken
			default:
				s.Reason = refusal.Detail
			}
			reporting.Lock()
			defer reporting.Unlock()
			ended(s)
			return nil
		})
	}
	if err := edits.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (p *Plan) patch(s *Step) map[string]any {
	patch := map[string]any{}
	if p.Deputy {
		patch["locked"] = false // or disabling would count as a takedown
	}
	for _, d := range s.Changes {
		switch {
		case d.To == nil:
			patch[d.Field] = nil
		case d.Field == "password":
			patch[d.Field] = s.record.Password
		default:
			patch[d.Field] = d.To
		}
	}
	return patch
}
