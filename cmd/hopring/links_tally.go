package main

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"hopring/internal/wire"
)

// A tally keeps the links that were counted in a temporary file, as they may be millions.
type tally struct {
	file    *os.File
	buffer  *bufio.Writer
	encoder *gob.Encoder
}

func newTally() (*tally, error) {
	file, err := os.CreateTemp("", "hopring-links-")
	if err != nil {
		return nil, fmt.Errorf("the count needs a temporary file, whose directory TMPDIR sets: %w", err)
	}
	_ = os.Remove(file.Name()) // so that a kill leaves nothing; Windows refuses until it is closed
	buffer := bufio.NewWriter(file)
	return &tally{file, buffer, gob.NewEncoder(buffer)}, nil
}

func (t *tally) close() { _, _ = t.file.Close(), os.Remove(t.file.Name()) }

func (t *tally) add(edit wire.Edit) error { return t.encoder.Encode(edit) }

// edits yields the model for each link.
func (t *tally) edits(model wire.Edit) iter.Seq2[wire.Edit, error] {
	return func(yield func(wire.Edit, error) bool) {
		flushed := t.buffer.Flush()
		_, err := t.file.Seek(0, io.SeekStart)
		for decoder := gob.NewDecoder(t.file); ; {
			edit := model
			if err = cmp.Or(flushed, err, decoder.Decode(&edit)); errors.Is(err, io.EOF) || !yield(edit, err) || err != nil {
				return
			}
		}
	}
}
