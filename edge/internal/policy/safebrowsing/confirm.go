package safebrowsing

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"hopring/edge/internal/core/stops"
	"hopring/edge/internal/lease"
	"hopring/internal/retry"
)

const (
	// maxVerdictAge is from Google's terms, which forbid a warning on older information.
	maxVerdictAge = 30 * time.Minute
	// verdictsAtOnce leaves most of the searcher's queue to creates.
	verdictsAtOnce = 1000
)

// A confirmer keeps the verdicts in step with the service.
type confirmer struct {
	*Checker
	// The last round that succeeded had these, and holds until due.
	set   *stops.Set
	lists *snapshot
	due   time.Time
}

// A round is one look at all verdicts.
type round struct {
	lists *snapshot
	// confirmed is the progress's, from before the round.
	confirmed time.Time

	// oldest is when the first of the matches was found, and expired when the last of them runs out.
	oldest, expired time.Time
	changed         []stops.Verdict
	lifted          []stops.Digest
	suspended       int
}

func (c *confirmer) step(ctx context.Context) (time.Duration, error) {
	set, lists, now := c.core.Stops(), c.Checker.lists.Load(), time.Now()
	if set == c.set && lists == c.lists && now.Before(c.due) {
		return poll, nil
	}
	r := round{lists: lists, oldest: now}
	c.lease.With(func(p *progress) { r.confirmed = p.Confirmed })
	var unanswered error
	for verdicts := range slices.Chunk(slices.Collect(set.Verdicts()), verdictsAtOnce) {
		var hashes []hash
		for _, v := range verdicts {
			hashes = append(hashes, r.toAsk(v)...)
		}
		found, err := c.searcher.lookUp(ctx, hashes, leadPatience)
		if unanswered = cmp.Or(unanswered, err); ctx.Err() != nil {
			return 0, ctx.Err()
		}
		r.judge(verdicts, found)
	}
	if r.suspended > 0 {
		c.log.Warn("suspending verdicts that Safe Browsing has not confirmed for 30 minutes; their links redirect again", "verdicts", r.suspended, "error", unanswered)
	}
	if err := cmp.Or(c.flagChanged(ctx, r.changed), lift(ctx, c.core, r.lifted), unanswered); err != nil {
		return poll, err
	}
	// Waiting for the last match lets all share their requests, where each would cost one of the key's quota.
	c.set, c.lists, c.due = set, lists, r.oldest.Add(longestMatch)
	if !r.expired.IsZero() {
		c.due = earlier(c.due, r.expired)
	}
	c.lease.With(func(p *progress) { p.Confirmed = r.oldest })
	return poll, nil
}

// toAsk returns the hashes on which a verdict depends. Without any, it has left the lists.
func (r *round) toAsk(v stops.Verdict) []hash {
	hashes := hashesIn(v.Memo)
	hits := r.lists.hits(hashes)
	if len(hits) == 0 && len(hashes) > 0 && v.At.After(r.lists.checked()) {
		return hashes[:1] // its writer may have had later lists
	}
	return hits
}

func (r *round) judge(verdicts []stops.Verdict, found answers) {
	for _, a := range found {
		if a.threats == nil {
			continue
		}
		if r.oldest = earlier(r.oldest, a.at); a.expires.After(r.expired) {
			r.expired = a.expires
		}
	}
	for _, v := range verdicts {
		switch threats, complete := found.judge(r.toAsk(v)); {
		case threats == 0 && complete:
			r.lifted = append(r.lifted, v.Destination)
		case threats == v.Threats:
		case threats == 0 && tooOld(r.confirmed) && tooOld(v.At):
			// It keeps its memo, and so returns with the service, where a sweep might take hours.
			r.suspended++
			fallthrough
		case complete || v.Threats == 0:
			v.Threats = threats
			r.changed = append(r.changed, v)
		}
	}
}

func tooOld(confirmed time.Time) bool { return time.Since(confirmed) > maxVerdictAge }

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Retire is for a node without a key, whose store has verdicts. It lifts them once no node has confirmed
// them for maxVerdictAge, and returns when there are none.
func Retire(ctx context.Context, core Core, log *slog.Logger) {
	ctx = inBackground(ctx)
	for core.Stops().Len(stops.Verdicts) > 0 && retry.Sleep(ctx, time.Minute) {
		doc, err := core.ReadDocument(ctx, kind, leaseName)
		if err != nil || !tooOld(lease.StateOf[progress](doc).Confirmed) {
			continue
		}
		var stale []stops.Digest
		for v := range core.Stops().Verdicts() {
			if tooOld(v.At) {
				stale = append(stale, v.Destination)
			}
		}
		// The sweep is for a node that has a key again.
		if len(stale) > 0 && askForSweep(ctx, core) == nil {
			log.Warn("lifting Safe Browsing's verdicts, as no node with --safe-browsing-key confirms them", "verdicts", len(stale), "error", lift(ctx, core, stale))
		}
	}
}
