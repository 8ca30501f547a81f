// Package backup copies any store to and from a backup file. The file is a whole embedded store, so
// either kind of store restores from the other's backup.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"hopring/store"
	"hopring/store/embedded"
)

// A Reindex writes a journal that matches a store's links, as edge.Reindex does.
type Reindex func(ctx context.Context, s store.Store, progress func(scanned, added int64)) error

// A BulkLoad fills a store that has no links and no running node, as edge.Load does.
type BulkLoad func(ctx context.Context, s store.Store, fill func(context.Context, store.Store) error) error

// Save writes a store, which may be in use, to a new file. It holds every write that was
// acknowledged before the call, if the store reads at quorum. It reports each step of links.
func Save(ctx context.Context, from store.Store, file string, reindex Reindex, progress func(links int)) error {
	// Publishing checks this too, but only after the whole scan.
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s: %w, and is never overwritten: choose another name", file, fs.ErrExist)
	}
	dir, err := os.MkdirTemp(filepath.Dir(file), "."+filepath.Base(file)+".partial-")
	if err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	defer os.RemoveAll(dir)

	// A mistyped keyspace must not pass for a good backup.
	if unused, err := isUnused(ctx, from); err != nil {
		return err
	} else if unused {
		return errors.New("no node has ever used this store: check --keyspace")
	}
	scratch, err := embedded.OpenWithGrace(dir, embedded.EndlessGrace)
	if err != nil {
		return err
	}
	_, err = transfer(ctx, scratch, from, reindex, progress)
	if err := errors.Join(err, scratch.Close()); err != nil {
		return err
	}
	return embedded.Backup(ctx, dir, file)
}

// Load adds to a store what a backup holds and the store lacks. It replaces no link, so it may be
// repeated. The store is new, or the one that the backup came from. Click statistics go
// only into a store that has none.
func Load(ctx context.Context, to store.Store, file string, reindex Reindex, load BulkLoad, progress func(links int)) (withClicks bool, _ error) {
	// An open store changes its file, so a copy is opened.
	dir, err := os.MkdirTemp("", "hopring-restore-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(dir)
	if err := embedded.Restore(ctx, file, dir); err != nil {
		return false, err
	}
	scratch, err := embedded.OpenWithGrace(dir, embedded.EndlessGrace)
	if err != nil {
		return false, err
	}
	defer scratch.Close()
	if err := checkTopUp(ctx, to, scratch); err != nil {
		return false, err
	}
	// A backup of another installation must not leave nodes locked out.
	if err := copyIdentity(ctx, to, scratch); err != nil {
		return false, err
	}
	began := false
	err = load(ctx, to, func(ctx context.Context, to store.Store) (err error) {
		began = true
		if err := copyContents(ctx, to, scratch, progress); err != nil {
			return err
		}
		withClicks, err = copyClicks(ctx, to, scratch)
		return err
	})
	if !began && errors.Is(err, store.ErrRejected) {
		return transfer(ctx, to, scratch, reindex, progress)
	} else if began && err != nil {
		err = fmt.Errorf("the restore stopped, and nodes refuse the store until it is run again: %w", err)
	}
	return withClicks, err
}

// checkTopUp keeps a restore from bringing a feature into a store that is in use, as it cannot see
// whether the nodes there have it.
func checkTopUp(ctx context.Context, to, from store.Store) error {
	theirs, err := featuresOf(ctx, from)
	if err != nil || len(theirs) == 0 {
		return err
	}
	if unused, err := isUnused(ctx, to); err != nil || unused {
		return err
	}
	ours, err := featuresOf(ctx, to)
	if i := slices.IndexFunc(theirs, func(f store.Feature) bool { return !slices.Contains(ours, f) }); err == nil && i >= 0 {
		return fmt.Errorf("the store has not used %s, which the backup needs and its nodes may lack: restore into a new --keyspace", theirs[i].Name)
	}
	return err
}

func isUnused(ctx context.Context, s store.Store) (bool, error) {
	errFound := errors.New("found")
	err := s.ScanBlocks(ctx, func(store.Claim) error { return errFound })
	if err == nil {
		err = s.ScanLinks(ctx, func(store.Link) error { return errFound })
	}
	if errors.Is(err, errFound) {
		return false, nil
	}
	return err == nil, err
}

// transfer copies between stores of which either may be in use. A reindex writes the journal anew, to
// match the links.
func transfer(ctx context.Context, to, from store.Store, reindex Reindex, progress func(links int)) (withClicks bool, _ error) {
	// Nothing is written until it is known that this release can copy it all.
	if _, err := featuresOf(ctx, from); err != nil {
		return false, err
	}
	if err := copyIdentity(ctx, to, from); err != nil {
		return false, err
	}
	if err := copyContents(ctx, to, from, progress); err != nil {
		return false, err
	}
	// The source's nodes may have used more of both meanwhile.
	if err := errors.Join(copyFeatures(ctx, to, from), copyBlocks(ctx, to, from)); err != nil {
		return false, err
	}
	if err := reindex(ctx, to, nil); err != nil {
		return false, fmt.Errorf("reindex: %w", err)
	}
	return copyClicks(ctx, to, from)
}

// copyContents puts features before the links that use them. Claims go before the links too, so that
// no running node takes a block whose links are about to arrive.
func copyContents(ctx context.Context, to, from store.Store, progress func(links int)) error {
	if err := copyFeatures(ctx, to, from); err != nil {
		return err
	}
	if err := copyBlocks(ctx, to, from); err != nil {
		return err
	}
	if err := copyLinks(ctx, to, from, progress); err != nil {
		return err
	}
	// After the links, so that each of them finds its domain active.
	if err := copyDocuments(ctx, to, from); err != nil {
		return err
	}
	if err := copyArchive(ctx, to, from); err != nil {
		return err
	}
	return copyAPIKeys(ctx, to, from)
}
