package maintain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hopring/edge/internal/core/journal"
	"hopring/internal/retry"
	"hopring/internal/role"
	"hopring/store"
)

const (
	// answerTime is ample for a running node to sync, claim blocks and journal them.
	answerTime = 3 * time.Second
	// answerAppends is how many appends' worth of round trips that takes across regions.
	answerAppends = 4
)

// A refusal comes before a load has changed anything.
type refusal string

func (r refusal) Error() string        { return string(r) }
func (r refusal) Is(target error) bool { return target == store.ErrRejected }

const (
	errNoRole   refusal = "this kind of store cannot be loaded"
	errHasLinks refusal = "the store already has links, so add to it with hopring import"
	errInUse    refusal = "a node is running on the store: stop every node, or use hopring import"
)

// ErrHalfLoaded is why a node refuses its store.
var ErrHalfLoaded = errors.New("a hopring store load or restore is under way, or was interrupted: let it finish, or run it again")

// loadable is all that a load needs of a store.
type loadable interface {
	store.Store
	store.Features
	store.Clicks
	store.Documents
	store.Archive
	role.Loader
}

// RefuseHalfLoaded keeps a node from a store whose links are not all there, or not yet journalled.
func RefuseHalfLoaded(ctx context.Context, s store.Store) error {
	target, ok := role.Of[loadable](s)
	if !ok {
		return nil
	}
	var loading bool
	err := retry.Do(ctx, func() (err error) {
		loading, err = target.Loading(ctx)
		return err
	})
	if loading {
		return ErrHalfLoaded
	}
	return err
}

// Load runs fill on a store that has no links and no running node, or whose last load is unfinished.
// N is a node on that store which has not been started.
func Load(ctx context.Context, s store.Store, n Node, fill func(context.Context, store.Store) error) error {
	target, ok := role.Of[loadable](s)
	if !ok {
		return errNoRole
	}
	plain, _ := role.Of[plainWriter](s)
	if plain != nil {
		held, release, err := plain.HoldForLoad(ctx)
		if err != nil {
			return err
		}
		defer release()
		ctx = held
	}
	if err := lockOut(ctx, target); err != nil {
		return err
	}
	var err error
	generators := generators{}
	if plain != nil {
		err = fillPlainly(ctx, target, plain, generators, fill)
	} else if err = fill(ctx, newFilling(target)); err == nil {
		err = s.ScanBlocks(ctx, func(claim store.Claim) error { generators.add(claim); return nil })
	}
	if err == nil {
		err = index(ctx, n, generators)
	}
	if err != nil {
		return err
	}
	return target.SetLoading(ctx, false)
}

// lockOut keeps nodes from starting, and then makes sure that none is running.
func lockOut(ctx context.Context, s loadable) error {
	resumed, err := s.Loading(ctx)
	if err == nil && !resumed {
		if err = s.ScanLinks(ctx, func(store.Link) error { return errHasLinks }); err == nil {
			err = s.SetLoading(ctx, true)
		}
	}
	if _, exclusive := role.Of[role.Exclusive](s); err != nil || exclusive {
		return err
	}
	if err = expectSilence(ctx, s); err == nil {
		return nil
	}
	if !resumed {
		// No link has been written, so even an interruption must not leave nodes locked out.
		undoing, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTime)
		defer cancel()
		if s.SetLoading(undoing, false) == nil {
			return err
		}
	}
	// This is no refusal, after which a restore would go on and leave the mark in place.
	return fmt.Errorf("%s; nodes cannot start until a load or restore has ended", err.Error())
}

// expectSilence fails if a node follows the journal. Nodes leave no sign of life in the store, but
// those of every release answer a Rekey by journalling new blocks.
func expectSilence(ctx context.Context, log store.Journal) error {
	reader := journal.Reader{Log: log}
	end, err := reader.Follow(ctx, journal.Cursor{}, func(store.JournalRow) error { return nil })
	if err != nil {
		return err
	}
	appending, stop := context.WithCancel(ctx)
	defer stop()
	appender := journal.NewAppender(log, func() journal.Cursor { return end })
	go appender.Run(appending)
	began := time.Now()
	if err := appender.Append(ctx, journal.Encode(nil, journal.Entry{Type: journal.Rekey})); err != nil {
		return err
	}
	retry.Sleep(ctx, answerTime+answerAppends*time.Since(began))
	_, err = reader.Follow(ctx, end, func(row store.JournalRow) error {
		entries, err := journal.DecodeRow(row.Data)
		if slices.ContainsFunc(entries, func(e journal.Entry) bool { return e.Type != journal.Rekey }) {
			return errInUse
		}
		return err
	})
	return err
}

// generators holds the claims that are not for named codes, by block.
type generators map[uint64]store.Claim

func (g generators) add(claim store.Claim) {
	if !claim.Named {
		g[claim.Block] = claim
	}
}

// index is reindex for a store that nobody is changing. It takes the scan's word, and fills each row
// of the journal. It ends with a checkpoint.
func index(ctx context.Context, n Node, generators generators) error {
	if err := replay(ctx, n); err != nil {
		return err
	}
	n.Follow()
	var row []byte
	add := func(e journal.Entry) (err error) {
		full := len(row)
		if row = journal.Encode(row, e); len(row) > journal.MaxAppend {
			err, row = n.AppendEntries(ctx, row[:full]), slices.Clone(row[full:])
		}
		return err
	}
	var err error
	for block := range generators {
		if err == nil && !n.KnowsBlock(block) {
			err = add(journal.Entry{Type: journal.Block, Number: block})
		}
	}
	if err == nil {
		err = n.ScanLinks(ctx, func(link store.Link) error {
			block, shaped := n.BlockOf(link.Code)
			if _, generated := generators[block]; (shaped && generated || n.KnowsCode(link.Key)) && n.KnowsEdit(link) {
				return nil
			}
			return add(n.EntryFor(link))
		})
	}
	if err == nil && len(row) > 0 {
		err = n.AppendEntries(ctx, row)
	}
	if err == nil {
		err = n.SaveCheckpoint(ctx)
	}
	if err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	return nil
}
