package cassandra

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gocql/gocql"
)

// connectTimeout bounds a connection with its TLS handshake, and then the driver's own handshake.
const connectTimeout = 5 * time.Second

// A dialer makes a session's connections, and remembers why any failed: the driver reports only
// that it has none.
type dialer struct {
	addresses addressMap
	tls       *tls.Config
	// names are those that a certificate may have in place of its node's address.
	names []string
	log   *slog.Logger

	// hangUp ends life, and with it every connection, made or half made.
	life   context.Context
	hangUp context.CancelFunc

	mu    sync.Mutex
	nodes map[string]*dialed // by id, or by address until that is known
}

type dialed struct {
	// reachedAt is the last address that answered, and name is what its certificate had.
	reachedAt, name string
	// failure is that of the last attempt, which went to triedAt.
	failure error
	triedAt string
}

func newDialer(cfg Config, addresses addressMap, log *slog.Logger) *dialer {
	d := &dialer{addresses: addresses, tls: cfg.TLS, names: slices.Clone(cfg.ServerNames), log: log, nodes: map[string]*dialed{}}
	for _, host := range cfg.Hosts {
		if name := hostOf(host); net.ParseIP(name) == nil {
			d.names = append(d.names, name)
		}
	}
	d.life, d.hangUp = context.WithCancel(context.Background())
	return d
}

// update changes what is known of a host, and returns the result.
func (d *dialer) update(host *gocql.HostInfo, change func(*dialed)) dialed {
	key := cmp.Or(host.HostID(), host.ConnectAddressAndPort())
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.nodes[key] == nil {
		d.nodes[key] = new(dialed)
	}
	change(d.nodes[key])
	return *d.nodes[key]
}

// DialHost implements gocql.HostDialer.
func (d *dialer) DialHost(_ context.Context, host *gocql.HostInfo) (*gocql.DialedHost, error) {
	ctx, cancel := context.WithTimeout(d.life, connectTimeout)
	defer cancel()
	address, known := d.addresses.of(host), d.update(host, func(*dialed) {})
	conn, err := d.dial(ctx, address, cmp.Or(known.name, hostOf(address)))
	// Nodes are discovered by address, and a certificate may have only names. Another handshake
	// leaves all of the checking to crypto/tls.
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok {
		for _, name := range append([]string{hostOf(address)}, d.names...) {
			if wrong.Certificate.VerifyHostname(name) == nil {
				d.update(host, func(n *dialed) { n.name = name })
				return d.dial(ctx, address, name)
			}
		}
		return nil, fmt.Errorf("%w (it names %q: give one with --cassandra-server-name)", err, wrong.Certificate.DNSNames)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" &&
		host.HostID() != "" && address == host.ConnectAddressAndPort() && address != known.reachedAt {
		err = fmt.Errorf("%w (the node announces this address; if it is behind a port map, set --cassandra-address-map)", err)
	}
	return conn, err
}

// dial expects a certificate for name, unless the TLS settings have a name of their own.
func (d *dialer) dial(ctx context.Context, address, name string) (*gocql.DialedHost, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	config := d.tls.Clone()
	if config != nil {
		config.ServerName = cmp.Or(config.ServerName, name)
	}
	return gocql.WrapTLS(ctx, mortalConn{conn, context.AfterFunc(d.life, func() { conn.Close() })}, address, config)
}

// A mortalConn closes when its dialer hangs up.
type mortalConn struct {
	net.Conn
	forget func() bool
}

func (c mortalConn) Close() error {
	if !c.forget() {
		return nil // it is closed, and an error would make the driver reconnect
	}
	return c.Conn.Close()
}

// ObserveConnect implements gocql.ConnectObserver. It logs a node's outage once, and not each attempt.
func (d *dialer) ObserveConnect(c gocql.ObservedConnect) {
	address, wasFailing := d.addresses.of(c.Host), false
	d.update(c.Host, func(n *dialed) {
		wasFailing, n.failure, n.triedAt = n.failure != nil, c.Err, address
		if c.Err == nil {
			n.reachedAt = address
		}
	})
	switch {
	case d.life.Err() != nil || c.Host.HostID() == "":
	case c.Err != nil && !wasFailing:
		d.log.Warn("cannot connect to a Cassandra node, and will keep trying", "host", address, "error", c.Err)
	case c.Err == nil && wasFailing:
		d.log.Info("connected to a Cassandra node again", "host", address)
	}
}

// withCauses adds to err why the last connection to each node failed, for the first few.
func (d *dialer) withCauses(err error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var causes []string
	for _, n := range d.nodes {
		if n.failure == nil {
			continue
		}
		causes = append(causes, fmt.Sprintf("connecting to %s: %v", n.triedAt, n.failure))
		// The driver quotes one of them, without its address.
		if rest, quoted := strings.CutSuffix(err.Error(), ": "+n.failure.Error()); quoted {
			err = errors.New(rest)
		}
	}
	slices.Sort(causes)
	causes = slices.Compact(causes)
	for _, cause := range causes[:min(len(causes), 3)] {
		err = fmt.Errorf("%w; %s", err, cause)
	}
	return err
}
