package cassandra

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/gocql/gocql"

	"hopring/internal/author"
	"hopring/internal/choices"
	"hopring/store"
)

const (
	// backdate is how far in the past Put stamps its row, so that neither clock skew nor a late
	// duplicate can undo a later edit (rule 10).
	backdate = time.Hour
	// ttlSlack keeps a destination a little past its expiry, as cells die on whole seconds of
	// another clock.
	ttlSlack = 5 * time.Second
	// lastExpiry is a day short of the last moment at which Cassandra lets a cell expire, in 2038.
	lastExpiry = math.MaxInt32 - 24*60*60
)

// Get reads a link at R.
func (s *Store) Get(ctx context.Context, key store.Key) (store.Link, error) {
	return s.get(ctx, s.r, key)
}

// GetQuorum reads every column at quorum, which repairs the row.
func (s *Store) GetQuorum(ctx context.Context, key store.Key) (store.Link, error) {
	return s.get(ctx, gocql.Quorum, key)
}

func (s *Store) get(ctx context.Context, level gocql.Consistency, key store.Key) (store.Link, error) {
	if !storable(key.Namespace + key.Code) {
		return store.Link{}, store.ErrNotFound
	}
	return readOne(ctx, s, level, cql(s.links().selectAll+whereLink, key.Namespace, key.Code), decodeLink)
}

// storable reports whether a key is one that Cassandra would look for rather than refuse.
func storable(key string) bool { return key != "" && len(key) < 1<<15 && utf8.ValidString(key) }

// Put writes a new link at W, and its rows in the lists at the same time.
func (s *Store) Put(ctx context.Context, link store.Link) error {
	table, err := s.linksFor(ctx, link)
	if err != nil {
		return err
	}
	_, listed, err := s.enlist(ctx, entriesOf(link))
	if err != nil {
		return err
	}
	at, indexed, err := s.index(ctx, table, link)
	if err != nil {
		return err
	}
	err = s.writeAt(ctx, s.w, time.Now().Add(-backdate), table.write(table.insert, link, at, s.ttl(link), true)...)
	if err != nil {
		return err
	}
	return cmp.Or(listed(), indexed())
}

// Insert writes a link if its key is free. A refusal leaves nothing in the lists.
func (s *Store) Insert(ctx context.Context, link store.Link) (store.Outcome, error) {
	table, err := s.linksFor(ctx, link)
	if err != nil {
		return store.Outcome{}, err
	}
	written, _ := s.doubts.Get(link.CreateNonce)
	// A row is for ever, so a plain read that finds one settles it, for far less than Paxos costs.
	row, err := s.GetQuorum(ctx, link.Key)
	outcome := store.Outcome{Nonce: row.CreateNonce, Version: row.Version}
	if errors.Is(err, store.ErrNotFound) || err == nil && row.CreateNonce == link.CreateNonce {
		var more []slot
		outcome, err = s.withEntry(ctx, table, store.Link{}, link, func(at pointer, indexed func() error) (outcome store.Outcome, err error) {
			more, outcome, err = s.change(ctx, entriesOf(link), indexed, "create_nonce", store.Outcome{Applied: true, Nonce: link.CreateNonce, Version: link.Version},
				table.write(table.insert+` IF NOT EXISTS`, link, at, s.ttl(link), true))
			return outcome, err
		})
		written = slices.Concat(written, more)
	}
	if err != nil {
		s.doubts.Add(link.CreateNonce, written)
		return store.Outcome{}, err
	}
	if s.doubts.Remove(link.CreateNonce); outcome.Nonce != link.CreateNonce && len(written) > 0 {
		s.withdraw(ctx, link.Key, written)
	}
	return outcome, nil
}

// Update replaces prev with next if the row is still at prev.
func (s *Store) Update(ctx context.Context, prev, next store.Link) (store.Outcome, error) {
	table, err := s.linksFor(ctx, prev, next)
	if err != nil {
		return store.Outcome{}, err
	}
	old := entriesOf(prev)
	added := slices.DeleteFunc(entriesOf(next), func(e entry) bool { return slices.Contains(old, e) })
	return s.withEntry(ctx, table, prev, next, func(at pointer, indexed func() error) (store.Outcome, error) {
		_, outcome, err := s.change(ctx, added, indexed, "edit_nonce", store.Outcome{Applied: true, Nonce: next.EditNonce, Version: next.Version},
			table.write(table.update, next, at, s.ttl(next), false, prev.Version, int64(prev.EditNonce)))
		return outcome, err
	})
}

// change makes a conditional write to a link. The lists and the index go first: they are checked against
// the links when read, so a stray entry only costs time, but a missing one would hide a link.
func (s *Store) change(ctx context.Context, entries []entry, indexed func() error, nonceColumn string, success store.Outcome, write []statement) (written []slot, _ store.Outcome, _ error) {
	written, listed, err := s.enlist(ctx, entries)
	if err == nil {
		err = cmp.Or(listed(), indexed())
	}
	if err != nil {
		return written, store.Outcome{}, err
	}
	applied, found, err := s.cas(ctx, write...)
	if applied {
		return written, success, nil
	}
	return written, store.Outcome{Nonce: store.Nonce(column[int64](found, nonceColumn)), Version: column[int64](found, "version")}, err
}

// ScanLinks visits every link, at a quorum in every region.
func (s *Store) ScanLinks(ctx context.Context, visit func(store.Link) error) error {
	return scan(ctx, s, gocql.EachQuorum, cql(s.links().selectAll), decodeLink, visit)
}

// write binds the table's columns, the key, and then the condition's values. A nil pointer leaves the row's.
func (t *linkTable) write(text string, l store.Link, at pointer, ttl int, fresh bool, condition ...any) []statement {
	if l.Deleted {
		choices.Erase(&l)
	}
	author.Pack(&l)
	args, fading := make([]any, 0, len(t.columns)+2+len(condition)), []any{ttl}
	for _, c := range t.columns {
		if c.name == entryColumn {
			args = append(args, at.value())
			continue
		}
		value := c.value(&l, fresh)
		if ttl > 0 && c.expires() {
			fading, value = append(fading, value), gocql.UnsetValue
		}
		args = append(args, value)
	}
	row := statement{text, append(append(args, l.Namespace, l.Code), condition...)}
	if ttl > 0 {
		return []statement{row, {t.fade, append(fading, l.Namespace, l.Code)}}
	}
	return []statement{row}
}

// ExpiredGrace is how long an expired link keeps its destinations.
func (s inner) ExpiredGrace() time.Duration { return s.plan.ExpiredGrace }

// ttl returns the seconds that the destination has to live, or 0 for no limit.
func (s *Store) ttl(l store.Link) int {
	if l.Deleted || l.ExpiresAt.IsZero() {
		return 0
	}
	l.ExpiresAt = l.ExpiresAt.Add(s.plan.ExpiredGrace)
	return ttlOf(l, time.Now())
}

// ttlOf is ttl without a grace.
func ttlOf(l store.Link, now time.Time) int {
	if l.ExpiresAt.IsZero() || l.LongURL == "" || l.ExpiresAt.Unix() > lastExpiry || now.Unix() > lastExpiry {
		return 0
	}
	return int((max(l.ExpiresAt.Sub(now), 0) + ttlSlack) / time.Second)
}
