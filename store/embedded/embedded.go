// Package embedded keeps a store in one bbolt file, for a node that runs alone. A write is on disk
// before it is acknowledged. On a full disk writes fail and reads go on. Opening checks every page and
// every row's checksum, so it takes longer as the store grows, and refuses a damaged file untouched.
// The file never shrinks.
//
// Lists and the search index change in the link's own transaction. Each commit is signed, which shows when
// a release without the index has written.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"hopring/internal/role"
	"hopring/internal/search"
	"hopring/store"
)

const (
	fileName = "hopring.db"
	// Adding a bucket or a field does not change the format.
	format = 1
	// lockedFormat is that of a file with a final feature in use. The first release refuses it,
	// and later ones look at the features.
	lockedFormat = 2
	// lockWait lets a process that was just killed finish dying.
	lockWait = time.Second
	// minMap is address space, not memory. Growing the map stops every reader until the oldest
	// one, perhaps a backup, has finished.
	minMap = min(16<<30, math.MaxInt/4)
)

var (
	errInUse  = errors.New("another hopring process is using it: stop that one, or choose another --data-dir")
	errClosed = fmt.Errorf("%w: it is closed", store.ErrRejected)
)

// Store is an open data directory. One process at a time may hold it.
type Store struct {
	pocket
	dir    *os.File // holds the lock
	db     *bolt.DB
	grace  time.Duration
	writes chan *write
	broken atomic.Pointer[error]

	savingCheckpoint sync.Mutex
	// journalEnd is past every row that exists or was tried.
	journalEnd atomic.Int64

	closing context.Context
	stop    context.CancelFunc
	stopped chan struct{} // closed once no write will be answered any more
	tasks   sync.WaitGroup
	close   func() error
}

// inner has the methods that are not offered to other programs. The node finds them through role.Of.
type inner struct{ *Store }

// pocket is a name that keeps the embedded field unexported.
type pocket = role.Pocket

var _ interface {
	store.Store
	store.Clicks
	store.Features
	store.Documents
	store.Archive
	search.Index
	role.Exclusive
	role.Batcher
	role.LocalJournal
} = inner{}

// Exclusive implements role.Exclusive.
func (s inner) Exclusive() {}

// WritesInFlight implements role.Batcher. It lets a whole batch share each commit, which doubles
// an import's rate.
func (s inner) WritesInFlight() int { return 2 * groupLength }

// Open opens the store in dir, making both if need be. It reads the whole file first, and writes
// nothing to one that is damaged or needs a later release (store.ErrNewerFormat).
func Open(dir string) (*Store, error) { return OpenWithGrace(dir, 0) }

// EndlessGrace is for a task that does not know the node's grace, and so must drop no destination.
const EndlessGrace = 100 * 365 * 24 * time.Hour

// OpenWithGrace is Open for a store that keeps an expired link's destinations for a while.
func OpenWithGrace(dir string, grace time.Duration) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the --data-dir: %w", err)
	}
	lock, err := lockDir(dir, lockWait)
	if err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", dir, err)
	}
	path := filepath.Join(dir, fileName)
	db, err := openFile(path)
	if err != nil {
		lock.Close()
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	s := &Store{dir: lock, db: db, grace: grace, writes: make(chan *write, queueLength), stopped: make(chan struct{})}
	s.pocket = role.Hide(inner{s})
	s.closing, s.stop = context.WithCancel(context.Background())
	s.close = sync.OnceValue(func() error {
		s.stop()
		s.tasks.Wait()
		return errors.Join(s.critical(db.Close), lock.Close())
	})
	if err := s.findJournalEnd(); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), s.Close())
	}
	s.tasks.Go(s.commitLoop)
	s.tasks.Go(s.expireLoop)
	return s, nil
}

// Close finishes the commit under way, rejects the writes that wait, and frees the directory.
func (s *Store) Close() error { return s.close() }

// lockDir locks the directory and not the file, so that the lock also covers making the file.
func lockDir(dir string, wait time.Duration) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(wait); ; time.Sleep(20 * time.Millisecond) {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return f, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			if time.Now().Before(deadline) {
				continue
			}
			err = errInUse
		}
		f.Close()
		return nil, err
	}
}

func openFile(path string) (*bolt.DB, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = create(path); err == nil {
			info, err = os.Stat(path)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := verify(path); err != nil {
		return nil, err
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		Timeout:         lockWait,
		InitialMmapSize: int(max(minMap, min(2*info.Size(), math.MaxInt/2))),
		FreelistType:    bolt.FreelistMapType,
		NoStatistics:    true,
	})
	if err != nil {
		return nil, err
	}
	db.AllocSize = 1 << 20
	return db, nil
}

// create gives the file its name only when it is whole. So a crash leaves nothing half made, and
// an empty file is always damage.
func create(path string) error {
	temp := path + ".new"
	if err := os.Remove(temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer os.Remove(temp)
	db, err := bolt.Open(temp, 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		return metaBucket.put(tx, formatKey, encode(new(uint64(format))))
	})
	if err := errors.Join(err, db.Close(), bequeath(temp)); err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
