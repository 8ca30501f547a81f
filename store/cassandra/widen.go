package cassandra

import (
	"context"
	"fmt"
	"slices"
	"time"

	"hopring"
	"hopring/store"
)

const (
	// lateComponent counts the migrations that add columns to links. While one spreads, replicas fail
	// reads for longer than the first release retries them. So they wait until a link needs them, which
	// its feature holds back until that release has left the ring.
	lateComponent = "columns"
	widenTimeout  = 3 * time.Minute
)

// migrateEarly leaves out the late migrations, unless the first release cannot be using the keyspace.
func (s *Store) migrateEarly(ctx context.Context, cfg Config) error {
	wanted := parseMigrations(hopring.Schema)
	todo, err := s.pending(ctx, cfg.Keyspace, wanted)
	if err != nil {
		return err
	}
	isLate := func(m migration) bool { return m.component == lateComponent }
	wait := slices.ContainsFunc(todo, isLate) && todo[0].component != component && !s.Regional()
	s.wide.Store(!wait)
	if wait {
		wanted, todo = slices.DeleteFunc(wanted, isLate), slices.DeleteFunc(todo, isLate)
	}
	if len(todo) == 0 {
		return nil
	}
	return s.migrate(ctx, cfg, wanted)
}

// AddColumns adds those that Open leaves out of a keyspace of the first release, whose nodes could fail
// some reads meanwhile. The first write of a link that needs them does the same.
func (s *Store) AddColumns(ctx context.Context) error {
	if s.offline.Load() {
		return ErrUnreachable
	} else if s.wide.Load() {
		return nil
	}
	// It may take longer than the request that began it.
	done := s.plan.widening.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), widenTimeout)
		defer cancel()
		if err := s.migrate(ctx, s.plan.Config, parseMigrations(hopring.Schema)); err != nil {
			return nil, fmt.Errorf("adding columns to links, which hopring store migrate --columns also does: %w", err)
		}
		s.wide.Store(true)
		return nil, nil
	})
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return fmt.Errorf("waiting for new columns of links: %w", ctx.Err())
	}
}

func (s *Store) links() *linkTable {
	if s.wide.Load() {
		return wideLinks
	}
	return narrowLinks
}

// linksFor returns statements that write all that the links have.
func (s *Store) linksFor(ctx context.Context, links ...store.Link) (*linkTable, error) {
	if table := s.links(); table == wideLinks || !slices.ContainsFunc(links, hasLate) {
		return table, nil
	}
	return wideLinks, s.AddColumns(ctx)
}
