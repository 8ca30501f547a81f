package core

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/core/filter"
	"hopring/edge/internal/core/journal"
	"hopring/store"
)

const (
	// filterStart is the capacity of the filter's first layer: 270 million generated links in
	// half a megabyte.
	filterStart = 1 << 18
	// A checkpoint is due when replay would cost as much as checkpointCost entries, some seconds.
	// Fetching a row costs about as much as rowCost of them.
	checkpointCost = 1 << 20
	rowCost        = 32
	// A large filter takes longer to save than to bring up to date, so it waits for an entry for
	// every so many of its bytes.
	bytesPerEntry = 64
	// checkpointTimeout allows for the largest. Each of its statements has a shorter one.
	checkpointTimeout = 5 * time.Minute

	// A checkpoint is: format 1 | last entry type known 1 | next 8 | nonce 8 | filter | xxhash 8.
	checkpointFormat = 1
	// markedFormat is the same, from a filter that has the marks of rule 21.
	markedFormat     = 2
	checkpointHeader = 18
)

// A checkpoint is the filter as of a cursor. It only saves time: a node that cannot use the stored
// one replays the whole journal.
type checkpoint struct {
	cursor journal.Cursor
	filter *filter.Filter
	marked bool
}

func emptyCheckpoint() checkpoint { return checkpoint{filter: filter.New(filterStart)} }

func (p checkpoint) encode() []byte {
	data := append(make([]byte, 0, p.filter.Bytes()+1024), checkpointFormat, byte(journal.LastType))
	if p.marked {
		data[0] = markedFormat
	}
	data = p.filter.Append(appendCursor(data, p.cursor))
	return binary.LittleEndian.AppendUint64(data, xxhash.Sum64(data))
}

func decodeCheckpoint(data []byte) (checkpoint, error) {
	end := len(data) - 8
	if end < checkpointHeader || xxhash.Sum64(data[:end]) != binary.LittleEndian.Uint64(data[end:]) {
		return checkpoint{}, errors.New("it is damaged")
	}
	// A release that skipped entries which this one knows may have left them out.
	if data[0] != checkpointFormat && data[0] != markedFormat || data[1] < byte(journal.LastSummarised) {
		return checkpoint{}, errors.New("another release wrote it")
	}
	f, err := filter.Decode(data[checkpointHeader:end])
	return checkpoint{readCursor(data[2:]), f, data[0] == markedFormat}, err
}

// loadCheckpoint is followed by a read of the identity, so that no Rekey falls between them.
// The sync that follows checks the cursor's row, like any other (rule 14).
// It reports whether the store answered.
func (c *Core) loadCheckpoint(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, checkpointTimeout)
	defer cancel()
	data, err := c.store.LoadCheckpoint(ctx)
	if err != nil {
		return errors.Is(err, store.ErrNotFound)
	}
	saved, err := decodeCheckpoint(data)
	if err == nil && c.regions != nil && !saved.marked {
		err = errors.New("it is from before the keyspace was turned over to regions")
	}
	if err != nil {
		c.log.Warn("ignoring the journal's checkpoint", "reason", err)
		return true
	}
	c.view.Lock()
	defer c.view.Unlock()
	c.view.begin(saved)
	return true
}

// encodeCheckpoint needs the view to stand still.
func (c *Core) encodeCheckpoint() []byte {
	return checkpoint{c.view.cursor, c.view.filter, c.regions != nil}.encode()
}

// offerCheckpoint runs between syncs, when nothing changes the view.
func (c *Core) offerCheckpoint() {
	if c.view.unsaved < max(checkpointCost, int(c.view.filter.Bytes()/bytesPerEntry)) || len(c.checkpoints) > 0 {
		return
	}
	c.view.unsaved = 0
	if c.owner(AppenderHash) == nil {
		c.checkpoints <- c.encodeCheckpoint()
	}
}

func (c *Core) saveCheckpoints() {
	for {
		select {
		case data := <-c.checkpoints:
			ctx, cancel := context.WithTimeout(c.life, checkpointTimeout)
			if err := c.store.SaveCheckpoint(ctx, data); err != nil && c.life.Err() == nil {
				c.log.Warn("could not save a checkpoint of the journal", "error", err)
			}
			cancel()
		case <-c.life.Done():
			return
		}
	}
}

const cursorSize = 16

func appendCursor(dst []byte, c journal.Cursor) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, uint64(c.Next)), uint64(c.Nonce))
}

func readCursor(data []byte) journal.Cursor {
	return journal.Cursor{
		Next:  int64(binary.LittleEndian.Uint64(data)),
		Nonce: store.Nonce(binary.LittleEndian.Uint64(data[8:])),
	}
}
