package cassandra

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/singleflight"

	"hopring/internal/role"
	"hopring/internal/search"
	"hopring/store"
)

// ErrUnreachable is wrapped by the errors of Open that waiting may cure.
var ErrUnreachable = errors.New("cannot reach Cassandra")

// Config says where the store is. Only Hosts is required. Errors name the flags of hopring serve.
type Config struct {
	// Hosts are the first nodes to contact, as HOST or HOST:PORT. The rest are discovered.
	Hosts []string
	// AddressMap gives the HOST:PORT at which to reach a node, by the IP address that it announces.
	AddressMap map[string]string
	// Keyspace is "hopring" by default.
	Keyspace string
	// Datacenter is the only one whose nodes are used. It is detected where there is only one.
	Datacenter     string
	User, Password string
	// TLS turns encryption on.
	TLS *tls.Config
	// ServerNames are names that a certificate may have in place of its node's address, as may those in Hosts.
	ServerNames []string
	// Replicas is N, 3 by default. It must agree with a keyspace that exists.
	Replicas int
	// WriteQuorum and ReadQuorum are W and R: a number, "one", "quorum" (the default) or "all".
	WriteQuorum, ReadQuorum string
	// Datacenters, if it is not empty, creates the keyspace for several regions, with so many replicas in
	// each. It takes the place of Replicas. A keyspace that exists must agree with it.
	Datacenters map[string]int
	// ExpiredGrace is how long an expired link keeps its destinations. It goes into their TTL as they are written.
	ExpiredGrace time.Duration
	// MustExist refuses a keyspace that is missing.
	MustExist bool
	// Logger is silent by default.
	Logger *slog.Logger
}

// Store implements store.Store.
type Store struct {
	pocket
	session *gocql.Session
	router  *router
	dialer  *dialer
	auth    *plainAuth
	w, r    gocql.Consistency
	// itemStamp is that of the last PutItem, in microseconds.
	itemStamp atomic.Int64
	// indexW is W, but no more than a majority, as an edit writes the search index and needs no more.
	indexW  gocql.Consistency
	nodes   *trieNodes
	bundler *bundler
	doubts  *doubts
	indexer *indexer
	plan    *plan // a pointer, as Store was released as a comparable type
	// offline is set from New until Connect, which fills in the session and its parts.
	offline atomic.Bool
	// regional is set in the mode for several regions, and missedRegion is when one last did not answer.
	regional     atomic.Bool
	missedRegion atomic.Pointer[time.Time]
	// wide is set once links is known to have every column.
	wide atomic.Bool
	// narrowAt is when it was last known not to.
	narrowAt atomic.Pointer[time.Time]
	// scout reaches the nodes of every datacenter, while the schema is being prepared.
	scout *Store
}

// A plan is a Config that has been checked.
type plan struct {
	Config
	addresses addressMap
	w, r      quorum
	// datacenter is the one in use, once that is known.
	datacenter string
	widening   singleflight.Group
}

// inner has the methods that are not offered to other programs. The node finds them through role.Of.
type inner struct{ *Store }

// pocket is a name that keeps the embedded field unexported.
type pocket = role.Pocket

var _ interface {
	store.Store
	store.Clicks
	store.Features
	store.Documents
	store.Archive
	search.Index
	search.Shared
} = inner{}

var keyspaceName = regexp.MustCompile(`^\w{1,48}$`)

// Open connects, and creates or migrates the keyspace if it must. Any number of processes may do
// so at once. A keyspace that needs a later release gives store.ErrNewerFormat.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	s, err := New(cfg)
	if err == nil {
		err = s.Connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// New is the part of Open that needs no network. The store's calls fail with ErrUnreachable until Connect.
func New(cfg Config) (*Store, error) {
	cfg.Keyspace = cmp.Or(cfg.Keyspace, "hopring")
	cfg.Replicas = cmp.Or(cfg.Replicas, 3)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	if err := cfg.check(); err != nil {
		return nil, err
	}
	w, errW := parseQuorum("--write-quorum", cfg.WriteQuorum, cfg.Replicas)
	r, errR := parseQuorum("--read-quorum", cfg.ReadQuorum, cfg.Replicas)
	addresses, errMap := parseAddressMap(cfg.AddressMap)
	if err := errors.Join(errW, errR, errMap); err != nil {
		return nil, err
	}
	cfg.Logger = cfg.Logger.With("cassandra", strings.Join(cfg.Hosts, ","))
	s := &Store{w: w.level, r: r.level, indexW: w.atMostMajority(cfg.Replicas), nodes: newTrieNodes(), doubts: newDoubts(), indexer: newIndexer(liveBlocks), bundler: newBundler(), plan: &plan{Config: cfg, addresses: addresses, w: w, r: r}}
	s.pocket = role.Hide(inner{s})
	s.offline.Store(true)
	return s, nil
}

// Connect is the rest of Open. It may be tried again, but not during another Connect or Close.
func (s *Store) Connect(ctx context.Context) error {
	if !s.offline.Load() {
		return nil
	}
	p := s.plan
	made, datacenter, err := open(ctx, p.Config, maps.Clone(p.addresses), p.w, p.r)
	if err != nil {
		return fmt.Errorf("opening keyspace %s at --cassandra %s: %w", p.Keyspace, strings.Join(p.Hosts, ","), err)
	}
	for _, loss := range givenUp(p.w, p.r, p.Replicas) {
		p.Logger.Warn(loss, "n", p.Replicas, "w", p.w.replicas, "r", p.r.replicas)
	}
	s.session, s.router, s.dialer, s.auth, p.datacenter = made.session, made.router, made.dialer, made.auth, datacenter
	s.regional.Store(made.regional.Load())
	s.wide.Store(made.wide.Load())
	s.offline.Store(false)
	return nil
}

func open(ctx context.Context, cfg Config, addresses addressMap, w, r quorum) (_ *Store, datacenter string, _ error) {
	// The keyspace may not exist yet, and the driver panics on one that names a wrong
	// datacenter, so a session without a keyspace goes first.
	scout, err := connect(ctx, cfg, maps.Clone(addresses), "")
	if err != nil {
		return nil, "", err
	}
	defer scout.Close()
	if cfg.Datacenter, err = scout.prepareKeyspace(ctx, cfg, w, r); err != nil {
		return nil, "", err
	}

	addresses.keepContact(cfg.Hosts, scout.router.members())
	s, err := connect(ctx, cfg, addresses, cfg.Keyspace)
	if err != nil {
		return nil, "", err
	}
	s.scout = scout
	if err := s.prepareTables(ctx, cfg); err != nil {
		s.Close()
		return nil, "", err
	}
	if err := s.checkAuthReplicas(ctx, cfg); err != nil {
		cfg.Logger.Warn("cannot check the replicas of system_auth", "error", err)
	}
	return s, cfg.Datacenter, nil
}

// SharedSettings gives, by flag, the values in force that every node of a ring must have alike.
func (s inner) SharedSettings() map[string]string {
	settings := map[string]string{"write-quorum": fmt.Sprint(s.plan.w.replicas), "read-quorum": fmt.Sprint(s.plan.r.replicas)}
	if !s.offline.Load() {
		settings["cassandra-dc"] = s.plan.datacenter
	}
	return settings
}

// WritesBelowQuorum reports whether W is less than a majority.
func (s inner) WritesBelowQuorum() bool { return s.plan.w.replicas < majority(s.plan.Replicas) }

func (cfg Config) check() error {
	switch {
	case len(cfg.Hosts) == 0:
		return errors.New("--cassandra names no host")
	case !keyspaceName.MatchString(cfg.Keyspace):
		return fmt.Errorf("--keyspace %q must be up to 48 letters, digits and underscores", cfg.Keyspace)
	case cfg.Keyspace == "system" || strings.HasPrefix(cfg.Keyspace, "system_"):
		return fmt.Errorf("--keyspace %q is a name that Cassandra keeps for itself", cfg.Keyspace)
	case cfg.Replicas < 1:
		return fmt.Errorf("--replicas %d must be at least 1", cfg.Replicas)
	case cfg.User == "" && cfg.Password != "":
		return errors.New("--cassandra-password needs --cassandra-user")
	case cfg.TLS == nil && len(cfg.ServerNames) > 0:
		return errors.New("--cassandra-server-name needs --cassandra-tls")
	}
	for name, replicas := range cfg.Datacenters {
		if replicas < 1 {
			return fmt.Errorf("--datacenters must give %s at least 1 replica", name)
		}
	}
	for _, host := range cfg.Hosts {
		if err := checkHost("--cassandra", host); err != nil {
			return err
		}
	}
	return nil
}
