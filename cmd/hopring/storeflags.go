package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/pflag"

	"hopring/store"
	"hopring/store/cassandra"
	"hopring/store/embedded"
)

// storeFlags choose a store: Cassandra if it has hosts, or else the embedded one.
type storeFlags struct {
	dataDir       string
	cassandra     cassandra.Config
	tls           bool
	ca, cert, key string
	// grace is nil for a command that takes no --expired-grace.
	grace *time.Duration
}

func addStoreFlags(flags *pflag.FlagSet) *storeFlags {
	f := new(storeFlags)
	flags.StringVar(&f.dataDir, "data-dir", defaultDataDir, "this node's own `directory`, for the embedded store, saved cache and certificates")
	flags.StringSliceVar(&f.cassandra.Hosts, "cassandra", nil, "Cassandra `hosts`; without them the store is embedded")
	flags.StringToStringVar(&f.cassandra.AddressMap, "cassandra-address-map", nil, "ANNOUNCED-IP=HOST:PORT `pairs`, for Cassandra behind a port map")
	flags.StringVar(&f.cassandra.Keyspace, "keyspace", "hopring", "Cassandra keyspace, created if missing")
	flags.StringVar(&f.cassandra.Datacenter, "cassandra-dc", "", "local datacenter, if there are several")
	flags.StringVar(&f.cassandra.User, "cassandra-user", "", "Cassandra user")
	flags.StringVar(&f.cassandra.Password, "cassandra-password", "", "Cassandra password")
	flags.BoolVar(&f.tls, "cassandra-tls", false, "connect to Cassandra over TLS")
	flags.StringVar(&f.ca, "cassandra-ca", "", "PEM `file` of Cassandra's CA; implies --cassandra-tls")
	flags.StringSliceVar(&f.cassandra.ServerNames, "cassandra-server-name", nil, "DNS `names`, of which each Cassandra certificate needs one; implies --cassandra-tls")
	flags.StringVar(&f.cert, "cassandra-cert", "", "PEM `file` of a client certificate; implies --cassandra-tls")
	flags.StringVar(&f.key, "cassandra-key", "", "PEM `file` of --cassandra-cert's key")
	flags.IntVar(&f.cassandra.Replicas, "replicas", 3, "N, the copies of each link")
	flags.StringVar(&f.cassandra.WriteQuorum, "write-quorum", "quorum", "W: a number, one, quorum or all")
	flags.StringVar(&f.cassandra.ReadQuorum, "read-quorum", "quorum", "R: a number, one, quorum or all")
	return f
}

func (f *storeFlags) onCassandra() bool { return len(f.cassandra.Hosts) > 0 }

// cassandraConfig reads the TLS files.
func (f *storeFlags) cassandraConfig(log *slog.Logger) (cassandra.Config, error) {
	cfg := f.cassandra
	cfg.Logger, cfg.ExpiredGrace = log, *cmp.Or(f.grace, new(time.Duration))
	if cfg.Replicas < 1 {
		return cfg, usageErrorf("--replicas must be at least 1")
	}
	if !f.tls && f.ca == "" && f.cert == "" && f.key == "" && len(cfg.ServerNames) == 0 {
		return cfg, nil
	}
	cfg.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	if f.ca != "" {
		pem, err := os.ReadFile(f.ca)
		if err != nil {
			return cfg, fmt.Errorf("--cassandra-ca: %w", err)
		}
		if cfg.TLS.RootCAs = x509.NewCertPool(); !cfg.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return cfg, fmt.Errorf("--cassandra-ca: %s holds no PEM certificate", f.ca)
		}
	}
	if f.cert != "" || f.key != "" {
		pair, err := tls.LoadX509KeyPair(f.cert, f.key)
		if err != nil {
			return cfg, fmt.Errorf("--cassandra-cert and --cassandra-key: %w", err)
		}
		cfg.TLS.Certificates = []tls.Certificate{pair}
	}
	return cfg, nil
}

// open opens the store, and creates or migrates its schema.
func (f *storeFlags) open(ctx context.Context, log *slog.Logger) (store.Store, error) {
	if !f.onCassandra() {
		return orNil(embedded.OpenWithGrace(f.dataDir, *cmp.Or(f.grace, new(embedded.EndlessGrace))))
	}
	cfg, err := f.cassandraConfig(log)
	if err != nil {
		return nil, err
	}
	return orNil(cassandra.Open(ctx, cfg))
}

// orNil keeps a nil pointer out of the interface.
func orNil[S store.Store](s S, err error) (store.Store, error) {
	if err != nil {
		return nil, err
	}
	return s, nil
}
