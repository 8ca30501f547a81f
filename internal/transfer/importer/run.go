package importer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"hopring/internal/retry"

	"hopring/internal/client"
	"hopring/internal/hostname"
	"hopring/internal/wire"
)

const (
	// Even if JSON escapes every byte, a batch stays within what a node takes.
	batchBytes = 512 << 10
	// A node hashes a batch's passwords one by one before it stores any link, and gives up the whole
	// batch if it has no time for many of them. This many take it about two seconds.
	batchPasswords = 16
	// maxStalls is how many batches in a row the store may fail whole before the import stops.
	maxStalls = 5
)

// An Outcome is what became of a link.
type Outcome string

// The outcomes.
const (
	Imported Outcome = "imported"
	Present  Outcome = "present"
	Refused  Outcome = "refused"
)

// A Result reports one link of the file.
type Result struct {
	Position
	Outcome Outcome `json:"outcome"`
	// Code is the file's, and so empty for a link that is given one.
	Code     string `json:"code,omitempty"`
	ShortURL string `json:"short_url,omitempty"`
	LongURL  string `json:"long_url,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Differs names the fields in which a link that is Present is not as the row has it.
	Differs []string `json:"differs,omitempty"`
	// Notices say what is lost of a link that is not Refused.
	Notices []string `json:"notices,omitempty"`
}

// A Run sends a file to a node.
type Run struct {
	Client *client.Client
	DryRun bool
	// Report gets every result, a batch at a time and in the file's order. Its error ends the run.
	Report func([]Result) error
	// Note gets what else the user should know, one call at a time.
	Note func(string)

	// Import leaves the domains that it has added, or that a dry run would add, in Added, and the first
	// of its notes on the file's domains in Notices.
	Added, Notices []string

	noting sync.Mutex
	router *router
	seen   *seen
	secret []byte // of the installation that the store has adopted
	size   int    // of the largest batch that passes the rate limit
}

// Import stores the file's links, and changes none that exist. It may be repeated.
func (r *Run) Import(ctx context.Context, f *File) (err error) {
	if r.seen, err = newSeen(f.Links); err != nil {
		return err
	}
	defer r.seen.file.Close()
	r.size = wire.MaxBatch
	r.router, err = newRouter(ctx, r, f)
	defer func() {
		_ = r.router.adder.wait() // a failure that matters has been returned
		r.Added = slices.Sorted(maps.Keys(r.router.adder.fresh))
	}()
	if err != nil {
		return err
	}
	var batch []row
	weight, passwords := 0, map[string]bool{}
	flush := func() error {
		if err := r.router.route(ctx, batch); err != nil {
			return err
		}
		results, err := r.decide(ctx, batch)
		batch, weight = batch[:0], 0
		clear(passwords)
		return errors.Join(err, r.Report(results))
	}
	_, err = f.read(ctx, func(next row) error {
		batch, weight = append(batch, next), weight+len(next.link.Code)+len(next.domain)+len(next.link.Fingerprint())
		if next.link.Password != "" && !r.DryRun {
			passwords[next.link.Password] = true
		}
		if len(batch) < r.size && weight < batchBytes && len(passwords) < batchPasswords {
			return nil
		}
		return flush()
	}, &keeper{adopt: func(part wire.Installation) error { return r.adopt(ctx, part) }, restore: r.router.restore})
	if err != nil {
		return err
	}
	return flush()
}

func (r *Run) note(text string) {
	r.noting.Lock()
	defer r.noting.Unlock()
	r.Note(text)
}

// notice is a note that is worth keeping, and is not repeated.
func (r *Run) notice(format string, args ...any) {
	r.noting.Lock()
	defer r.noting.Unlock()
	text := fmt.Sprintf(format, args...)
	if slices.Contains(r.Notices, text) {
		return
	}
	if r.Note(text); len(r.Notices) < maxNotes {
		r.Notices = append(r.Notices, text)
	}
}

func (r *Run) adopt(ctx context.Context, part wire.Installation) error {
	first := part.Secret != nil
	if !first {
		part.Secret = r.secret
	}
	if part.Secret == nil {
		return nil
	}
	err := r.Client.Adopt(ctx, wire.Adoption{DryRun: r.DryRun, Installation: part})
	switch status := wire.StatusOf(err); {
	case first && status == http.StatusConflict:
		r.note("The store has links of its own, so it takes this export's links, but not its secret or API keys. " +
			"For an owner's links to be reached again, create a key with that --owner.")
	case first && status == http.StatusForbidden:
		r.note("This key is not an admin's, so the links become its own, and the export's secret and API keys are left out.")
	case first && err == nil:
		r.secret = part.Secret
		r.note("The store takes over the export's secret, blocks and API keys.")
	default:
		return err
	}
	return nil
}

// decide settles a batch in rounds, none of which sends a code twice. So of the rows that share a
// code, the first good one gets it, in a dry run too. With an error it returns what it has settled.
func (r *Run) decide(ctx context.Context, rows []row) ([]Result, error) {
	results := make([]Result, len(rows))
	for i, row := range rows {
		results[i] = Result{Position: row.Position, Code: row.link.Code, LongURL: row.link.LongURL, Notices: row.notices}
		if row.err != nil {
			results[i].refuse(row.err.Error())
		}
	}
	var err error
	for stalls := 0; err == nil; {
		var round []int
		if round, err = r.nextRound(rows, results); len(round) == 0 {
			break
		}
		var unavailable *wire.Problem
		if unavailable, err = r.send(ctx, rows, results, round); unavailable == nil || err != nil {
			continue
		}
		if stalls++; slices.ContainsFunc(round, func(i int) bool { return results[i].Outcome != "" }) {
			stalls = 1
		}
		if err = unavailable; stalls < maxStalls {
			err = r.wait(ctx, unavailable, time.Second)
		}
	}
	return slices.DeleteFunc(results, func(result Result) bool { return result.Outcome == "" }), err
}

func (r *Result) refuse(reason string) { r.Outcome, r.Reason, r.Notices = Refused, reason, nil }

// nextRound settles the rows that repeat an accepted code, and returns those to send.
func (r *Run) nextRound(rows []row, results []Result) (round []int, err error) {
	sending := map[uint64]bool{}
	for i := 0; i < len(rows) && len(round) < r.size; i++ {
		if results[i].Outcome != "" {
			continue
		}
		this := r.seen.sighting(rows[i])
		earlier, _, err := r.seen.find(this.Code)
		switch {
		case err != nil:
			return nil, err
		case earlier.Code == 0:
			if !sending[this.Code] {
				round, sending[this.Code] = append(round, i), true
			}
		case earlier.Domain != this.Domain && (earlier.Destination != this.Destination || earlier.Line != this.Line || earlier.Item != this.Item):
			results[i].refuse(fmt.Sprintf("code: %q is on another domain on line %d, and can be imported only once; --domain %s keeps this domain's rows, "+
				"and with --create-domains each domain keeps its own", rows[i].link.Code, earlier.Line, hostname.Display(rows[i].domain)))
		case earlier.Destination != this.Destination:
			results[i].refuse(fmt.Sprintf("code: %q has another destination on line %d", rows[i].link.Code, earlier.Line))
		case earlier.State != this.State:
			results[i].refuse(fmt.Sprintf("the same link has another expiry, state, password or rule on line %d", earlier.Line))
		default:
			results[i].Outcome, results[i].Differs = Present, this.differs(earlier)
			if results[i].ShortURL, err = r.seen.shortURL(earlier); err != nil {
				return nil, err
			}
		}
	}
	return round, nil
}

// submit returns no answers if the links must be sent again, in batches of r.size.
func (r *Run) submit(ctx context.Context, batch wire.ImportBatch) ([]wire.ImportResult, error) {
	answers, err := r.Client.Import(ctx, batch)
	switch p, _ := errors.AsType[*wire.Problem](err); {
	case p == nil:
	case p.MaxBatch > 0 && len(batch.Links) > 1:
		// A batch as large as the limit would have to wait until nothing is left in the window.
		r.size, err = max(1, min(p.MaxBatch, len(batch.Links))/4), nil
	case p.Status == http.StatusRequestEntityTooLarge && len(batch.Links) > 1: // from a proxy
		r.size, err = len(batch.Links)/2, nil
	case p.Status == http.StatusTooManyRequests && p.RetryAfter > 0:
		err = r.wait(ctx, p, p.RetryAfter)
	}
	return answers, err
}

// send leaves unsettled what must be sent again, and returns the cause if that is the store.
func (r *Run) send(ctx context.Context, rows []row, results []Result, round []int) (unavailable *wire.Problem, err error) {
	batch := wire.ImportBatch{DryRun: r.DryRun, Secret: r.secret}
	for _, i := range round {
		link := rows[i].link
		if batch.Links = append(batch.Links, link); r.DryRun && r.router.adder.fresh[link.Domain] && !slices.Contains(batch.NewDomains, link.Domain) {
			batch.NewDomains = append(batch.NewDomains, link.Domain)
		}
	}
	answers, err := r.submit(ctx, batch)
	if err != nil {
		return nil, err
	}
	for n, answer := range answers {
		switch result := &results[round[n]]; {
		case answer.Status == http.StatusServiceUnavailable:
			unavailable = answer.Error
		case answer.Error != nil:
			result.refuse(answer.Error.Detail)
		default:
			if result.Outcome, result.ShortURL = Imported, answer.ShortURL; answer.Status == http.StatusOK {
				result.Outcome, result.Differs = Present, answer.Differs
			}
			if err := r.seen.add(rows[round[n]], answer.ShortURL); err != nil {
				return nil, err
			}
		}
	}
	return unavailable, nil
}

func (r *Run) wait(ctx context.Context, cause *wire.Problem, wait time.Duration) error {
	r.note(fmt.Sprintf("%v; going on in %v", cause, wait))
	retry.Sleep(ctx, wait)
	return ctx.Err()
}
