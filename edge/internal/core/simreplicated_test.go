package core

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hopring/internal/linkkey"
	"hopring/internal/region"
	"hopring/internal/retry"
	"hopring/store"
)

// A replicatedStore is a node's connection to a keyspace of three regions, at the levels of
// store/cassandra. Links, documents and API keys have separate replicas. The other rows are only ever
// used at a quorum, as simStore has them.
type replicatedStore struct {
	simStore
	wan    *simWAN
	region int
}

func (s replicatedStore) Regional() bool { return !s.wan.oneMode }

func linkRow(key store.Key) string { return "link " + linkkey.Flatten(key) }

func documentRow(kind, name string) string { return "document " + kind + " " + name }

// at returns the store for a plain statement.
func (s replicatedStore) at(reach region.Reach) simStore {
	paced := s.simStore
	paced.fate = func(op, key string) fate { return s.wan.reach(s.fate(op, key), s.region, reach) }
	return paced
}

// serial returns the store for a conditional write.
func (s replicatedStore) serial(partition string) simStore {
	paced := s.simStore
	paced.fate = func(op, key string) fate { return s.wan.paxos(s.at(region.Majority).fate(op, key), partition) }
	return paced
}

// quorum gives the level of a quorum read, and what that adds to the name of its operation.
func (s replicatedStore) quorum(ctx context.Context) (_ region.Reach, suffix string) {
	switch reach := region.ReachOf(ctx); {
	case s.wan.oneMode:
	case reach == region.Local:
		return reach, "Locally"
	case reach == region.Everywhere:
		return reach, "Everywhere"
	}
	return region.Majority, ""
}

func readRow[Row any](ctx context.Context, s replicatedStore, reach region.Reach, op, row string) (Row, error) {
	type found struct {
		row    Row
		repair time.Duration
	}
	got, err := call(ctx, s.at(reach), op, row, func(fate, time.Time) (found, error) {
		value, repair, err := s.wan.rows.read(s.region, reach, row)
		held, _ := value.(Row)
		return found{held, repair}, err
	})
	if got.repair > 0 && !retry.Sleep(ctx, got.repair) {
		return *new(Row), errSimTimeout
	}
	return got.row, err
}

func readAtQuorum[Row any](ctx context.Context, s replicatedStore, op, row string) (Row, error) {
	reach, suffix := s.quorum(ctx)
	return readRow[Row](ctx, s, reach, op+suffix, row)
}

// scanRows reads each row whose name has a prefix.
func scanRows[Row any](ctx context.Context, s replicatedStore, op, prefix string, visit func(Row) error) error {
	reach, suffix := s.quorum(ctx)
	rows, err := call(ctx, s.at(reach), op+suffix, prefix, func(fate, time.Time) (rows []Row, _ error) {
		for _, row := range slices.Sorted(maps.Keys(s.wan.rows.versions)) {
			if !strings.HasPrefix(row, prefix) {
				continue
			}
			if value, _, err := s.wan.rows.read(s.region, reach, row); err == nil {
				rows = append(rows, value.(Row))
			} else if !errors.Is(err, store.ErrNotFound) {
				return nil, err
			}
		}
		return rows, nil
	})
	for i := 0; i < len(rows) && err == nil; i++ {
		err = visit(rows[i])
	}
	return err
}

// commit replicates a conditional write, if it was applied.
func (s replicatedStore) commit(outcome store.Outcome, row string, value any, visible time.Time) (store.Outcome, error) {
	if outcome.Applied && !s.wan.rows.write(s.region, region.Majority, row, simVersion{value: value}, visible) {
		return store.Outcome{}, errSimTimeout
	}
	return outcome, nil
}

func (s replicatedStore) writePlainly(ctx context.Context, reach region.Reach, op, row string, value func() any) error {
	_, err := call(ctx, s.at(reach), op, row, func(fate, time.Time) (any, error) {
		if !s.wan.rows.write(s.region, reach, row, simVersion{value: value(), plain: true}, time.Now()) {
			return nil, errSimTimeout
		}
		return nil, nil
	})
	return err
}

func (s replicatedStore) Get(ctx context.Context, key store.Key) (store.Link, error) {
	return readRow[store.Link](ctx, s, region.Local, "Get", linkRow(key))
}

func (s replicatedStore) GetQuorum(ctx context.Context, key store.Key) (store.Link, error) {
	return readAtQuorum[store.Link](ctx, s, "GetQuorum", linkRow(key))
}

func (s replicatedStore) Put(ctx context.Context, link store.Link) error {
	return s.writePlainly(ctx, region.Local, "Put", linkRow(link.Key), func() any {
		s.put(link)
		return link
	})
}

func (s replicatedStore) Insert(ctx context.Context, link store.Link) (store.Outcome, error) {
	row := linkRow(link.Key)
	// Cassandra's store looks first, and spares itself Paxos for a code that is taken.
	if held, err := readRow[store.Link](ctx, s, region.Majority, "GetBeforeInsert", row); err == nil && held.CreateNonce != link.CreateNonce {
		return store.Outcome{Nonce: held.CreateNonce, Version: held.Version}, nil
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return store.Outcome{}, err
	}
	return call(ctx, s.serial(row), "Insert", row, func(_ fate, visible time.Time) (store.Outcome, error) {
		if s.wan.rows.hidden(s.region, row) {
			s.overwritten = append(s.overwritten, link.Code)
			delete(s.links, link.Key)
		}
		return s.commit(s.insert(link, visible), row, link, visible)
	})
}

func (s replicatedStore) Update(ctx context.Context, prev, next store.Link) (store.Outcome, error) {
	row := linkRow(prev.Key)
	return call(ctx, s.serial(row), "Update", row+next.Title, func(_ fate, visible time.Time) (store.Outcome, error) {
		if s.wan.rows.hidden(s.region, row) {
			return store.Outcome{}, nil
		}
		return s.commit(s.update(prev, next, visible), row, next, visible)
	})
}

func (s replicatedStore) ScanLinks(ctx context.Context, visit func(store.Link) error) error {
	return scanRows(region.Within(ctx, region.Everywhere), s, "ScanLinks", "link ", visit)
}

func (s replicatedStore) Append(ctx context.Context, row store.JournalRow) (store.Outcome, error) {
	return s.serial(fmt.Sprint("page ", row.Seq/store.JournalPageRows)).Append(ctx, row)
}

func (s replicatedStore) ReadJournal(ctx context.Context, from int64, limit int) ([]store.JournalRow, error) {
	return s.at(region.Majority).ReadJournal(ctx, from, limit)
}

func (s replicatedStore) SaveCheckpoint(ctx context.Context, data []byte) error {
	return s.at(region.Majority).SaveCheckpoint(ctx, data)
}

func (s replicatedStore) LoadCheckpoint(ctx context.Context) ([]byte, error) {
	return s.at(region.Majority).LoadCheckpoint(ctx)
}

func (s replicatedStore) ClaimBlock(ctx context.Context, claim store.Claim) (store.Claim, error) {
	return s.serial(fmt.Sprint("block ", claim.Block)).ClaimBlock(ctx, claim)
}

func (s replicatedStore) HasGenerator(ctx context.Context, block uint64) (bool, error) {
	return call(ctx, s.at(region.Majority), "HasGenerator", string(blockItem(block)), func(fate, time.Time) (bool, error) {
		claim, held := s.blocks[block]
		return held && !claim.Named, nil
	})
}

func (s replicatedStore) Identity(ctx context.Context, proposal store.Identity) (store.Identity, error) {
	if region.ReachOf(ctx) == region.Local {
		return s.at(region.Local).Identity(ctx, proposal)
	}
	return s.serial("identity").Identity(ctx, proposal)
}

func (s replicatedStore) GetDocument(ctx context.Context, kind, name string) (store.Document, error) {
	return readAtQuorum[store.Document](ctx, s, "GetDocument", documentRow(kind, name))
}

func (s replicatedStore) SwapDocument(ctx context.Context, prev, next store.Document) (store.Outcome, error) {
	row := documentRow(next.Kind, next.Name)
	return call(ctx, s.serial(row), "SwapDocument", row, func(_ fate, visible time.Time) (store.Outcome, error) {
		return s.commit(s.swapDocument(prev, next, visible), row, next, visible)
	})
}

func (s replicatedStore) ScanDocuments(ctx context.Context, kind string, visit func(store.Document) error) error {
	return scanRows(ctx, s, "ScanDocuments", "document "+kind, visit)
}

func (s replicatedStore) PutAPIKey(ctx context.Context, key store.APIKey) error {
	return s.writePlainly(ctx, region.Majority, "PutAPIKey", "key "+key.ID, func() any { return key })
}

func (s replicatedStore) GetAPIKey(ctx context.Context, id string) (store.APIKey, error) {
	return readAtQuorum[store.APIKey](ctx, s, "GetAPIKey", "key "+id)
}

func (s replicatedStore) RevokeAPIKey(ctx context.Context, id string) error {
	key, err := s.GetAPIKey(ctx, id)
	if key.Revoked = true; err != nil {
		return err
	}
	return s.PutAPIKey(ctx, key)
}

func (s replicatedStore) ScanAPIKeys(ctx context.Context, visit func(store.APIKey) error) error {
	return scanRows(ctx, s, "ScanAPIKeys", "key ", visit)
}
