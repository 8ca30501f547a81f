package safebrowsing

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"
)

const prefixBytes = 4

// listNames are the reference's threat lists, which it promises never to rename or remove.
var listNames = []string{"se-4b", "mw-4b", "uws-4b", "uwsa-4b", "pha-4b"}

type checksum = [sha256.Size]byte

// A list is one of Google's. It is replaced, never changed.
type list struct {
	Name string `json:"name"`
	// Version is empty if the next update must be a whole one.
	Version []byte `json:"version"`
	// Checked is when the service last vouched for the list, and Next the end of its minimum wait.
	Checked time.Time `json:"checked"`
	Next    time.Time `json:"next"`
	// Size and Sum describe prefixes, which are in ascending order.
	Size     int      `json:"size"`
	Sum      checksum `json:"sum"`
	prefixes []byte
}

func (l *list) len() int { return len(l.prefixes) / prefixBytes }

func (l *list) at(i int) uint32 { return binary.BigEndian.Uint32(l.prefixes[i*prefixBytes:]) }

func (l *list) has(prefix uint32) bool {
	i := sort.Search(l.len(), func(i int) bool { return l.at(i) >= prefix })
	return i < l.len() && l.at(i) == prefix
}

// exceeds reports whether l has a prefix that old lacks.
func (l *list) exceeds(old *list) bool {
	for i, j := 0, 0; l.Sum != old.Sum && i < l.len(); i++ {
		for j < old.len() && old.at(j) < l.at(i) {
			j++
		}
		if j == old.len() || old.at(j) != l.at(i) {
			return true
		}
	}
	return false
}

// updated returns the list after an update. If that is faulty it keeps its prefixes, which are better
// than none, and forgets its version.
func (l list) updated(u listUpdate, now time.Time) (list, error) {
	l.Next = now.Add(u.Wait.bounded())
	if u.Partial && len(l.Version) == 0 {
		return l, fmt.Errorf("the update of %s is a partial one, and a whole one was asked for", l.Name)
	}
	if !u.Partial || u.Additions != nil || u.Removals != nil || len(u.Checksum) > 0 {
		prefixes, err := l.apply(u)
		if err != nil {
			l.Version = nil
			return l, fmt.Errorf("the update of %s is faulty: %w", l.Name, err)
		}
		l.prefixes, l.Size, l.Sum = prefixes, len(prefixes), sha256.Sum256(prefixes)
	}
	if l.Checked = now; len(u.Version) > 0 {
		l.Version = u.Version
	}
	return l, nil
}

func (l list) apply(u listUpdate) ([]byte, error) {
	if !u.Partial {
		l.prefixes = nil
	}
	removals, err1 := u.Removals.decode()
	additions, err2 := u.Additions.decode()
	size := l.len() - len(removals) + len(additions)
	switch {
	case err1 != nil || err2 != nil:
		return nil, errors.Join(err1, err2)
	case size > maxEntries:
		return nil, fmt.Errorf("it makes %d entries, and the limit is %d", size, maxEntries)
	}
	merged := make([]byte, 0, max(size, 0)*prefixBytes)
	for i := range l.len() {
		if len(removals) > 0 && removals[0] == uint32(i) {
			removals = removals[1:]
			continue
		}
		for ; len(additions) > 0 && additions[0] < l.at(i); additions = additions[1:] {
			merged = binary.BigEndian.AppendUint32(merged, additions[0])
		}
		merged = binary.BigEndian.AppendUint32(merged, l.at(i))
	}
	for _, prefix := range additions {
		merged = binary.BigEndian.AppendUint32(merged, prefix)
	}
	if len(removals) > 0 {
		return nil, fmt.Errorf("it removes entry %d, which is not there", removals[0])
	}
	if sum := sha256.Sum256(merged); !bytes.Equal(sum[:], u.Checksum) && len(merged)+len(u.Checksum) > 0 {
		return nil, errors.New("the result does not have its checksum")
	}
	return merged, nil
}

// A snapshot is all the lists. Its JSON describes them to peers and in the file. It never changes.
type snapshot struct {
	// Service is the URL that they came from.
	Service string `json:"service"`
	// Growth changes whenever a list gains a prefix, and only then can a link turn out unsafe.
	Growth int64  `json:"growth"`
	Lists  []list `json:"lists"`
}

func emptySnapshot(service string) *snapshot {
	s := &snapshot{Service: service}
	for _, name := range listNames {
		s.Lists = append(s.Lists, list{Name: name, Sum: sha256.Sum256(nil)})
	}
	return s
}

// hits returns those of the hashes whose prefix is listed.
func (s *snapshot) hits(hashes []hash) (hits []hash) {
	for _, h := range hashes {
		for i := range s.Lists {
			if s.Lists[i].has(h.prefix()) {
				hits = append(hits, h)
				break
			}
		}
	}
	return hits
}

// checked is when the stalest list was last vouched for.
func (s *snapshot) checked() time.Time {
	return slices.MinFunc(s.Lists, func(a, b list) int { return a.Checked.Compare(b.Checked) }).Checked
}

// newest is when any list was last vouched for, or zero until one has come.
func (s *snapshot) newest() time.Time {
	return slices.MaxFunc(s.Lists, func(a, b list) int { return a.Checked.Compare(b.Checked) }).Checked
}

func (s *snapshot) loaded() bool { return !s.newest().IsZero() }

// next is when the first list may be asked for again.
func (s *snapshot) next() time.Time {
	return slices.MinFunc(s.Lists, func(a, b list) int { return a.Next.Compare(b.Next) }).Next
}

// sum is the same for all snapshots with the same prefixes.
func (s *snapshot) sum() checksum {
	var sums []byte
	for _, l := range s.Lists {
		sums = append(sums, l.Sum[:]...)
	}
	return sha256.Sum256(sums)
}

// fill gives a description its prefixes, if it describes the same lists as known. It calls read for
// those that known lacks.
func (s *snapshot) fill(known *snapshot, read func(list) ([]byte, error)) (err error) {
	if s.Service != known.Service || !slices.EqualFunc(s.Lists, known.Lists, func(a, b list) bool { return a.Name == b.Name }) {
		return errors.New("they are other lists, or from another --safe-browsing-url")
	}
	for i := range s.Lists {
		l := &s.Lists[i]
		if l.Size < 0 || l.Size > maxEntries*prefixBytes {
			return fmt.Errorf("%s has an impossible size", l.Name)
		}
		if l.prefixes = known.Lists[i].prefixes; l.Sum == known.Lists[i].Sum {
			continue
		}
		if l.prefixes, err = read(*l); err != nil {
			return err
		}
		if sha256.Sum256(l.prefixes) != l.Sum {
			return fmt.Errorf("%s does not have its checksum", l.Name)
		}
	}
	return nil
}
