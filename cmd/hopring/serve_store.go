package main

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"hopring/internal/retry"
	"hopring/store"
	"hopring/store/cassandra"
	"hopring/store/embedded"
)

// openStore does not wait for Cassandra. The embedded store's lock guards the admin key's file too.
func (f *serveFlags) openStore() (store.Store, error) {
	log := f.node.Logger
	if !f.store.onCassandra() {
		s, err := embedded.OpenWithGrace(f.store.dataDir, *f.store.grace)
		if err != nil {
			return nil, err
		}
		if err := s.ServeBackups(); err != nil {
			log.Warn("the store cannot be backed up while this node runs", "error", err)
		}
		return s, nil
	}
	cfg, err := f.store.cassandraConfig(log)
	if err != nil {
		return nil, err
	}
	cfg.MustExist = len(f.node.Cluster.Regions) > 0
	s, err := cassandra.New(cfg)
	return orNil(lateCassandra{s, cfg, log}, err)
}

// A lateCassandra is one that the node waits for, since a service may well start before Cassandra does.
type lateCassandra struct {
	*cassandra.Store
	cfg cassandra.Config
	log *slog.Logger
}

// Address tells the keyspace from others without reaching it.
func (c lateCassandra) Address() string {
	return strings.Join(slices.Sorted(slices.Values(c.cfg.Hosts)), ",") + "/" + c.cfg.Keyspace
}

// Await connects, and says that it is waiting even while an attempt hangs.
func (c lateCassandra) Await(ctx context.Context) error {
	hosts := strings.Join(c.cfg.Hosts, ",")
	c.log.Info("connecting to Cassandra", "hosts", hosts)
	for {
		silence := time.AfterFunc(3*time.Second, func() { c.log.Warn("still waiting for the store to open", "cassandra", hosts) })
		err := c.Connect(ctx)
		if silence.Stop(); !errors.Is(err, cassandra.ErrUnreachable) {
			return err
		}
		c.log.Warn("waiting for Cassandra", "error", err)
		if !retry.Sleep(ctx, 2*time.Second) {
			return ctx.Err()
		}
	}
}
