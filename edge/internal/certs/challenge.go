package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"regexp"
	"sync"
	"time"

	"github.com/mholt/acmez/v3"
	"github.com/mholt/acmez/v3/acme"

	"hopring/edge/internal/lease"
)

const (
	// ChallengePath is followed by the token of an HTTP-01 challenge.
	ChallengePath = "/.well-known/acme-challenge/"
	// ChallengeProtocol is what a CA offers in the handshake of a TLS-ALPN-01 challenge.
	ChallengeProtocol = acmez.ACMETLS1Protocol

	// A challenge is in the lease for settleTime before the CA hears of it, so a read that young has it.
	settleTime = 600 * time.Millisecond
	// lookGap is short enough that a flood always finds such a read, and so holds no connection.
	lookGap     = 200 * time.Millisecond
	lookTimeout = 2 * time.Second
	// maxWaiting leaves room for maxOrders challenges that a CA fetches from a dozen places each.
	maxWaiting = 64
)

// ErrNoChallenge means that no order waits for such an answer.
var ErrNoChallenge = errors.New("no such challenge is under way")

var errCrowded = errors.New("too many requests are waiting for the challenges")

var tokenSyntax = regexp.MustCompile(`^[A-Za-z0-9_-]{22,256}={0,2}$`)

// A challenge is what the CA will ask of some node.
type challenge struct {
	Type   string `json:"type"`
	Token  string `json:"token"`
	Answer string `json:"answer"`
}

// A board reads the lease's challenges for whoever asks, at most once in lookGap.
type board struct {
	mu   sync.Mutex
	last look
	// reading is closed when the read under way ends, and is nil if there is none.
	reading chan struct{}
	waiting int
}

type look struct {
	began      time.Time
	challenges map[string]challenge
	err        error
}

// challengeOf finds any challenge of which the CA knew before the call.
func (m *Manager) challengeOf(host, kind string) (challenge, error) {
	if !m.following.Load() || host == "" {
		return challenge{}, ErrNoChallenge
	}
	b, since := &m.board, time.Now().Add(-settleTime)
	b.mu.Lock()
	defer b.mu.Unlock()
	for {
		if b.reading == nil && time.Since(b.last.began) >= lookGap {
			b.reading = make(chan struct{})
			go m.look()
		}
		if b.last.began.After(since) {
			break
		} else if b.waiting == maxWaiting {
			return challenge{}, errCrowded
		}
		done := b.reading
		b.waiting++
		b.mu.Unlock()
		<-done
		b.mu.Lock()
		b.waiting--
	}
	if c := b.last.challenges[host]; b.last.err != nil || c.Type == kind {
		return c, b.last.err
	}
	return challenge{}, ErrNoChallenge
}

func (m *Manager) look() {
	ctx, cancel := context.WithTimeout(m.life, lookTimeout)
	defer cancel()
	began := time.Now()
	doc, err := m.core.ReadDocument(ctx, leaseKind, leaseName)
	b := &m.board
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.reading)
	b.last, b.reading = look{began, lease.StateOf[leaseState](doc).Challenges, err}, nil
}

// AnswerHTTP returns the body for an HTTP-01 challenge. It may wait for the store.
func (m *Manager) AnswerHTTP(host, token string) (string, error) {
	if !tokenSyntax.MatchString(token) {
		return "", ErrNoChallenge
	}
	c, err := m.challengeOf(host, acme.ChallengeTypeHTTP01)
	if err != nil {
		return "", err
	}
	if c.Token != token {
		return "", ErrNoChallenge
	}
	m.counts.answers.WithLabelValues(c.Type).Inc()
	return c.Answer, nil
}

// AnswerTLS returns the certificate for a TLS-ALPN-01 challenge. It may wait for the store.
func (m *Manager) AnswerTLS(host string) (*tls.Certificate, error) {
	c, err := m.challengeOf(host, acme.ChallengeTypeTLSALPN01)
	if err != nil {
		return nil, err
	}
	m.counts.answers.WithLabelValues(c.Type).Inc()
	return acmez.TLSALPN01ChallengeCert(acme.Challenge{Identifier: identifier(host), KeyAuthorization: c.Answer})
}

func identifier(host string) acme.Identifier { return acme.Identifier{Type: "dns", Value: host} }
