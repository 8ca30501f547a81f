// Package saved keeps a node's cache on disk between runs.
//
// The file has the hottest links first, the near cache too, as an owner may have lost a link that others
// went on serving. Without the store nothing can be checked, and a periodic file could bring back a link
// that was disabled after the save. So only a file from a clean exit is served then. Its name says which
// kind it is, and the node renames it before serving, so that a crash cannot leave one that passes for
// clean.
package saved

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/core/journal"
	"hopring/store"
)

// A file is: magic | sections, each with a 4-byte length | xxhash 8. The first section is the Header
// as JSON. Each other is one shard's entries, hottest first:
//
//	unvisited 1 | key length 2 | value length 2 | key | value
const (
	magic       = "hopring cache 1\n"
	entryHeader = 5
	sumSize     = 8
	maxHeader   = 64 << 10
	maxSections = 1 << 12
)

var errDamaged = errors.New("it is damaged")

// A Header says whose links a file holds, and how fresh they are.
type Header struct {
	Identity store.Identity `json:"identity"`
	// Address tells stores apart without asking them. It may be empty.
	Address string `json:"address"`
	// Cursor is from before the first link was read (rule 6).
	Cursor journal.Cursor `json:"cursor"`
	// At is when the file was begun, and Lag the node's then.
	At  time.Time     `json:"at"`
	Lag time.Duration `json:"lag"`
}

// A Writer writes a file. Its Close reports any failure.
type Writer struct {
	out     *bufio.Writer
	sum     *xxhash.Digest
	section []byte
}

// NewWriter begins a file.
func NewWriter(to io.Writer, h Header) (*Writer, error) {
	header, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	w := &Writer{sum: xxhash.New(), section: header}
	w.out = bufio.NewWriter(io.MultiWriter(to, w.sum))
	_, _ = w.out.WriteString(magic) // the buffer keeps an error
	return w, w.EndSection()
}

// Add puts an entry in the present section. It does not wait for the disk, so it may run under a lock.
func (w *Writer) Add(key, value []byte, unvisited bool) {
	flag := byte(0)
	if unvisited {
		flag = 1
	}
	w.section = binary.LittleEndian.AppendUint16(append(w.section, flag), uint16(len(key)))
	w.section = binary.LittleEndian.AppendUint16(w.section, uint16(len(value)))
	w.section = append(append(w.section, key...), value...)
}

// EndSection writes what was added since the last one.
func (w *Writer) EndSection() error {
	_, _ = w.out.Write(binary.LittleEndian.AppendUint32(nil, uint32(len(w.section))))
	_, err := w.out.Write(w.section)
	w.section = w.section[:0]
	return err
}

// Close ends the file.
func (w *Writer) Close() error {
	_ = w.out.Flush()
	_, _ = w.out.Write(binary.LittleEndian.AppendUint64(nil, w.sum.Sum64()))
	return w.out.Flush()
}

// A Reader reads a file whose checksum is right.
type Reader struct {
	Header
	sections []*bufio.Reader
}

// NewReader checks the whole file.
func NewReader(file *io.SectionReader) (*Reader, error) {
	end, err := verify(file)
	if err != nil {
		return nil, err
	}
	r, length := new(Reader), make([]byte, 4)
	for at := int64(len(magic)); at < end; {
		_, err := file.ReadAt(length, at)
		size := int64(binary.LittleEndian.Uint32(length))
		if at += 4 + size; err != nil || at > end || len(r.sections) == maxSections {
			return nil, errDamaged
		}
		r.sections = append(r.sections, bufio.NewReader(io.NewSectionReader(file, at-size, size)))
	}
	if len(r.sections) == 0 || json.NewDecoder(io.LimitReader(r.sections[0], maxHeader)).Decode(&r.Header) != nil {
		return nil, errDamaged
	}
	r.sections = r.sections[1:]
	return r, nil
}

// verify returns where the checksum begins.
func verify(file *io.SectionReader) (end int64, err error) {
	end, sum := file.Size()-sumSize, xxhash.New()
	if end < int64(len(magic)) {
		return 0, errDamaged
	}
	start, stored := make([]byte, len(magic)), make([]byte, sumSize)
	_, errSum := io.Copy(sum, io.NewSectionReader(file, 0, end))
	_, errStart := file.ReadAt(start, 0)
	_, errEnd := file.ReadAt(stored, end)
	switch err := errors.Join(errSum, errStart, errEnd); {
	case err != nil:
		return 0, err
	case sum.Sum64() != binary.LittleEndian.Uint64(stored):
		return 0, errDamaged
	case !bytes.Equal(start, []byte(magic)):
		return 0, errors.New("another release wrote it")
	}
	return end, nil
}

// Each visits an entry of each section in turn, so the hottest of all come first, whatever shards the
// cache has now.
func (r *Reader) Each(visit func(key, value []byte, unvisited bool)) (err error) {
	var entry []byte
	head := make([]byte, entryHeader)
	for len(r.sections) > 0 && err == nil {
		r.sections = slices.DeleteFunc(r.sections, func(section *bufio.Reader) (ended bool) {
			if _, empty := section.Peek(1); err != nil || errors.Is(empty, io.EOF) {
				return true
			}
			if _, err = io.ReadFull(section, head); err != nil {
				return true
			}
			keyLen := int(binary.LittleEndian.Uint16(head[1:]))
			size := keyLen + int(binary.LittleEndian.Uint16(head[3:]))
			entry = slices.Grow(entry[:0], size)[:size]
			if _, err = io.ReadFull(section, entry); err == nil {
				visit(entry[:keyLen], entry[keyLen:], head[0] == 1)
			}
			return false
		})
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}
