package safebrowsing

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"hopring/internal/retry"
	"hopring/store"
)

const (
	// askName is the document whose every new version asks for a sweep.
	askName = "sweep"
	// debtFile exists while the node has yet to ask.
	debtFile = "safe-browsing.unchecked"
)

// asking keeps a ring that defers all its creates from fighting over the document.
var asking = retry.Backoff{First: 250 * time.Millisecond, Max: 15 * time.Second, Jitter: 0.5}

// A debt is a sweep that the node owes, for links that it has let pass unchecked. A create must not need
// a quorum, so the debt is first kept on the node's own disk, and passed to the store in the background.
type debt struct {
	core Core
	dir  string
	log  *slog.Logger
	wake chan struct{}

	mu sync.Mutex
	// The node is in debt while paid is behind incurred.
	incurred, paid int64
}

func newDebt(cfg Config) *debt {
	d := &debt{core: cfg.Core, dir: cfg.Dir, log: cfg.Log, wake: make(chan struct{}, 1)}
	if has(d.dir, debtFile) {
		d.incur()
	}
	return d
}

// incur asks for a sweep that begins after this call.
func (d *debt) incur() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.incurred++; d.incurred == d.paid+1 && d.dir != "" {
		if err := writeFile(d.dir, debtFile, nil); err != nil {
			d.log.Warn("could not note in --data-dir that links await Safe Browsing", "error", err)
		}
	}
	retry.Wake(d.wake)
}

func (d *debt) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.wake:
		}
		for range asking.Attempts(ctx) {
			if !d.pay(ctx) {
				break
			}
		}
	}
}

// pay reports whether there was a debt, even if it remains.
func (d *debt) pay(ctx context.Context) bool {
	d.mu.Lock()
	incurred, paid := d.incurred, d.paid
	d.mu.Unlock()
	if incurred == paid || askForSweep(ctx, d.core) != nil {
		return incurred != paid
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.paid = incurred; d.paid == d.incurred && d.dir != "" {
		_ = os.Remove(filepath.Join(d.dir, debtFile)) // at worst the next start asks again
	}
	return true
}

func askForSweep(ctx context.Context, core Core) error {
	_, err := core.ChangeDocument(ctx, kind, askName, func(store.Document) ([]byte, error) { return []byte("{}"), nil })
	return err
}

// Recheck asks for a sweep, for links that have reached the store past the nodes. A store that has never
// been swept is left as it is, since its first node with a key sweeps it anyway.
func Recheck(ctx context.Context, core Core) error {
	doc, err := core.ReadDocument(ctx, kind, leaseName)
	if err == nil && doc.Version > 0 {
		err = askForSweep(ctx, core)
	}
	if err != nil {
		return fmt.Errorf("asking Safe Browsing to check the links: %w", err)
	}
	return nil
}

// Lapse is for a node without a key. If it has had one, it will owe a sweep when it has one again.
func Lapse(dir string, log *slog.Logger) {
	if has(dir, listsFile) {
		(&debt{dir: dir, log: log}).incur()
	}
}

func has(dir, file string) bool {
	_, err := os.Stat(filepath.Join(dir, file))
	return err == nil && dir != ""
}
