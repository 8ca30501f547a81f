package saved

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"pgregory.net/rapid"

	"hopring/edge/internal/core/journal"
	"hopring/store"
)

var header = Header{store.Identity{ID: "id", Secret: [32]byte{7}}, "db/links", journal.Cursor{Next: 9, Nonce: 1<<64 - 1}, time.Unix(1e9, 0).UTC(), time.Second}

// write makes each text a key, with itself twice as the value. Those of odd length are unvisited.
func write(sections ...[]string) []byte {
	var file bytes.Buffer
	w, _ := NewWriter(&file, header)
	for _, section := range sections {
		for _, text := range section {
			w.Add([]byte(text), []byte(text+text), len(text)%2 == 1)
		}
		_ = w.EndSection()
	}
	_ = w.Close()
	return file.Bytes()
}

func read(file []byte) (entries []string, err error) {
	r, err := NewReader(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
	if err != nil {
		return nil, err
	}
	err = r.Each(func(key, value []byte, unvisited bool) {
		entries = append(entries, fmt.Sprintf("%s|%s|%t", key, value, unvisited))
	})
	if err == nil && r.Header != header {
		err = fmt.Errorf("the header is %+v", r.Header)
	}
	return entries, err
}

func TestEntriesComeBackByRank(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sections := rapid.SliceOfN(rapid.SliceOfN(rapid.StringN(0, 3000, 6000), 0, 8), 0, 5).Draw(t, "sections")
		var want []string
		for rank := range 8 {
			for _, section := range sections {
				if rank < len(section) {
					want = append(want, fmt.Sprintf("%s|%[1]s%[1]s|%t", section[rank], len(section[rank])%2 == 1))
				}
			}
		}
		if got, err := read(write(sections...)); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestAnyDamageShowsBeforeAnEntryIsRead(t *testing.T) {
	file := write([]string{"a", "bb"}, []string{"ccc"})
	for at := range file {
		flipped := bytes.Clone(file)
		flipped[at] ^= 1
		for _, damaged := range [][]byte{flipped, file[:at], slices.Concat(file, file[:at+1])} {
			if entries, err := read(damaged); !errors.Is(err, errDamaged) || entries != nil {
				t.Fatalf("at byte %d: %q, %v", at, entries, err)
			}
		}
	}
}

// The checksum is made to fit, so that the fuzzer gets past it.
func FuzzReader(f *testing.F) {
	file := write([]string{"a", "bb"}, nil, []string{"ccc"})
	f.Add(file[:len(file)-sumSize])
	f.Fuzz(func(t *testing.T, body []byte) {
		entries, err := read(binary.LittleEndian.AppendUint64(bytes.Clone(body), xxhash.Sum64(body)))
		if len(entries)*entryHeader > len(body) || err == nil && !bytes.HasPrefix(body, []byte(magic)) {
			t.Errorf("read %d entries, %v", len(entries), err)
		}
	})
}

func TestADirectoryHoldsOneWholeFileOfOneNode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	dir, err := OpenDir(path)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	save := func(text string, cleanExit bool, failure error) error {
		return dir.Write(cleanExit, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return errors.Join(err, failure)
		})
	}
	rival := false
	holds := func(failure error, want string) {
		t.Helper()
		got := "nothing"
		err := dir.Read(func(file *io.SectionReader, cleanExit bool) error {
			text, err := io.ReadAll(file)
			got = fmt.Sprint(string(text), " ", cleanExit)
			return err
		})
		files, _ := os.ReadDir(path)
		if err := errors.Join(failure, err); err != nil || got != want || len(files) > 2 && !rival {
			t.Errorf("holds %q in %v (%v), want %q", got, files, err, want)
		}
		for _, file := range files {
			if info, _ := file.Info(); info.Mode() != 0o600 {
				t.Errorf("%s has mode %v", file.Name(), info.Mode())
			}
		}
	}
	holds(dir.Spend(), "nothing")
	holds(save("first", false, nil), "first false")
	if save("half", true, io.ErrShortWrite) == nil {
		t.Error("a failed write passed")
	}
	holds(nil, "first false")
	holds(save("last", true, nil), "last true")
	holds(dir.Spend(), "last false")

	// A successor starts before this node has saved.
	if _, err := OpenDir(path); err == nil {
		t.Error("a second node shares the directory")
	}
	rival = true
	holds(save("late", true, nil), "late false")
	rival = false
	holds(dir.Spend(), "late false")
	holds(Remove(path), "nothing")
}
