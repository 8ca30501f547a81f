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

	"hopring/internal/retry"
)

const (
	// ChallengePath is followed by the token of an HTTP-01 challenge.
	ChallengePath = "/.well-known/acme-challenge/"
	// ChallengeProtocol is what a CA offers in the handshake of a TLS-ALPN-01 challenge.
	ChallengeProtocol = acmez.ACMETLS1Protocol

	lookGap     = 100 * time.Millisecond
	lookTimeout = 2 * time.Second
)

// ErrNoChallenge means that no order waits for such an answer.
var ErrNoChallenge = errors.New("no such challenge is under way")

var tokenSyntax = regexp.MustCompile(`^[A-Za-z0-9_-]{22,256}={0,2}$`)

// A challenge is what the CA will ask of some node.
type challenge struct {
	Type   string `json:"type"`
	Token  string `json:"token"`
	Answer string `json:"answer"`
}

// A board reads the lease's challenges for whoever asks. All who are waiting share the next read, so
// a flood costs the store one read in lookGap, and cannot crowd the CA out.
type board struct {
	mu   sync.Mutex
	next *look
	// turn is held through a read and the gap after it.
	turn chan struct{}
}

type look struct {
	done       chan struct{}
	challenges map[string]challenge
	err        error
}

// challengeOf returns a host's challenge as of a read that began after the call.
func (m *Manager) challengeOf(host, kind string) (challenge, error) {
	if !m.following.Load() || host == "" {
		return challenge{}, ErrNoChallenge
	}
	b := &m.board
	b.mu.Lock()
	if b.next == nil {
		b.next = &look{done: make(chan struct{})}
		go m.look()
	}
	l := b.next
	b.mu.Unlock()
	<-l.done
	if c := l.challenges[host]; l.err != nil || c.Type == kind {
		return c, l.err
	}
	return challenge{}, ErrNoChallenge
}

func (m *Manager) look() {
	b := &m.board
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	b.mu.Lock()
	l := b.next
	b.next = nil
	b.mu.Unlock()

	ctx, cancel := context.WithTimeout(m.life, lookTimeout)
	defer cancel()
	doc, err := m.core.ReadDocument(ctx, leaseKind, leaseName)
	l.challenges, l.err = decodeLease(doc).Challenges, err
	close(l.done)
	retry.Sleep(m.life, lookGap)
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
