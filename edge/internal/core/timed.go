package core

import (
	"context"
	"errors"
	"time"

	"hopring/store"
)

// A timedStore reports the calls that requests and syncs wait for. It has none of the optional roles.
type timedStore struct {
	store.Store
	observe func(operation string, took time.Duration, failed bool)
}

// Operations names all that Config.Observe hears of.
var Operations = []string{"read", "quorum_read", "put", "insert", "update", "journal_read", "journal_append", "claim", "key_read"}

func timed[T any](s timedStore, operation string, call func() (T, error)) (T, error) {
	began := time.Now()
	result, err := call()
	s.observe(operation, time.Since(began), err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, context.Canceled))
	return result, err
}

func (s timedStore) Get(ctx context.Context, key store.Key) (store.Link, error) {
	return timed(s, "read", func() (store.Link, error) { return s.Store.Get(ctx, key) })
}

func (s timedStore) GetQuorum(ctx context.Context, key store.Key) (store.Link, error) {
	return timed(s, "quorum_read", func() (store.Link, error) { return s.Store.GetQuorum(ctx, key) })
}

func (s timedStore) Put(ctx context.Context, link store.Link) error {
	_, err := timed(s, "put", func() (any, error) { return nil, s.Store.Put(ctx, link) })
	return err
}

func (s timedStore) Insert(ctx context.Context, link store.Link) (store.Outcome, error) {
	return timed(s, "insert", func() (store.Outcome, error) { return s.Store.Insert(ctx, link) })
}

func (s timedStore) Update(ctx context.Context, prev, next store.Link) (store.Outcome, error) {
	return timed(s, "update", func() (store.Outcome, error) { return s.Store.Update(ctx, prev, next) })
}

func (s timedStore) ReadJournal(ctx context.Context, seq int64, limit int) ([]store.JournalRow, error) {
	return timed(s, "journal_read", func() ([]store.JournalRow, error) { return s.Store.ReadJournal(ctx, seq, limit) })
}

func (s timedStore) Append(ctx context.Context, row store.JournalRow) (store.Outcome, error) {
	return timed(s, "journal_append", func() (store.Outcome, error) { return s.Store.Append(ctx, row) })
}

func (s timedStore) ClaimBlock(ctx context.Context, claim store.Claim) (store.Claim, error) {
	return timed(s, "claim", func() (store.Claim, error) { return s.Store.ClaimBlock(ctx, claim) })
}

func (s timedStore) GetAPIKey(ctx context.Context, id string) (store.APIKey, error) {
	return timed(s, "key_read", func() (store.APIKey, error) { return s.Store.GetAPIKey(ctx, id) })
}
