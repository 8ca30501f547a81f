package cassandra

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/gocql/gocql"
)

// closeTimeout bounds the wait for the driver to close, which can deadlock with its own reconnecting.
const closeTimeout = 500 * time.Millisecond

// connect returns a Store that can run statements. With a keyspace, it keeps to cfg's datacenter.
func connect(ctx context.Context, cfg Config, addresses addressMap, keyspace string) (*Store, error) {
	log := cfg.Logger
	if keyspace == "" {
		log = slog.New(slog.DiscardHandler) // the next session meets the same nodes
	}
	s := &Store{router: newRouter(), dialer: newDialer(cfg, addresses, log), auth: &plainAuth{user: cfg.User, password: cfg.Password}}
	c := gocql.NewCluster(cfg.Hosts...)
	c.Keyspace = keyspace
	c.ProtoVersion = 4
	c.SerialConsistency = gocql.LocalSerial
	c.ConnectTimeout = connectTimeout
	c.HostDialer, c.ConnectObserver = s.dialer, s.dialer
	c.ReconnectInterval = time.Second
	c.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1}
	// Coalescing holds a lone query back for a millisecond.
	c.WriteCoalesceWaitTime = 0
	// The driver would wait for dead nodes too. awaitSchema does the waiting instead.
	c.MaxWaitSchemaAgreement = 0
	// The driver answers an event by mapping that keyspace's replicas, and can panic over
	// somebody else's.
	c.Events.DisableSchemaEvents = true
	c.PoolConfig.HostSelectionPolicy = s.router
	c.QueryObserver, c.BatchObserver = s.router, s.router
	c.Logger = slog.NewLogLogger(cfg.Logger.Handler(), slog.LevelDebug)
	if keyspace != "" {
		c.HostFilter = gocql.DataCentreHostFilter(cfg.Datacenter)
	}
	if cfg.User != "" {
		c.Authenticator = s.auth
	}

	var err error
	if s.session, err = untilDone(ctx, c.CreateSession, (*gocql.Session).Close); err != nil {
		defer s.dialer.hangUp()
		return nil, explainConnect(cfg, s.dialer.withCauses(err))
	}
	return s, nil
}

// Close ends the connections. It does not wait for a node that is frozen.
func (s *Store) Close() error {
	if s.offline.Load() {
		return nil
	}
	s.dialer.hangUp()
	closed := make(chan struct{})
	go func() {
		s.session.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(closeTimeout):
	}
	return nil
}

// explainConnect goes by the text because the driver flattens the errors of a connection.
func explainConnect(cfg Config, err error) error {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	switch {
	case says("authentication required"):
		return fmt.Errorf("this Cassandra needs --cassandra-user and --cassandra-password: %w", err)
	case says("password are incorrect"), says("not permitted to log in"):
		return fmt.Errorf("check --cassandra-user and --cassandra-password: %w", err)
	case says("--cassandra-server-name"):
		return fmt.Errorf("a certificate has neither its node's address nor a name that hopring was given: %w", err)
	case says("x509:"):
		return fmt.Errorf("cannot trust Cassandra's certificate, check --cassandra-ca: %w", err)
	case says("does not look like a TLS handshake"):
		return fmt.Errorf("this Cassandra does not speak TLS, so leave out --cassandra-tls and --cassandra-ca: %w", err)
	case authIsDown(err):
		err = explainAuth(err)
	case cfg.TLS == nil && (says("EOF") || says("connection reset") || says("closed")):
		err = fmt.Errorf("%w (if it requires TLS, add --cassandra-tls)", err)
	}
	return fmt.Errorf("%w: %w", ErrUnreachable, err)
}

// untilDone lets a caller leave a call that may outlast ctx. What the call then makes is discarded.
func untilDone[T any](ctx context.Context, call func() (T, error), discard func(T)) (T, error) {
	var value T
	done := make(chan error)
	go func() {
		var err error
		value, err = call()
		select {
		case done <- err:
		case <-ctx.Done():
			if err == nil {
				discard(value)
			}
		}
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
