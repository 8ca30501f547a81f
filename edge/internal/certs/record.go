package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// recordKind is that of the documents that hold records, by host.
	recordKind = "certificate"
	// accountName is that of the record whose Key is the ring's at every CA. No host has an underscore.
	accountName = "_account"
)

// A record is all that a ring knows of one host's certificate. One on the shelf is never changed.
type record struct {
	// Changed grows with each change. Unlike a document's version, it can be compared across a restore.
	Changed int64 `json:"changed"`
	// Directory is the CA of the last order.
	Directory string `json:"directory,omitempty"`

	issued
	RenewAt time.Time `json:"renew_at,omitzero"`
	// AskAt is when to ask the CA whether RenewAt still suits it.
	AskAt time.Time `json:"ask_at,omitzero"`

	Order   openOrder `json:"order,omitzero"`
	Failure failure   `json:"failure,omitzero"`
	// Later holds what a later release has added, so that a change keeps it.
	Later jsontext.Value `json:",unknown"`
}

// issued is a certificate and its key, in DER.
type issued struct {
	Chain     [][]byte  `json:"chain,omitempty"`
	Key       []byte    `json:"key,omitempty"`
	Issuer    string    `json:"issuer,omitempty"`
	NotBefore time.Time `json:"not_before,omitzero"`
	NotAfter  time.Time `json:"not_after,omitzero"`
	// Got is when it came, by the clock of the node that ordered it.
	Got time.Time `json:"got,omitzero"`
}

// An openOrder lets another node finish what one began.
type openOrder struct {
	URL       string `json:"url"`
	Key       []byte `json:"key"`
	Challenge string `json:"challenge"`
}

// A failure describes the orders that have failed since the last success.
type failure struct {
	Count int `json:"count"`
	// Challenges counts those of them in which one failed.
	Challenges int       `json:"challenges,omitzero"`
	At         time.Time `json:"at"`
	Error      string    `json:"error"`
	// NotBefore is from the CA's Retry-After.
	NotBefore     time.Time `json:"not_before,omitzero"`
	DomainVersion int64     `json:"domain_version,omitzero"`
}

// later returns the later of two records, either of which may be nil.
func later(a, b *record) *record {
	if a == nil || b != nil && b.Changed > a.Changed {
		return b
	}
	return a
}

func (c issued) lifetime() time.Duration { return c.NotAfter.Sub(c.NotBefore) }

func (c issued) validAt(now time.Time) bool { return !now.After(c.NotAfter) }

// pair returns nil if there is no certificate.
func (c issued) pair() *tls.Certificate {
	if len(c.Chain) == 0 {
		return nil
	}
	key, err := x509.ParseECPrivateKey(c.Key)
	if err != nil {
		return nil
	}
	return &tls.Certificate{Certificate: c.Chain, PrivateKey: key}
}

func newPrivateKey() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	return x509.MarshalECPrivateKey(key)
}
