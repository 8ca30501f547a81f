package embedded

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hopring/internal/feature"

	bolt "go.etcd.io/bbolt"

	"hopring/internal/testkit/testenv"
	"hopring/store"
)

func refused(t *testing.T, dir string) (err error) {
	t.Helper()
	untouched(t, filepath.Join(dir, fileName), func() {
		var s *Store
		if s, err = Open(dir); err == nil {
			s.Close()
			t.Fatal("the store opened")
		}
	})
	return err
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := closedStore(t, 10)
	s := open(t, dir)
	check(t, s.update(t.Context(), func(tx *bolt.Tx) error {
		// A later format need not even keep the checksums.
		return errors.Join(
			tx.Bucket([]byte(linksBucket.name)).Put([]byte("new"), []byte("shape")),
			metaBucket.put(tx, formatKey, encode(new(uint64(lockedFormat+1)))))
	}))
	check(t, s.Close())
	wantError(t, refused(t, dir), store.ErrNewerFormat)
}

func TestALockWithoutItsFeatureIsRefused(t *testing.T) {
	dir := closedStore(t, 10)
	s := open(t, dir)
	check(t, s.update(t.Context(), func(tx *bolt.Tx) error { return metaBucket.put(tx, formatKey, encode(new(uint64(lockedFormat)))) }))
	check(t, s.Close())
	wantError(t, refused(t, dir), store.ErrNewerFormat)
}

func TestOnlyAnUnknownFinalFeatureLocksTheStore(t *testing.T) {
	dir := closedStore(t, 10)
	for _, f := range []store.Feature{{Name: "harmless"}, {Name: feature.Known[0].Name, Final: true}, {Name: "unheard-of", Final: true}} {
		s := open(t, dir)
		check(t, errors.Join(s.UseFeature(t.Context(), f), s.Close()))
	}
	err := refused(t, dir)
	if wantError(t, err, store.ErrNewerFormat); !strings.Contains(err.Error(), "uses unheard-of, which") {
		t.Error(err)
	}
}

func TestAnotherProgramsDatabaseIsRefused(t *testing.T) {
	dir := t.TempDir()
	db, err := bolt.Open(filepath.Join(dir, fileName), 0o600, nil)
	check(t, err)
	check(t, db.Close())
	if err := refused(t, dir); !strings.Contains(err.Error(), "not a hopring store") {
		t.Error(err)
	}
}

// usedBytes returns a store's file without the unused room at its end.
func usedBytes(t testing.TB, links int) []byte {
	dir := closedStore(t, links)
	s := open(t, dir)
	size, err := view(t.Context(), s, func(tx *bolt.Tx) (int64, error) { return tx.Size(), nil })
	check(t, errors.Join(err, s.Close()))
	whole, err := os.ReadFile(filepath.Join(dir, fileName))
	check(t, err)
	return whole[:size]
}

func TestDamagedFileIsRefused(t *testing.T) {
	whole, page := usedBytes(t, 300), os.Getpagesize()
	zeroed := func(from, to int) []byte {
		b := bytes.Clone(whole)
		clear(b[from:to])
		return b
	}
	for name, file := range map[string][]byte{
		"empty":             nil,
		"text":              bytes.Repeat([]byte("not a database\n"), 5000),
		"cut in a header":   whole[:40],
		"cut to headers":    whole[:2*page],
		"cut in half":       whole[:len(whole)/2],
		"cut by a byte":     whole[:len(whole)-1],
		"first header":      zeroed(0, page),
		"second header":     zeroed(page, 2*page),
		"all but headers":   zeroed(2*page, len(whole)),
		"a changed address": bytes.ReplaceAll(whole, []byte("id=123"), []byte("id=321")),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.WriteFile(filepath.Join(dir, fileName), file, 0o600))
			wantError(t, refused(t, dir), errDamaged)
		})
	}
}

// Damage either is refused or lies where nothing is kept.
func TestRandomDamageIsNeverServed(t *testing.T) {
	const links = 200
	whole, page, dir := usedBytes(t, links), os.Getpagesize(), t.TempDir()
	path, refusals := filepath.Join(dir, fileName), 0
	for seed := range testenv.Size(t, "HOPRING_TEST_DAMAGES", 200) {
		r, file := rand.New(rand.NewPCG(uint64(seed), 0)), bytes.Clone(whole)
		at := r.IntN(len(file)/page) * page
		switch r.IntN(4) {
		case 0: // a page's header and first elements
			file[at+r.IntN(64)] ^= 1 << r.IntN(8)
		case 1:
			file[at+r.IntN(page)] ^= 1 << r.IntN(8)
		case 2:
			clear(file[at+r.IntN(page) : at+page])
		case 3: // a misdirected write
			copy(file[at:at+page], whole[r.IntN(len(file)/page)*page:])
		}
		check(t, os.WriteFile(path, file, 0o600))
		s, err := Open(dir)
		if err != nil {
			refusals++
			if left, _ := os.ReadFile(path); !errors.Is(err, errDamaged) || !bytes.Equal(left, file) {
				t.Fatalf("seed %d: the file was changed, or the error is unclear: %v", seed, err)
			}
			continue
		}
		listed, _, err := s.List(t.Context(), store.ListQuery{Limit: 2 * links})
		if err != nil || len(listed) != links {
			t.Errorf("seed %d: %d links listed, %v", seed, len(listed), err)
		}
		wantLinks(t, s, 0, links)
		check(t, s.Close())
	}
	if refusals == 0 {
		t.Error("no damage was noticed")
	}
}

func TestDamageWhileOpenIsAnError(t *testing.T) {
	for _, pages := range []int{2, 0} {
		dir := closedStore(t, 300)
		s, err := Open(dir)
		check(t, err)
		check(t, os.Truncate(filepath.Join(dir, fileName), int64(pages*os.Getpagesize())))
		for range 2 {
			_, err = s.Get(t.Context(), testLink(1).Key)
			wantError(t, err, errDamaged)
			wantError(t, s.Put(t.Context(), testLink(300)), errDamaged)
		}
		if err := s.Close(); err != nil {
			wantError(t, err, errDamaged)
		}
	}
}

// Refusing a good file would be worse than not checking.
func TestEveryShapeOfTreeIsAccepted(t *testing.T) {
	dir := t.TempDir()
	s, b, r := open(t, dir), bucket{name: "shapes"}, rand.New(rand.NewPCG(1, 2))
	for round := range 150 {
		seed := r.Uint64()
		check(t, s.update(t.Context(), func(tx *bolt.Tx) (err error) {
			r := rand.New(rand.NewPCG(seed, 0))
			first, remove := r.Uint64N(1000), r.IntN(2) == 0
			for i := range r.Uint64N(1 << r.IntN(11)) {
				key := append(appendNumber(nil, (first+i)%1000), make([]byte, 200)...)
				if remove {
					err = errors.Join(err, b.delete(tx, key))
				} else {
					err = errors.Join(err, b.put(tx, key, make([]byte, r.IntN(1<<r.IntN(14)))))
				}
			}
			return err
		}))
		if err := verify(filepath.Join(dir, fileName)); err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
	}
}

func FuzzVerify(f *testing.F) {
	whole := usedBytes(f, 60)
	f.Add(uint(2*os.Getpagesize()+10), []byte{0xff, 0xff})
	f.Fuzz(func(t *testing.T, at uint, damage []byte) {
		file, path := bytes.Clone(whole), filepath.Join(t.TempDir(), fileName)
		copy(file[at%uint(len(file)):], damage)
		check(t, os.WriteFile(path, file, 0o600))
		if err := verify(path); err != nil {
			wantError(t, err, errDamaged)
		}
	})
}
