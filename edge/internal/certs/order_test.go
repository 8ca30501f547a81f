package certs

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hopring/internal/retry"
	"hopring/internal/testkit/testacme"
	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
)

// renewNow makes a host due, and waits for its next certificate.
func (m *Manager) renewNow(t *testing.T, change func(*record)) {
	t.Helper()
	old := m.shelf.get(host).Key
	m.edit(t, host, change)
	retry.Wake(m.stir)
	testenv.Eventually(t, patience, "the renewal", func() bool { return !bytes.Equal(m.shelf.get(host).Key, old) })
}

// settle waits until the managers have read all that is announced, and find nothing to do.
func settle(t *testing.T, managers ...*Manager) {
	t.Helper()
	for _, m := range managers {
		check(t, m.read(t.Context(), host))
		if m.isDue(host) {
			t.Error("another order is due")
		}
	}
}

func TestOrdersInFlightAreBoundedAcrossTheRing(t *testing.T) {
	t.Parallel()
	var names []string
	for i := range 3 * maxOrders {
		names = append(names, fmt.Sprint("d", i, ".example.test"))
	}
	ca, w := testacme.Start(t, quarter), newWorld(names...)
	managers := []*Manager{w.orderAt(t, ca), w.orderAt(t, ca), w.orderAt(t, ca)}
	most := 0
	testenv.Eventually(t, patience, "every certificate", func() bool {
		placed, issued := ca.Orders(), ca.Count("Issued certificate")
		most = max(most, placed-issued)
		return issued == len(names)
	})
	for _, m := range managers {
		for _, name := range names {
			m.await(t, name, wire.CertificateValid)
		}
	}
	if most > maxOrders || most < 2 || ca.Orders() != len(names) || w.count(&w.announcements) > len(names)+1 {
		t.Errorf("%d orders, %d at once, and %d announcements", ca.Orders(), most, w.count(&w.announcements))
	}
}

func TestRetryAfterHoldsTheRingBack(t *testing.T) {
	t.Parallel()
	for status, pause := range map[int]time.Duration{http.StatusTooManyRequests: maxLimitedPause, http.StatusServiceUnavailable: maxPause} {
		ca, w := testacme.Start(t, quarter), newWorld(host)
		var asked atomic.Int64
		ca.Intercept(func(out http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == testacme.NewOrder {
				asked.Add(1)
				out.Header().Set("Retry-After", "7200")
				out.Header().Set("Content-Type", "application/problem+json")
				out.WriteHeader(status)
				_, _ = io.WriteString(out, `{"type": "urn:ietf:params:acme:error:rateLimited", "detail": "not now"}`)
			}
			return r.URL.Path == testacme.NewOrder
		})
		m, other := w.orderAt(t, ca), w.join(t, Config{Directory: ca.Directory})
		other.await(t, host, wire.CertificateFailing)
		m.Close()
		wait, err := other.takeLease(t.Context())
		check(t, err)
		said := other.Status(host)
		if time.Until(said.NextOrderAt) < 119*time.Minute || wait > pause || wait < pause-patience/2 || asked.Load() != 1 {
			t.Errorf("after %d answers of %d the ring waits %s, and the API says %+v", asked.Load(), status, wait, said)
		}
	}
}

func TestAFailedRenewalKeepsTheCertificateAndSoonStopsBeingAnnounced(t *testing.T) {
	t.Parallel()
	ca, w := testacme.Start(t, quarter), newWorld(host)
	// The certificate is not from this CA, which might then renew it without looking the name up.
	w.join(t, Config{}).edit(t, host, func(r *record) {
		*r = *sample(t, time.Now(), quarter)
		r.Directory, r.Failure = ca.Directory, failure{Count: maxAnnounced, At: time.Now().Add(-day), DomainVersion: 1}
	})
	ca.SetDNS(host, false)
	m := w.orderAt(t, ca)
	testenv.Eventually(t, patience, "the failure", func() bool { return m.shelf.get(host).Failure.Count > maxAnnounced })
	m.Close()
	// Only the edit above and the account were announced.
	if said := m.Status(host); !strings.Contains(said.Error, "resolve") || said.ExpiresAt.IsZero() || m.Certificate(host) == nil || w.count(&w.announcements) != 2 {
		t.Errorf("after %d announcements the API says %+v", w.count(&w.announcements), said)
	}
}

func TestTheCACanAskForAnEarlyRenewal(t *testing.T) {
	t.Parallel()
	ca := testacme.Start(t, quarter)
	m := newWorld(host).orderAt(t, ca)
	m.await(t, host, wire.CertificateValid)
	ca.Advise(m.shelf.get(host).Chain[0], time.Now().Add(-2*time.Hour), time.Now().Add(-time.Hour))
	m.renewNow(t, func(r *record) { r.Got, r.AskAt = r.Got.Add(-day), time.Now() })
	if settle(t, m); ca.Orders() != 2 || ca.Count("is a replacement of") != 1 {
		t.Errorf("%d orders, or none named the certificate that it replaces", ca.Orders())
	}
}

// refuseOnce makes the CA busy for the first request under a path.
func refuseOnce(ca *testacme.CA, path, retryAfter string) {
	var refused atomic.Bool
	ca.Intercept(func(out http.ResponseWriter, r *http.Request) bool {
		if !strings.HasPrefix(r.URL.Path, path) || refused.Swap(true) {
			return false
		}
		out.Header().Set("Retry-After", retryAfter)
		out.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
}

func TestABusyCADoesNotCostAnIssuedCertificate(t *testing.T) {
	t.Parallel()
	ca := testacme.Start(t, quarter)
	refuseOnce(ca, testacme.Download, "2")
	m := newWorld(host).orderAt(t, ca)
	m.await(t, host, wire.CertificateFailing)
	if m.await(t, host, wire.CertificateValid); ca.Orders() != 1 {
		t.Errorf("%d orders", ca.Orders())
	}
}

func TestABusyCAIsNoReasonForAnotherKindOfChallenge(t *testing.T) {
	t.Parallel()
	ca := testacme.Start(t, quarter)
	refuseOnce(ca, testacme.NewOrder, "2")
	m := newWorld(host).orderAt(t, ca) // whose port 443 is shut
	if m.await(t, host, wire.CertificateValid); ca.Orders() != 1 {
		t.Errorf("%d orders", ca.Orders())
	}
}

func TestAnUnansweredQuestionIsAskedAgainSooner(t *testing.T) {
	t.Parallel()
	ca := testacme.Start(t, quarter)
	m := newWorld(host).orderAt(t, ca)
	m.await(t, host, wire.CertificateValid)
	refuseOnce(ca, testacme.RenewalInfo, "7200")
	check(t, m.ask(t.Context(), host, m.shelf.get(host).record))
	if wait := time.Until(m.shelf.get(host).AskAt); wait > 2*time.Hour || wait < 2*time.Hour-patience {
		t.Errorf("the CA is asked again in %s", wait)
	}
}

func TestAnOrderThatTheCAHasForgottenIsPlacedAgain(t *testing.T) {
	t.Parallel()
	ca := testacme.Start(t, quarter)
	m := newWorld(host).orderAt(t, ca)
	m.await(t, host, wire.CertificateValid)
	m.renewNow(t, func(r *record) { r.Order.URL = strings.Replace(ca.Directory, "/dir", "/my-order/forgotten", 1) })
	if settle(t, m); ca.Orders() != 2 {
		t.Errorf("%d orders", ca.Orders())
	}
}

func TestNodesThatDisagreeAboutTheSecretEachOrderOnce(t *testing.T) {
	t.Parallel()
	ca, w := testacme.Start(t, quarter), newWorld(host)
	one, two := w.orderAt(t, ca, "one"), w.orderAt(t, ca, "two")
	one.await(t, host, wire.CertificateValid)
	two.await(t, host, wire.CertificateValid)
	settle(t, one, two, w.join(t, Config{Directory: ca.Directory, Secrets: []string{"one"}}), w.join(t, Config{Directory: ca.Directory, Secrets: []string{"two"}}))
	if ca.Orders() != 2 {
		t.Errorf("%d orders", ca.Orders())
	}
}

func TestANewCAReplacesEachCertificateOnce(t *testing.T) {
	t.Parallel()
	staging, production, w := testacme.Start(t, quarter), testacme.Start(t, quarter), newWorld(host)
	old := w.orderAt(t, staging)
	old.await(t, host, wire.CertificateValid)
	first := old.Status(host).Issuer
	_, release := production.Hold(testacme.NewOrder)
	changed := w.orderAt(t, production)
	if changed.Certificate(host) == nil {
		t.Error("the old certificate is not served meanwhile")
	}
	release()
	testenv.Eventually(t, patience, "the new CA's certificate", func() bool { return old.Status(host).Issuer != first })
	if settle(t, old, changed); staging.Orders() != 1 || production.Orders() != 1 {
		t.Errorf("%d and %d orders", staging.Orders(), production.Orders())
	}
}
