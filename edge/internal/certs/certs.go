// Package certs gets, shares and renews the certificates of an installation's domains, by ACME.
//
// Each host has a record, which is kept encrypted in the store and on every node's disk, and served
// from memory. One node at a time holds a lease and orders. The lease lists the challenges under way,
// so that any node can answer them. Orders are for the known domains alone, never for a name that a
// client sends.
//
// The later of two copies of a record wins, so a restore of the store loses no certificate that a node has.
// An order is stored before the CA acts on it, and the next holder resumes it. A flood of made-up
// challenges costs the store five reads a second. That is why acmez is used without CertMagic, which reads
// its storage for each of them, and stores a certificate and its key in separate writes.
package certs

import (
	"context"
	"crypto/x509"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"

	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/lease"
	"hopring/store"
)

// Core is the part of core.Core that a Manager uses.
type Core interface {
	ReadDocument(ctx context.Context, kind, name string) (store.Document, error)
	ScanDocuments(ctx context.Context, kind string, visit func(store.Document) error) error
	ChangeDocument(ctx context.Context, kind, name string, change func(store.Document) ([]byte, error)) (store.Document, error)
	AnnounceDocument(ctx context.Context, doc store.Document) error
	OnDocument(hear func(store.Document))
	Domains() *domains.Directory
	Current() bool
}

// Config is what a Manager needs.
type Config struct {
	// Directory is the CA's URL, and Roots are trusted for it. Nil means the system's.
	Directory string
	Roots     *x509.CertPool
	Email     string
	// Host is the default domain's, or empty if that is no name.
	Host string
	// The first of Secrets encrypts, and any decrypts.
	Secrets []string
	// Dir keeps a copy of the records, unless it is empty.
	Dir string
	Log *slog.Logger
}

// A Manager is one node's part in the certificates.
type Manager struct {
	cfg     Config
	keys    keyring
	shelf   *shelf
	ca      *authority
	counts  counts
	backlog backlog
	board   board

	// core and lease are for use once following is set.
	core      Core
	lease     *lease.Lease[leaseState]
	following atomic.Bool
	// stir wakes the orderer.
	stir    chan struct{}
	life    context.Context
	end     func()
	running sync.WaitGroup
}

// New returns a manager that serves what is on the disk. It reaches neither the store nor the CA.
func New(cfg Config) (*Manager, error) {
	keys, err := newKeyring(cfg.Secrets)
	if err != nil {
		return nil, err
	}
	m := &Manager{cfg: cfg, keys: keys, ca: newAuthority(cfg), counts: newCounts(), stir: make(chan struct{}, 1)}
	m.shelf = newShelf(&disk{dir: cfg.Dir, keys: keys, log: cfg.Log, failures: m.counts.saveFailures})
	m.backlog = backlog{all: true, unread: map[string]bool{}, unwritten: map[string]bool{}, grown: make(chan struct{}, 1)}
	m.life, m.end = context.WithCancel(context.Background())
	return m, nil
}

// Follow reads the store's certificates, and keeps up with them until Close. If the store fails, it
// goes on trying in the background.
func (m *Manager) Follow(ctx context.Context, core Core) {
	m.core, m.lease = core, lease.New[leaseState](core, leaseKind, leaseName)
	m.following.Store(true)
	core.OnDocument(m.hear)
	if core.Current() {
		_ = m.readBacklog(ctx) // follow repeats it, and logs
	}
	m.running.Go(m.follow)
}

// Order lets the node order certificates. It comes after Follow, once the node can answer challenges.
func (m *Manager) Order() { m.running.Go(m.orderWhatIsDue) }

// Close leaves any order under way for another node to finish.
func (m *Manager) Close() {
	m.end()
	m.running.Wait()
	m.shelf.saveTheRest()
	m.ca.client.HTTPClient.CloseIdleConnections()
}

// wanted yields each host that should have a certificate, with the version of its domain.
func (m *Manager) wanted() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for d := range m.core.Domains().All() {
			host := d.Namespace
			if host == "" {
				host = m.cfg.Host
			}
			if host != "" && d.State == domains.Active && !yield(host, d.Version) {
				return
			}
		}
	}
}

// versionOf is wanted for one host.
func (m *Manager) versionOf(host string) (version int64, wanted bool) {
	namespace := host
	if host == m.cfg.Host {
		namespace = ""
	}
	if d := m.core.Domains().Get(namespace); d != nil && host != "" {
		return d.Version, d.State == domains.Active
	}
	return 0, false
}
