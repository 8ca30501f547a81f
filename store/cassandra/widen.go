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
	// narrowFor is how long a process trusts that they are not there.
	narrowFor = 2 * time.Second
)

var lastColumns = func() (version int) {
	for _, m := range parseMigrations(hopring.Schema) {
		if m.component == lateComponent {
			version = m.version
		}
	}
	return version
}()

// migrateEarly leaves out the late migrations, unless the first release cannot be using the keyspace.
func (s *Store) migrateEarly(ctx context.Context, cfg Config) error {
	wanted := parseMigrations(hopring.Schema)
	todo, err := s.pending(ctx, cfg.Keyspace, wanted)
	if err != nil {
		return err
	}
	isLate := func(m migration) bool { return m.component == lateComponent }
	wait := slices.ContainsFunc(todo, isLate) && todo[0].component != component && !s.regional.Load()
	s.wide.Store(!wait)
	if wait {
		wanted, todo = slices.DeleteFunc(wanted, isLate), slices.DeleteFunc(todo, isLate)
	}
	if len(todo) == 0 {
		return nil
	}
	if err := s.migrate(ctx, cfg, wanted); err != nil || todo[0].component != component {
		return err
	}
	return s.startIndex(ctx)
}

// AddColumns adds those that Open leaves out of a keyspace of the first release, whose nodes could fail
// some reads meanwhile. The first write of a link that needs them does the same.
func (s inner) AddColumns(ctx context.Context) error {
	if s.offline.Load() {
		return ErrUnreachable
	} else if s.wide.Load() {
		return nil
	}
	return s.plan.once(ctx, "add", widenTimeout, func(ctx context.Context) error {
		if err := s.migrate(ctx, s.plan.Config, parseMigrations(hopring.Schema)); err != nil {
			return fmt.Errorf("adding columns to links, which hopring store migrate --columns also does: %w", err)
		}
		s.wide.Store(true)
		return nil
	})
}

func (s *Store) links() *linkTable {
	if s.wide.Load() {
		return wideLinks
	}
	return narrowLinks
}

// linksFor returns statements that write all that the links have, or all but their authors.
func (s *Store) linksFor(ctx context.Context, links ...store.Link) (*linkTable, error) {
	if s.wide.Load() || slices.ContainsFunc(links, hasLate) {
		return wideLinks, (inner{s}).AddColumns(ctx)
	}
	err := s.lookForColumns(ctx)
	return s.links(), err
}

// lookForColumns notices that another process has added them, which then counts on every write to
// reach the search index.
func (s *Store) lookForColumns(ctx context.Context) error {
	if last := s.narrowAt.Load(); last != nil && time.Since(*last) < narrowFor {
		return nil
	}
	return s.plan.once(ctx, "look", groupTimeout, func(ctx context.Context) error {
		began := time.Now()
		// At a level that fails only where the write would.
		found, err := s.has(ctx, s.indexW, cql(`SELECT component`+whereVersion, lateComponent, lastColumns))
		if found {
			s.wide.Store(true)
		} else if err == nil {
			s.narrowAt.Store(&began)
		}
		return err
	})
}

// once shares work among its callers. It may take longer than the request that began it.
func (p *plan) once(ctx context.Context, name string, timeout time.Duration, work func(context.Context) error) error {
	done := p.widening.DoChan(name, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		return nil, work(ctx)
	})
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return fmt.Errorf("waiting for new columns of links: %w", ctx.Err())
	}
}
