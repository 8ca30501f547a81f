package importer

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"golang.org/x/text/unicode/norm"
)

// seen remembers the codes that the node has accepted from this file, so that a dry run finds the
// same repeats as a real one. It is a hash table in a temporary file, which keeps memory constant.
type seen struct {
	file  *os.File
	slots uint64
	seed  maphash.Seed
	end   uint64 // of the short URLs, which follow the slots
}

// A sighting is a slot of the table. It has hashes of a row's fields, and says where the row is.
type sighting struct {
	Code, Domain, Destination, Line, Item uint64
	State                                 uint32
	Options                               [len(optionNames)]uint32
	// The short URL is kept for a link that was given its code.
	URLLength uint32
	URLOffset uint64
}

const slotBytes = 72

var optionNames = [...]string{"redirect_status", "title", "tags", "forward_query"}

func (s sighting) differs(other sighting) (names []string) {
	for i, name := range optionNames {
		if s.Options[i] != other.Options[i] {
			names = append(names, name)
		}
	}
	return names
}

func newSeen(links int) (*seen, error) {
	file, err := tempFile()
	slots := 2*uint64(links) + 1
	return &seen{file: file, slots: slots, seed: maphash.MakeSeed(), end: slots * slotBytes}, err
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
	name = r.link.Domain + "/" + name
	hash := func(text string) uint64 { return maphash.String(s.seed, text) }
	short := func(values ...any) uint32 { return uint32(hash(fmt.Sprintf("%#v", values))) }
	l, state := r.link, r.link
	// What is then left in the fingerprint is the expiry, and all by which the link decides.
	state.Owner, state.LongURL, state.Title, state.Tags, state.CreatedAt = "", "", "", nil, time.Time{}
	return sighting{
		Code: hash(name) | 1, Domain: hash(domain), Destination: hash(l.LongURL), Line: uint64(r.Line), Item: uint64(r.Item),
		State:   short(state.Fingerprint(), l.Disabled, l.Deleted),
		Options: [...]uint32{short(cmp.Or(l.RedirectStatus, http.StatusFound)), short(l.Title), short(slices.Compact(slices.Sorted(slices.Values(l.Tags)))), short(l.ForwardQuery)},
	}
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

func (s *seen) shortURL(v sighting) (string, error) {
	text := make([]byte, v.URLLength)
	_, err := s.file.ReadAt(text, int64(v.URLOffset))
	return string(text), err
}

func (s *seen) add(r row, shortURL string) error {
	v := s.sighting(r)
	_, offset, err := s.find(v.Code)
	if err == nil && r.link.Code == "" {
		v.URLOffset, v.URLLength, s.end = s.end, uint32(len(shortURL)), s.end+uint64(len(shortURL))
		_, err = s.file.WriteAt([]byte(shortURL), int64(v.URLOffset))
	}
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
