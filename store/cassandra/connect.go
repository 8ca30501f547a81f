package cassandra

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/gocql/gocql"
)

func checkHost(host string) error {
	name := host
	if split, port, err := net.SplitHostPort(host); err == nil {
		if _, err := strconv.ParseUint(port, 10, 16); err == nil {
			name = split
		}
	}
	if net.ParseIP(name) == nil && (name == "" || strings.ContainsAny(name, ":/@ ")) {
		return fmt.Errorf("--cassandra: %q is not HOST or HOST:PORT", host)
	}
	return nil
}

// connect returns a Store that can run statements. With a keyspace, it keeps to cfg's datacenter.
func connect(ctx context.Context, cfg Config, keyspace string) (*Store, error) {
	router := newRouter()
	c := gocql.NewCluster(cfg.Hosts...)
	c.Keyspace = keyspace
	c.ProtoVersion = 4
	c.SerialConsistency = gocql.LocalSerial
	c.ConnectTimeout = 5 * time.Second
	c.ReconnectInterval = time.Second
	c.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1}
	// Coalescing holds a lone query back for a millisecond.
	c.WriteCoalesceWaitTime = 0
	// The driver would wait for dead nodes too. awaitSchema does the waiting instead.
	c.MaxWaitSchemaAgreement = 0
	// The driver answers an event by mapping that keyspace's replicas, and can panic over
	// somebody else's.
	c.Events.DisableSchemaEvents = true
	c.PoolConfig.HostSelectionPolicy = router
	c.QueryObserver, c.BatchObserver = router, router
	c.Logger = slog.NewLogLogger(cfg.Logger.Handler(), slog.LevelDebug)
	if keyspace != "" {
		c.HostFilter = gocql.DataCentreHostFilter(cfg.Datacenter)
	}
	if cfg.User != "" {
		c.Authenticator = plainAuth("\x00" + cfg.User + "\x00" + cfg.Password)
	}
	if cfg.TLS != nil {
		c.SslOpts = &gocql.SslOptions{Config: cfg.TLS}
	}

	session, err := untilDone(ctx, c.CreateSession, (*gocql.Session).Close)
	if err != nil {
		return nil, explainConnect(cfg, err)
	}
	return &Store{session: session, router: router}, nil
}

// plainAuth is SASL PLAIN. The driver's own refuses a server whose authenticator it has not
// heard of, such as LDAP or mutual TLS with a password to fall back on.
type plainAuth string

func (a plainAuth) Challenge([]byte) ([]byte, gocql.Authenticator, error) { return []byte(a), nil, nil }
func (plainAuth) Success([]byte) error                                    { return nil }

// explainConnect goes by the text because the driver flattens the errors of a connection.
func explainConnect(cfg Config, err error) error {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	switch {
	case says("authentication required"):
		return fmt.Errorf("this Cassandra needs --cassandra-user and --cassandra-password: %w", err)
	case says("password are incorrect"), says("not permitted to log in"):
		return fmt.Errorf("check --cassandra-user and --cassandra-password: %w", err)
	case says("x509:"):
		return fmt.Errorf("cannot trust Cassandra's certificate, check --cassandra-ca: %w", err)
	case says("does not look like a TLS handshake"):
		return fmt.Errorf("this Cassandra does not speak TLS, so leave out --cassandra-tls and --cassandra-ca: %w", err)
	case cfg.TLS == nil && (says("EOF") || says("connection reset") || says("closed")):
		err = fmt.Errorf("%w (if it requires TLS, add --cassandra-tls)", err)
	}
	return fmt.Errorf("%w at --cassandra %s: %w", ErrUnreachable, strings.Join(cfg.Hosts, ","), err)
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
