package rollup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"hopring/internal/retry"

	"hopring/store"
)

// The index says which runs count. It changes only by compare-and-swap, so a run is added once, and
// a merge takes the place of its inputs in one step. Times are Unix seconds. A wrong clock can waste
// work, but never counts a click twice.
type index struct {
	Format int   `json:"format"`
	Runs   []run `json:"runs"`
	// Writers has a running node's latest flush, by which a retry sees that it has already landed.
	Writers map[string]writer `json:"writers"`
	// Merges has, for each run being made, the time at which its maker counts as dead.
	Merges map[string]int64 `json:"merges"`
	// Trash has, for each run that no longer counts, the time from which nobody is reading it.
	Trash map[string]int64 `json:"trash"`
}

type run struct {
	Name string `json:"name"`
	// Level is 0 for a flush, and a merge's is one more than its inputs'.
	Level int   `json:"level"`
	First hour  `json:"first"`
	Last  hour  `json:"last"`
	Bytes int64 `json:"bytes"`
	// Daily is set if the run has a companion with only each link's totals by day, to rank links.
	Daily bool `json:"daily,omitempty"`
	// Merge names the run that this one is being merged into.
	Merge string `json:"merge,omitempty"`

	// allRuns sets where a run is kept, and whether reading it waits for other regions.
	in  store.Clicks
	far bool
}

type writer struct {
	Flushes int64 `json:"flushes"`
	Seen    int64 `json:"seen"`
}

func flushName(writer string, flush int64) string { return fmt.Sprintf("%s-%d", writer, flush) }

func dailyName(run string) string { return run + "-daily" }

func (r *Rollups) load(ctx context.Context) (*index, int64, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	version, data, err := r.store.ClickIndex(ctx)
	if err != nil {
		return nil, 0, err
	}
	ix := &index{Format: formatVersion, Writers: map[string]writer{}, Merges: map[string]int64{}, Trash: map[string]int64{}}
	if version == 0 {
		return ix, 0, nil
	}
	err = json.Unmarshal(data, ix)
	if ix.Format > formatVersion {
		return nil, 0, store.ErrNewerFormat
	}
	if err != nil || ix.Writers == nil || ix.Merges == nil || ix.Trash == nil {
		return nil, 0, errors.Join(errDamaged, err)
	}
	return ix, version, nil
}

// update applies change to the index, as often as another node gets in first. Change returns false
// to leave it as it is. After an error the change may yet take effect.
func (r *Rollups) update(ctx context.Context, change func(*index) bool) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for range (retry.Backoff{First: 10 * time.Millisecond, Max: 320 * time.Millisecond, Jitter: 0.5}).Attempts(ctx) {
		ix, version, err := r.load(ctx)
		if err != nil || !change(ix) {
			return err
		}
		data, err := json.Marshal(ix)
		if err != nil {
			return err
		}
		if applied, err := r.store.SwapClickIndex(ctx, version, data); applied || err != nil {
			return err
		}
	}
	return ctx.Err()
}
