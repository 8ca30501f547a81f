package cassandra

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"hopring/internal/retry"
	"hopring/store"
)

const (
	scanPage = 500
	// unpaged is for several partitions of bounded size. With pages, Cassandra reads one after another.
	unpaged = 0
	// selectStar begins a query whose columns can change after it was prepared.
	selectStar = `SELECT *`
)

var (
	backoff = retry.Backoff{First: 10 * time.Millisecond, Max: 40 * time.Millisecond, Limit: 4}
	// A replica fails reads of a table until it has heard of a column that their coordinator has.
	schemaBackoff = retry.Backoff{First: 80 * time.Millisecond, Max: 500 * time.Millisecond, Limit: 7}
)

type statement struct {
	cql  string
	args []any
}

func cql(text string, args ...any) statement { return statement{text, args} }

// repeat tries an idempotent call again whole. The driver's own retries can run out of hosts while
// it is noticing a dead one.
func repeat(ctx context.Context, call func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	try := func() error { return classify(call()) }
	err := backoff.Do(ctx, try)
	if _, failed := errors.AsType[*gocql.RequestErrReadFailure](err); failed {
		err = schemaBackoff.Do(ctx, try)
	}
	if stopped := ctx.Err(); err != nil && stopped != nil && !errors.Is(err, stopped) {
		return fmt.Errorf("%w, after: %w", stopped, err)
	}
	return err
}

// persist is repeat for one statement, which its error names.
func (s *Store) persist(ctx context.Context, text string, call func(context.Context) error) error {
	return s.named(ctx, text, func(ctx context.Context) error {
		return repeat(ctx, func() error { return call(ctx) })
	})
}

// batch is how everything is written: it is the one form that both has a routing key and makes
// several statements on a partition one write.
func (s *Store) batch(ctx context.Context, level gocql.Consistency, idempotent bool, statements []statement) *gocql.Batch {
	level = s.level(level)
	ctx, pace := s.paced(ctx, level)
	b := s.session.NewBatch(gocql.UnloggedBatch).WithContext(ctx).SpeculativeExecutionPolicy(pace)
	if b.Cons = level; isWide(level) {
		b.SerialConsistency(gocql.Serial)
	}
	for _, st := range statements {
		b.Entries = append(b.Entries, gocql.BatchEntry{Stmt: st.cql, Args: st.args, Idempotent: idempotent})
	}
	return b
}

// write applies idempotent statements to one partition, at quorum.
func (s *Store) write(ctx context.Context, statements ...statement) error {
	return s.writeNow(ctx, gocql.Quorum, statements...)
}

func (s *Store) writeNow(ctx context.Context, level gocql.Consistency, statements ...statement) error {
	return s.writeAt(ctx, level, time.Now(), statements...)
}

func (s *Store) writeAt(ctx context.Context, level gocql.Consistency, stamp time.Time, statements ...statement) error {
	return s.persist(ctx, statements[0].cql, func(ctx context.Context) error {
		return s.session.ExecuteBatch(s.batch(ctx, level, true, statements).WithTimestamp(stamp.UnixMicro()))
	})
}

// cas makes one attempt at a conditional write to one partition. If it is refused, found has the
// columns that the condition named, or all of them for IF NOT EXISTS.
func (s *Store) cas(ctx context.Context, statements ...statement) (applied bool, found row, err error) {
	return s.casAt(ctx, gocql.Quorum, statements...)
}

// casAt is cas among the replicas that count towards a level (rule 18).
func (s *Store) casAt(ctx context.Context, level gocql.Consistency, statements ...statement) (applied bool, found row, err error) {
	err = s.named(ctx, statements[0].cql, func(ctx context.Context) (err error) {
		applied, found, err = s.propose(ctx, level, statements)
		return err
	})
	return applied, found, err
}

func (s *Store) propose(ctx context.Context, level gocql.Consistency, statements []statement) (applied bool, found row, err error) {
	if err := ctx.Err(); err != nil {
		return false, nil, err
	}
	// The driver ignores ctx while it writes to a full socket, so the call may outlive this function
	// and must share none of its results.
	columns := row{}
	applied, err = untilDone(ctx, func() (bool, error) {
		applied, iter, err := s.session.MapExecuteBatchCAS(s.batch(ctx, level, false, statements), columns)
		if err != nil {
			return false, err
		}
		return applied, iter.Close()
	}, func(bool) {})
	if err != nil {
		return false, nil, classify(err)
	}
	return applied, columns, nil
}

type row map[string]any

// column returns the zero value for a column that is null or absent.
func column[T any](r row, name string) T {
	value, _ := r[name].(T)
	return value
}

// A decoder reads the next row, if there is one.
type decoder[T any] func(*gocql.Iter) (T, bool)

// single decodes a row of one column.
func single[T any](iter *gocql.Iter) (value T, ok bool) {
	ok = iter.Scan(&value)
	return value, ok
}

// readAll returns every row of a query whose result is known to be small.
func readAll[T any](ctx context.Context, s *Store, level gocql.Consistency, st statement, decode decoder[T]) (rows []T, err error) {
	err = scan(ctx, s, level, st, decode, func(row T) error {
		rows = append(rows, row)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// readOne returns a query's only row, or store.ErrNotFound.
func readOne[T any](ctx context.Context, s *Store, level gocql.Consistency, st statement, decode decoder[T]) (T, error) {
	rows, err := readAll(ctx, s, level, st, decode)
	if len(rows) == 1 {
		return rows[0], nil
	}
	if err == nil {
		err = store.ErrNotFound
	}
	return *new(T), err
}

// scan visits a query's rows a page at a time, so that a failure repeats only one page.
func scan[T any](ctx context.Context, s *Store, level gocql.Consistency, st statement, decode decoder[T], visit func(T) error) error {
	return scanPages(ctx, s, level, st, scanPage, decode, visit)
}

// scanPages is scan with so many rows to a page.
func scanPages[T any](ctx context.Context, s *Store, level gocql.Consistency, st statement, rows int, decode decoder[T], visit func(T) error) error {
	var page []T
	var state, next []byte
	readPage := func(ctx context.Context, level gocql.Consistency) error {
		return s.persist(ctx, st.cql, func(ctx context.Context) error {
			ctx, pace := s.paced(ctx, level)
			query := s.session.Query(st.cql, st.args...).WithContext(ctx).Consistency(level).
				Idempotent(true).SetSpeculativeExecutionPolicy(pace).PageSize(rows).PageState(state)
			if rows == unpaged {
				query.SetSpeculativeExecutionPolicy(largePace)
			}
			if strings.HasPrefix(st.cql, selectStar) {
				query.NoSkipMetadata()
			}
			iter := query.Iter()
			page, next = page[:0], iter.PageState()
			for row, ok := decode(iter); ok; row, ok = decode(iter) {
				page = append(page, row)
			}
			return iter.Close()
		})
	}
	for {
		if err := s.reading(ctx, level, readPage); err != nil {
			return err
		}
		for _, row := range page {
			if err := visit(row); err != nil {
				return err
			}
		}
		if state = next; len(state) == 0 {
			return nil
		}
	}
}
