package certs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mholt/acmez/v3/acme"

	"hopring/internal/retry"
)

const (
	orderTimeout = 3 * time.Minute
	// maxAnnounced bounds what a name that always fails adds to the journal.
	maxAnnounced = 8
	maxError     = 600
)

// A storeError is no fault of the order, which stays open.
type storeError struct{ error }

// An order is one attempt to get a host's certificate.
type order struct {
	*Manager
	host string
	// prev is the record as the attempt found it.
	prev          *record
	domainVersion int64

	account acme.Account
	open    openOrder
	// One of these is set once a challenge has been waited for.
	proved, unproved bool
}

// run records the outcome, and returns an error only if it could not.
func (o *order) run(ctx context.Context) error {
	attempt, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	attempt, refusal := watchRefusals(attempt)
	got, advice, err := o.obtain(attempt)
	if _, fromStore := errors.AsType[storeError](err); fromStore || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	o.lease.With(func(s *leaseState) {
		if delete(s.Challenges, o.host); o.proved {
			s.Worked = o.open.Challenge
		}
		if until := refusal.pauseAll(err); until.After(time.Now().Add(s.pause(o.cfg.Directory))) {
			s.PausedCA, s.PausedUntil = o.cfg.Directory, until
		}
	})
	if err != nil {
		return o.fail(ctx, err, refusal.status != 0 || attempt.Err() != nil, refusal.until)
	}
	o.counts.orders.WithLabelValues(resultIssued).Inc()
	o.cfg.Log.Info("got a certificate", "host", o.host, "expires", got.NotAfter)
	return o.update(ctx, o.host, func(r *record) (bool, error) {
		*r = record{Directory: o.cfg.Directory, issued: got, Later: r.Later}
		r.plan(advice, time.Now())
		return true, nil
	})
}

// fail keeps the order open if the CA was only busy or out of reach, as it may have issued the certificate.
func (o *order) fail(ctx context.Context, cause error, passing bool, notBefore time.Time) error {
	text := describe(cause)
	o.counts.orders.WithLabelValues(resultFailed).Inc()
	o.cfg.Log.Warn("could not get a certificate", "host", o.host, "error", text)
	return o.update(ctx, o.host, func(r *record) (bool, error) {
		if !r.Got.Equal(o.prev.Got) {
			return false, errUnchanged // a holder that was frozen has finished its order after all
		}
		before := o.failures()
		r.Failure = failure{
			Count: before.Count + 1, Challenges: before.Challenges, At: time.Now(), Error: text, NotBefore: notBefore, DomainVersion: o.domainVersion,
		}
		if o.unproved && !passing {
			r.Failure.Challenges++
		}
		// An order that the CA always chokes on must not be kept for ever.
		if !passing || r.Directory != o.cfg.Directory || r.Failure.Count%len(backoff) == 0 {
			r.Directory, r.Order = o.cfg.Directory, openOrder{}
		}
		return r.Failure.Count <= maxAnnounced, nil
	})
}

// failures describes those at this node's CA.
func (o *order) failures() failure {
	if o.prev.Directory != o.cfg.Directory {
		return failure{}
	}
	return o.prev.Failure
}

func (o *order) obtain(ctx context.Context) (_ issued, advice *acme.RenewalInfo, err error) {
	if o.account, err = o.signIn(ctx); err != nil {
		return issued{}, nil, err
	}
	placed, err := o.resume(ctx)
	if err == nil && placed.Location == "" {
		placed, err = o.place(ctx)
	}
	for _, url := range placed.Authorizations {
		if err == nil && placed.Status == acme.StatusPending {
			err = o.prove(ctx, url)
		}
	}
	if err != nil {
		o.ca.signOutIfRefused(err)
		return issued{}, nil, err
	}
	return o.ca.collect(ctx, o.account, placed, o.host, o.open.Key)
}

// resume returns the order that an earlier holder left, if that can still succeed.
func (o *order) resume(ctx context.Context) (acme.Order, error) {
	if o.open = o.prev.Order; o.open.URL == "" || o.prev.Directory != o.cfg.Directory {
		return acme.Order{}, nil
	}
	left, err := o.ca.client.GetOrder(ctx, o.account, acme.Order{Location: o.open.URL})
	// A CA may answer for an order that it has forgotten with a bare 404, which is no acme.Problem.
	forgotten := err != nil && ctx.Err() == nil && refusalOf(ctx).status == 0
	if forgotten || err == nil && left.Status == acme.StatusInvalid {
		return acme.Order{}, nil
	}
	o.cfg.Log.Info("resuming the order of a certificate", "host", o.host)
	return left, err
}

// place stores the order and its key before the CA is asked to act on it.
func (o *order) place(ctx context.Context) (acme.Order, error) {
	key, err := newPrivateKey()
	if err != nil {
		return acme.Order{}, err
	}
	o.open = openOrder{Key: key}
	o.lease.With(func(s *leaseState) { o.open.Challenge = challengeFor(o.failures().Challenges, s.Worked) })
	o.cfg.Log.Info("ordering a certificate", "host", o.host, "challenge", o.open.Challenge)
	asked := acme.Order{Identifiers: []acme.Identifier{identifier(o.host)}}
	if leaf := o.ca.leafOf(o.prev); leaf != nil {
		asked.Replaces, _ = acme.ARIUniqueIdentifier(leaf) // it only spares the CA's limits
	}
	placed, err := o.ca.client.NewOrder(ctx, o.account, asked)
	if _, refused := errors.AsType[acme.Problem](err); refused && asked.Replaces != "" && !refusalOf(ctx).busy() {
		asked.Replaces = ""
		placed, err = o.ca.client.NewOrder(ctx, o.account, asked)
	}
	if err != nil {
		return placed, err
	}
	o.open.URL = placed.Location
	if err := o.update(ctx, o.host, func(r *record) (bool, error) {
		r.Directory, r.Order, r.Failure = o.cfg.Directory, o.open, o.failures()
		return false, nil
	}); err != nil {
		return placed, storeError{err}
	}
	return placed, nil
}

// prove publishes a challenge's answer to the ring, and has the CA fetch it.
func (o *order) prove(ctx context.Context, url string) error {
	authz, err := o.ca.client.GetAuthorization(ctx, o.account, url)
	if err != nil || authz.Status == acme.StatusValid {
		return err
	}
	offered := slices.DeleteFunc(slices.Clone(authz.Challenges), func(c acme.Challenge) bool {
		return !slices.Contains(challengeTypes, c.Type) || !tokenSyntax.MatchString(c.Token)
	})
	if len(offered) == 0 {
		return errors.New("the CA offers neither an http-01 nor a tls-alpn-01 challenge")
	}
	c := offered[max(0, slices.IndexFunc(offered, func(c acme.Challenge) bool { return c.Type == o.open.Challenge }))]
	o.open.Challenge = c.Type
	o.lease.With(func(s *leaseState) { s.Challenges[o.host] = challenge{c.Type, c.Token, c.KeyAuthorization} })
	if err := o.lease.Save(ctx); err != nil {
		return storeError{err}
	}
	if c.Status == acme.StatusPending {
		retry.Sleep(ctx, settleTime)
		if _, err := o.ca.client.InitiateChallenge(ctx, o.account, c); err != nil {
			return err
		}
	}
	if _, err = o.ca.client.PollAuthorization(ctx, o.account, authz); err != nil {
		o.unproved = true
		return fmt.Errorf("the %s challenge failed: %s", c.Type, describe(err))
	}
	o.proved = true
	return nil
}

// rejected reports whether the CA has refused a request for what it asks.
func rejected(err error) bool {
	problem, ok := errors.AsType[acme.Problem](err)
	return ok && problem.Status < http.StatusInternalServerError && problem.Status != http.StatusTooManyRequests
}

// describe gives an error as an admin sees it.
func describe(err error) string {
	text := err.Error()
	if problem, ok := errors.AsType[acme.Problem](err); ok {
		text = problem.Detail
		for _, sub := range problem.Subproblems {
			text += "; " + sub.Detail
		}
		text += " (" + strings.TrimPrefix(problem.Type, acme.ProblemTypeNamespace) + ")"
	}
	return strings.ToValidUTF8(strings.Join(strings.Fields(text[:min(len(text), maxError)]), " "), "")
}
