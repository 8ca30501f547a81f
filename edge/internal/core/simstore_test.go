package core

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"hopring/store"
)

// simData behaves as Cassandra does at quorum. A conditional write is first decided, which other
// conditional writes see, and then committed, which plain reads see.
type simData struct {
	sync.Mutex
	links      map[store.Key]*simRow
	journal    map[int64]*simEntry
	blocks     map[uint64]store.Claim
	documents  map[[2]string]*simDocument
	identity   store.Identity
	checkpoint []byte
	// overwritten lists codes whose row a plain insert landed on.
	overwritten []string
}

type simRow struct {
	versions []store.Link
	// visible is when the last version is committed. The earlier ones are.
	visible time.Time
}

type simDocument struct {
	// Plain reads see before until visible.
	before, decided store.Document
	visible         time.Time
}

func (d *simDocument) seen() store.Document {
	if time.Now().Before(d.visible) {
		return d.before
	}
	return d.decided
}

type simEntry struct {
	store.JournalRow
	visible time.Time
}

func newSimData() *simData {
	return &simData{
		links: map[store.Key]*simRow{}, journal: map[int64]*simEntry{}, blocks: map[uint64]store.Claim{},
		documents: map[[2]string]*simDocument{},
		identity:  store.Identity{ID: "sim", Secret: [32]byte{1}},
	}
}

// backup returns a function that restores the journal, and the links and blocks too if asked.
func (d *simData) backup() (restore func(links bool)) {
	d.Lock()
	defer d.Unlock()
	journal, blocks, rows := maps.Clone(d.journal), maps.Clone(d.blocks), map[store.Key]*simRow{}
	for key, row := range d.links {
		rows[key] = &simRow{versions: slices.Clone(row.versions)}
	}
	return func(links bool) {
		d.Lock()
		defer d.Unlock()
		if d.journal, d.blocks = journal, blocks; links {
			d.links = rows
		}
	}
}

// A fate is what happens to one call.
type fate struct {
	before, after time.Duration
	// dropped calls never arrive. Lost ones take effect, but their answer does not come back.
	dropped, lost bool
	// refused calls to the store fail at once, as when Cassandra knows that it has no quorum.
	refused bool
	// commit is how long a conditional write stays decided but unseen.
	commit time.Duration
	// preempted tells whether a rival has come between a conditional write's steps.
	preempted func() bool
	// skip hides the first row of a journal read that is not the cursor's, as a racing write can.
	skip bool
}

var errSimTimeout = errors.New("simulated timeout")

// driverTimeout is when a call that gets no answer gives up.
const driverTimeout = time.Second

// simStore is one node's connection to the data. Its other roles are not needed.
type simStore struct {
	store.Store
	*simData
	fate func(op, key string) fate
	// calls holds calls that outlive their callers.
	calls *sync.WaitGroup
}

// call runs apply under the call's fate. It may take effect after the caller has given up.
func call[T any](ctx context.Context, s simStore, op, key string, apply func(f fate, visible time.Time) (T, error)) (T, error) {
	var result T
	var err error
	f, done := s.fate(op, key), make(chan struct{})
	if f.refused {
		time.Sleep(time.Millisecond)
		return result, errSimTimeout
	}
	if !f.dropped && ctx.Err() == nil {
		s.calls.Go(func() {
			time.Sleep(f.before)
			s.Lock()
			if err = errSimTimeout; f.preempted == nil || !f.preempted() {
				result, err = apply(f, time.Now().Add(f.commit))
			}
			s.Unlock()
			if time.Sleep(f.after); !f.lost {
				close(done)
			}
		})
	}
	var timeout <-chan time.Time
	if f.dropped || f.lost {
		timeout = time.After(driverTimeout)
	}
	select {
	case <-done:
		return result, err
	case <-timeout:
	case <-ctx.Done():
	}
	return *new(T), errSimTimeout
}

func (s simStore) read(ctx context.Context, op string, key store.Key) (store.Link, error) {
	return call(ctx, s, op, key.Code, func(fate, time.Time) (store.Link, error) {
		var seen []store.Link
		if row := s.links[key]; row != nil {
			if seen = row.versions; time.Now().Before(row.visible) {
				seen = seen[:len(seen)-1]
			}
		}
		if len(seen) == 0 {
			return store.Link{}, store.ErrNotFound
		}
		return seen[len(seen)-1], nil
	})
}

func (s simStore) Get(ctx context.Context, key store.Key) (store.Link, error) {
	return s.read(ctx, "Get", key)
}

func (s simStore) GetQuorum(ctx context.Context, key store.Key) (store.Link, error) {
	return s.read(ctx, "GetQuorum", key)
}

func (d *simData) put(link store.Link) {
	if row := d.links[link.Key]; row != nil && row.versions[0].CreateNonce == link.CreateNonce {
		return // a late duplicate loses (rule 10)
	} else if row != nil {
		d.overwritten = append(d.overwritten, link.Code)
	}
	d.links[link.Key] = &simRow{versions: []store.Link{link}}
}

func (d *simData) insert(link store.Link, visible time.Time) store.Outcome {
	if row := d.links[link.Key]; row != nil {
		return store.Outcome{Nonce: row.versions[0].CreateNonce}
	}
	d.links[link.Key] = &simRow{[]store.Link{link}, visible}
	return store.Outcome{Applied: true, Nonce: link.CreateNonce}
}

func (d *simData) update(prev, next store.Link, visible time.Time) store.Outcome {
	row := d.links[prev.Key]
	if last := row.versions[len(row.versions)-1]; last.Version != prev.Version || last.EditNonce != prev.EditNonce {
		return store.Outcome{Nonce: last.EditNonce, Version: last.Version}
	}
	row.versions, row.visible = append(row.versions, next), visible
	return store.Outcome{Applied: true, Nonce: next.EditNonce, Version: next.Version}
}

func (s simStore) Put(ctx context.Context, link store.Link) error {
	_, err := call(ctx, s, "Put", link.Code, func(fate, time.Time) (any, error) {
		s.put(link)
		return nil, nil
	})
	return err
}

func (s simStore) Insert(ctx context.Context, link store.Link) (store.Outcome, error) {
	return call(ctx, s, "Insert", link.Code, func(_ fate, visible time.Time) (store.Outcome, error) {
		return s.insert(link, visible), nil
	})
}

func (s simStore) Update(ctx context.Context, prev, next store.Link) (store.Outcome, error) {
	return call(ctx, s, "Update", next.Code+next.Title, func(_ fate, visible time.Time) (store.Outcome, error) {
		return s.update(prev, next, visible), nil
	})
}

func (s simStore) ScanLinks(_ context.Context, visit func(store.Link) error) error {
	var links []store.Link
	s.Lock()
	for _, row := range s.links {
		links = append(links, row.versions[len(row.versions)-1])
	}
	s.Unlock()
	for _, link := range links {
		if err := visit(link); err != nil {
			return err
		}
	}
	return nil
}

func (s simStore) Append(ctx context.Context, row store.JournalRow) (store.Outcome, error) {
	return call(ctx, s, "Append", "", func(_ fate, visible time.Time) (store.Outcome, error) {
		if holder := s.journal[row.Seq]; holder != nil {
			return store.Outcome{Nonce: holder.Nonce}, nil
		}
		// Paxos finishes the last write to a partition before the next, but not another partition's.
		if before := s.journal[row.Seq-1]; before != nil && row.Seq%store.JournalPageRows != 0 {
			before.visible = time.Time{}
		}
		s.journal[row.Seq] = &simEntry{row, visible}
		return store.Outcome{Applied: true, Nonce: row.Nonce}, nil
	})
}

func (s simStore) ReadJournal(ctx context.Context, from int64, limit int) ([]store.JournalRow, error) {
	return call(ctx, s, "ReadJournal", "", func(f fate, _ time.Time) (rows []store.JournalRow, _ error) {
		visible := func(seq int64) bool { return s.journal[seq] != nil && !time.Now().Before(s.journal[seq].visible) }
		// A few missing rows in a row end the search, which spares the rest of the page.
		for seq, missing := from, 0; seq/store.JournalPageRows == from/store.JournalPageRows && len(rows) < limit && missing < 8; seq++ {
			// A skip always shows as a gap. No quorum read ends before a row that was acknowledged.
			if !visible(seq) || f.skip && seq == from+1 && visible(seq+1) && (seq+1)%store.JournalPageRows != 0 {
				missing++
			} else {
				rows = append(rows, s.journal[seq].JournalRow)
			}
		}
		return rows, nil
	})
}

func (s simStore) SaveCheckpoint(ctx context.Context, data []byte) error {
	_, err := call(ctx, s, "SaveCheckpoint", "", func(fate, time.Time) (any, error) {
		s.checkpoint = data
		return nil, nil
	})
	return err
}

func (s simStore) LoadCheckpoint(ctx context.Context) ([]byte, error) {
	return call(ctx, s, "LoadCheckpoint", "", func(fate, time.Time) ([]byte, error) {
		if s.checkpoint == nil {
			return nil, store.ErrNotFound
		}
		return s.checkpoint, nil
	})
}

func (s simStore) ClaimBlock(ctx context.Context, claim store.Claim) (store.Claim, error) {
	return call(ctx, s, "ClaimBlock", string(blockItem(claim.Block)), func(fate, time.Time) (store.Claim, error) {
		if _, held := s.blocks[claim.Block]; !held {
			s.blocks[claim.Block] = claim
		}
		return s.blocks[claim.Block], nil
	})
}

func (s simStore) Identity(ctx context.Context, _ store.Identity) (store.Identity, error) {
	return call(ctx, s, "Identity", "", func(fate, time.Time) (store.Identity, error) { return s.identity, nil })
}

func (s simStore) ReplaceSecret(ctx context.Context, prev, next [32]byte) ([32]byte, error) {
	return call(ctx, s, "ReplaceSecret", "", func(fate, time.Time) ([32]byte, error) {
		if s.identity.Secret == prev {
			s.identity.Secret = next
		}
		return s.identity.Secret, nil
	})
}

func (s simStore) RevokeAPIKey(context.Context, string) error { return nil }

func (s simStore) GetDocument(ctx context.Context, kind, name string) (store.Document, error) {
	return call(ctx, s, "GetDocument", name, func(fate, time.Time) (store.Document, error) {
		if row := s.documents[[2]string{kind, name}]; row != nil && row.seen().Version > 0 {
			return row.seen(), nil
		}
		return store.Document{}, store.ErrNotFound
	})
}

func (d *simData) swapDocument(prev, next store.Document, visible time.Time) store.Outcome {
	key := [2]string{next.Kind, next.Name}
	held := cmp.Or(d.documents[key], new(simDocument)).decided
	if held.Version != prev.Version || held.Nonce != prev.Nonce {
		return store.Outcome{Nonce: held.Nonce, Version: held.Version}
	}
	d.documents[key] = &simDocument{held, next, visible}
	return store.Outcome{Applied: true, Nonce: next.Nonce, Version: next.Version}
}

func (s simStore) SwapDocument(ctx context.Context, prev, next store.Document) (store.Outcome, error) {
	return call(ctx, s, "SwapDocument", next.Name, func(_ fate, visible time.Time) (store.Outcome, error) {
		return s.swapDocument(prev, next, visible), nil
	})
}

func (s simStore) DeleteDocument(ctx context.Context, kind, name string) error {
	_, err := call(ctx, s, "DeleteDocument", name, func(fate, time.Time) (any, error) {
		delete(s.documents, [2]string{kind, name})
		return nil, nil
	})
	return err
}

func (s simStore) ScanDocuments(ctx context.Context, kind string, visit func(store.Document) error) error {
	docs, err := call(ctx, s, "ScanDocuments", kind, func(fate, time.Time) (docs []store.Document, _ error) {
		for key, row := range s.documents {
			if (kind == "" || key[0] == kind) && row.seen().Version > 0 {
				docs = append(docs, row.seen())
			}
		}
		return docs, nil
	})
	for i := 0; i < len(docs) && err == nil; i++ {
		err = visit(docs[i])
	}
	return err
}
