package rollup

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"hopring/internal/clicks"
)

const (
	// Flushes repeat the same links, so merging many at once shrinks them most. Above that a small
	// fan-in keeps down the runs that a query reads.
	flushFanIn = 8
	fanIn      = 4
	maxInputs  = 16
	// A run this long or large is merged no further.
	finalHours = 16 * 24
	finalBytes = 64 << 20
	// Runs from this level up get their daily totals.
	dailyLevel = 2
	// A run is rewritten for its expired hours alone once they go back this far.
	expirySlack = 7 * 24

	trashGrace    = 30 * time.Second
	writerMemory  = 48 * time.Hour
	deleteTimeout = time.Minute
)

// Maintain merges runs and removes old ones in the background, until stop. Every node does.
func (r *Rollups) Maintain() (stop func()) { return inBackground(r.maintainUntil) }

func inBackground(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var loop sync.WaitGroup
	loop.Go(func() { work(ctx) })
	return func() {
		cancel()
		loop.Wait()
	}
}

func (r *Rollups) maintainUntil(ctx context.Context) {
	idle := time.NewTicker(10 * time.Minute)
	defer idle.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-r.flushed:
		case <-idle.C:
			err = r.maintainOrphans(ctx)
		}
		if err = errors.Join(err, r.maintain(ctx)); err != nil && ctx.Err() == nil {
			r.log.Warn("cannot merge click statistics, and will try again later", "error", err)
		}
	}
}

// maintain works until nothing is due.
func (r *Rollups) maintain(ctx context.Context) error {
	for {
		var inputs []run
		output := newName()
		deleted, err := r.emptyTrash(ctx)
		if err != nil {
			return err
		}
		err = r.update(ctx, func(ix *index) bool {
			for _, name := range deleted {
				delete(ix.Trash, name)
			}
			expired := r.expire(ix)
			inputs = r.claim(ix, output)
			return expired || len(deleted) > 0 || len(inputs) > 0
		})
		if err != nil || len(inputs) == 0 {
			return err
		}
		level := inputs[0].Level + 1
		if err := r.merge(ctx, inputs, run{Name: output, Level: level, Daily: level >= dailyLevel}, nil); err != nil {
			return err
		}
	}
}

// emptyTrash deletes runs before the index forgets them, so a crash leaves none behind.
func (r *Rollups) emptyTrash(ctx context.Context) (deleted []string, err error) {
	ix, _, err := r.load(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, deleteTimeout)
	defer cancel()
	for name, due := range ix.Trash {
		if due > r.now().Unix() || len(deleted) == 256 {
			continue
		}
		if err := r.store.DeleteClickRun(ctx, name); err != nil {
			return nil, err
		}
		deleted = append(deleted, name)
	}
	return deleted, nil
}

func (r *Rollups) discard(ix *index, old run) {
	due := r.now().Add(trashGrace).Unix()
	ix.Trash[old.Name] = due
	if old.Daily {
		ix.Trash[dailyName(old.Name)] = due
	}
}

// expire removes dead writers, dead merges and runs past retention, and reports whether it found any.
func (r *Rollups) expire(ix *index) bool {
	now, trash := r.now(), len(ix.Trash)
	for name, w := range ix.Writers {
		if w.Seen < now.Add(-writerMemory).Unix() {
			delete(ix.Writers, name)
			r.discard(ix, run{Name: flushName(name, w.Flushes+1)})
		}
	}
	for name, deadline := range ix.Merges {
		if deadline < now.Unix() {
			delete(ix.Merges, name)
			r.discard(ix, run{Name: name, Daily: true})
		}
	}
	ix.Runs = slices.DeleteFunc(ix.Runs, func(old run) bool {
		expired := old.Last < r.oldest() && !ix.merging(old)
		if expired {
			r.discard(ix, old)
		}
		return expired
	})
	return len(ix.Trash) > trash
}

func (ix *index) merging(r run) bool {
	_, alive := ix.Merges[r.Merge]
	return alive
}

// claim marks the runs that are next to be merged, if any are due, as inputs of output.
func (r *Rollups) claim(ix *index, output string) (inputs []run) {
	levels := map[int][]int{}
	var chosen []int
	for i, candidate := range ix.Runs {
		switch {
		case ix.merging(candidate):
		case candidate.First+expirySlack < r.oldest():
			chosen = []int{i}
		case candidate.Last-candidate.First < finalHours && candidate.Bytes < finalBytes:
			levels[candidate.Level] = append(levels[candidate.Level], i)
		}
	}
	for _, level := range slices.Sorted(maps.Keys(levels)) {
		if peers := levels[level]; len(peers) >= flushFanIn || level > 0 && len(peers) >= fanIn {
			chosen = peers[:min(len(peers), maxInputs)]
			break
		}
	}
	return r.reserve(ix, output, chosen)
}

func (r *Rollups) reserve(ix *index, output string, chosen []int) (inputs []run) {
	for _, i := range chosen {
		ix.Runs[i].Merge = output
		inputs = append(inputs, ix.Runs[i])
	}
	if len(inputs) > 0 {
		ix.Merges[output] = r.now().Add(mergeTime(inputs) + time.Minute).Unix()
	}
	return inputs
}

// mergeTime allows for a store that moves 100 KB a second.
func mergeTime(inputs []run) time.Duration {
	limit := time.Minute
	for _, input := range inputs {
		limit += time.Duration(input.Bytes) * 10 * time.Microsecond
	}
	return limit
}

// merge writes the inputs as one run, less some links, and puts that in their place. If it fails, the
// claim runs out and the inputs are merged again.
func (r *Rollups) merge(ctx context.Context, inputs []run, output run, without linkSet) error {
	name := output.Name
	ctx, cancel := context.WithTimeout(ctx, mergeTime(inputs))
	defer cancel()
	output, err := r.rewrite(ctx, inputs, output, without)
	if err != nil {
		return err
	}
	return clicks.Retry(ctx, r.log, "record a merge of click statistics", callTimeout, func(ctx context.Context) error {
		return r.update(ctx, func(ix *index) bool {
			if _, claimed := ix.Merges[name]; !claimed {
				return false // an earlier try landed, or the claim ran out
			}
			delete(ix.Merges, name)
			ix.Runs = slices.DeleteFunc(ix.Runs, func(old run) bool { return old.Merge == name })
			for _, input := range inputs {
				r.discard(ix, input)
			}
			if output.Last == 0 {
				r.discard(ix, output)
			} else {
				ix.Runs = append(ix.Runs, output)
			}
			return true
		})
	})
}

func (r *Rollups) rewrite(ctx context.Context, inputs []run, output run, without linkSet) (run, error) {
	var cursors []*cursor
	for _, input := range inputs {
		cursors = append(cursors, newCursor(r.store, input.Name, []byte{0}))
	}
	hourly := summer{runWriter: newRunWriter(clicks.Yield), store: r.store, run: output.Name}
	daily := summer{runWriter: newRunWriter(clicks.Yield), store: r.store, run: dailyName(output.Name)}
	oldest := r.oldest()
	var dayKey, totals []byte
	err := interleave(ctx, cursors, func(key, value []byte) error {
		code, h := splitKey(key)
		if _, erased := without.from(key); erased || h < oldest {
			return nil
		}
		if output.Daily {
			d := decoder{rest: value}
			dayKey, totals = appendKey(dayKey[:0], code, h-h%24), appendTotals(totals[:0], d.number(), d.number())
			if err := daily.put(ctx, dayKey, totals); err != nil {
				return err
			}
		}
		return hourly.put(ctx, key, value)
	})
	if err == nil && output.Daily {
		err = daily.close(ctx)
	}
	if err == nil {
		err = hourly.close(ctx)
	}
	// A run that has nothing left ends in hour 0.
	output.First, output.Last, output.Bytes = min(hourly.first, hourly.last), hourly.last, hourly.bytes
	return output, err
}
