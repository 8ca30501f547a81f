package certs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mholt/acmez/v3"
	"github.com/mholt/acmez/v3/acme"
)

const (
	pollInterval  = 500 * time.Millisecond
	adviceTimeout = 10 * time.Second
	// maxChain is in PEM. It leaves room in a document for maxForeign more.
	maxChain = 20 << 10
)

var challengeTypes = []string{acme.ChallengeTypeHTTP01, acme.ChallengeTypeTLSALPN01}

// An authority is the CA, and the ring's account there.
type authority struct {
	client *acme.Client

	mu sync.Mutex
	// account is the CA's answer for accountKey.
	account    acme.Account
	accountKey []byte
}

func newAuthority(cfg Config) *authority {
	return &authority{client: &acme.Client{
		Directory: cfg.Directory, HTTPClient: newHTTPClient(cfg.Roots), UserAgent: "hopring", PollInterval: pollInterval,
	}}
}

// signIn makes the ring's account if there is none. A CA answers a known key with its account.
func (m *Manager) signIn(ctx context.Context) (acme.Account, error) {
	a := m.ca
	a.mu.Lock()
	defer a.mu.Unlock()
	if m.shelf.get(accountName).Key == nil {
		if err := m.update(ctx, accountName, func(r *record) (_ bool, err error) {
			if r.Key != nil {
				return false, errUnchanged
			}
			r.Key, err = newPrivateKey()
			return true, err
		}); err != nil {
			return acme.Account{}, storeError{err}
		}
	}
	der := m.shelf.get(accountName).Key
	if bytes.Equal(der, a.accountKey) {
		return a.account, nil
	}
	key, err := x509.ParseECPrivateKey(der)
	if err != nil {
		return acme.Account{}, err
	}
	var contact []string
	if m.cfg.Email != "" {
		contact = []string{"mailto:" + m.cfg.Email}
	}
	account, err := a.client.NewAccount(ctx, acme.Account{PrivateKey: key, Contact: slices.Clone(contact), TermsOfServiceAgreed: true})
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return account, fmt.Errorf("--acme-directory is not trusted; give its root as --acme-ca: %w", err)
	} else if err != nil {
		return account, err
	}
	if contact != nil && !slices.Equal(account.Contact, contact) {
		if _, err := a.client.UpdateAccount(ctx, acme.Account{PrivateKey: key, Location: account.Location, Contact: contact}); err != nil {
			m.cfg.Log.Warn("the CA did not take the new --acme-email", "error", describe(err))
		}
	}
	a.account, a.accountKey = account, der
	return account, nil
}

// signOutIfRefused makes the next order register again, as the CA may have lost the account.
func (a *authority) signOutIfRefused(err error) {
	if rejected(err) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.accountKey = nil
	}
}

// collect finishes an order whose challenges have succeeded.
func (a *authority) collect(ctx context.Context, account acme.Account, placed acme.Order, host string, keyDER []byte) (issued, *acme.RenewalInfo, error) {
	key, err := x509.ParseECPrivateKey(keyDER)
	if err != nil {
		return issued{}, nil, err
	}
	if placed.Status != acme.StatusValid {
		request, err := acmez.NewCSR(key, []string{host})
		if err == nil {
			placed, err = a.client.FinalizeOrder(ctx, account, placed, request.Raw)
		}
		if err != nil {
			return issued{}, nil, err
		}
	}
	chains, err := a.client.GetCertificateChain(ctx, account, placed.Certificate)
	if err != nil {
		return issued{}, nil, err
	}
	got, err := checkChain(chains[0].ChainPEM, keyDER, host)
	if err != nil {
		return issued{}, nil, fmt.Errorf("the CA's certificate cannot be used: %w", err)
	}
	return got, chains[0].RenewalInfo, nil
}

func checkChain(chainPEM, key []byte, host string) (issued, error) {
	if len(chainPEM) > maxChain {
		return issued{}, fmt.Errorf("its chain has more than %d bytes", maxChain)
	}
	pair, err := tls.X509KeyPair(chainPEM, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: key}))
	if err != nil {
		return issued{}, err
	}
	leaf, err := x509.ParseCertificate(pair.Certificate[0])
	if err != nil {
		return issued{}, err
	}
	got := issued{
		Chain: pair.Certificate, Key: key, Issuer: cmp.Or(leaf.Issuer.CommonName, leaf.Issuer.String()),
		NotBefore: leaf.NotBefore, NotAfter: leaf.NotAfter, Got: time.Now(),
	}
	if len(leaf.Issuer.Organization) > 0 {
		got.Issuer = leaf.Issuer.Organization[0]
	}
	if !got.validAt(got.Got) || got.lifetime() <= 0 {
		return issued{}, errors.New("it has expired by this node's clock")
	}
	return got, leaf.VerifyHostname(host)
}

// leafOf returns a record's certificate, unless that is known to be another CA's.
func (a *authority) leafOf(r *record) *x509.Certificate {
	if len(r.Chain) == 0 || r.Directory != a.client.Directory {
		return nil
	}
	leaf, _ := x509.ParseCertificate(r.Chain[0]) // checkChain has parsed it
	return leaf
}

// advice returns nil if the CA gives none, and then when to ask again if it might have.
func (a *authority) advice(ctx context.Context, r *record) (_ *acme.RenewalInfo, again time.Time) {
	leaf := a.leafOf(r)
	if leaf == nil {
		return nil, time.Time{}
	}
	ctx, cancel := context.WithTimeout(ctx, adviceTimeout)
	defer cancel()
	ctx, refusal := watchRefusals(ctx)
	switch info, err := a.client.GetRenewalInfo(ctx, leaf); {
	case err == nil:
		return &info, time.Time{}
	case refusal.status == 0:
		return nil, time.Time{}
	}
	return nil, latest(time.Now().Add(askAgain), refusal.until)
}
