package importer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"

	"golang.org/x/text/unicode/norm"
)

// seen remembers the codes that the node has accepted from this file, so that a dry run finds the
// same repeats as a real one. It is a hash table in a temporary file, which keeps memory constant.
type seen struct {
	file  *os.File
	slots uint64
	seed  maphash.Seed
}

// A sighting is a slot of the table. Its hashes are of the row's code, domain and destination.
type sighting struct{ Code, Domain, Destination, Line, Item uint64 }

const slotBytes = 40

func newSeen(links int) (*seen, error) {
	file, err := tempFile()
	return &seen{file: file, slots: 2*uint64(links) + 1, seed: maphash.MakeSeed()}, err
}

// tempFile returns a file that is gone once it is closed, however the process ends.
func tempFile() (*os.File, error) {
	file, err := os.CreateTemp("", "hopring-import-")
	if err != nil {
		return nil, fmt.Errorf("an import needs a temporary file, whose directory TMPDIR sets: %w", err)
	}
	return file, os.Remove(file.Name())
}

func (s *seen) sighting(r row) sighting {
	name, domain := norm.NFC.String(r.link.Code), r.domain
	if name == "" { // the node makes the code from the whole record
		name, domain = "\x00"+r.link.Fingerprint(), ""
	}
	hash := func(text string) uint64 { return maphash.String(s.seed, text) }
	return sighting{hash(name) | 1, hash(domain), hash(r.link.LongURL), uint64(r.Line), uint64(r.Item)}
}

// find returns the sighting of a code, which is zero if there is none, and its slot's offset.
func (s *seen) find(code uint64) (found sighting, offset int64, err error) {
	for probe := range s.slots {
		var slot [slotBytes]byte
		offset = int64((code%s.slots+probe)%s.slots) * slotBytes
		if _, err := s.file.ReadAt(slot[:], offset); err != nil && !errors.Is(err, io.EOF) {
			return found, 0, err
		}
		if _, err := binary.Decode(slot[:], binary.NativeEndian, &found); err != nil || found.Code == 0 || found.Code == code {
			return found, offset, err
		}
	}
	return found, 0, errors.New("the file grew while it was being imported")
}

func (s *seen) add(v sighting) error {
	_, offset, err := s.find(v.Code)
	if err != nil {
		return err
	}
	return binary.Write(io.NewOffsetWriter(s.file, offset), binary.NativeEndian, v)
}

// Seekable returns src if it can be read twice, and otherwise a temporary copy, which it is for the
// caller to close.
func Seekable(src *os.File) (*os.File, error) {
	if info, err := src.Stat(); err == nil && info.IsDir() {
		return nil, errors.New("this is a directory")
	} else if err != nil || info.Mode().IsRegular() {
		return src, err
	}
	spool, err := tempFile()
	if err == nil {
		_, err = io.Copy(spool, src)
	}
	return spool, err
}
