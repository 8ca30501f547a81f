package cache

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/cespare/xxhash/v2"
	"pgregory.net/rapid"
)

func newCache(t interface {
	Fatal(...any)
	Cleanup(func())
}, size int64) *Cache {
	c, err := New(size)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func put(c *Cache, key string, value []byte) bool {
	return c.Put(xxhash.Sum64String(key), []byte(key), value)
}

func get(c *Cache, key string) ([]byte, bool) {
	return c.Get(xxhash.Sum64String(key), []byte(key), nil)
}

// model is an LRU without a bound. A cache of one shard must always hold its newest part.
type model struct {
	order  []string
	values map[string][]byte
	spare  map[string]bool
}

func (m *model) apply(t interface{ Fatalf(string, ...any) }, c *Cache, op byte, name string, size int) {
	// Few hashes, so that chains are long.
	key, hash, value := []byte(name), xxhash.Sum64String(name)%8, bytes.Repeat([]byte{op}, size)
	_, had := m.values[name]
	rest := slices.DeleteFunc(slices.Clone(m.order), func(k string) bool { return k == name })
	used := len(slices.DeleteFunc(slices.Clone(rest), func(k string) bool { return m.spare[k] }))
	// mayLose is how many of the last entries the operation may evict.
	mayLose := 0
	switch op % 6 {
	case 0, 1:
		mayLose, m.spare[name] = len(rest), false
		fits := headerSize+len(key)+size <= pageSize
		if c.Put(hash, key, value) != fits {
			t.Fatalf("Put of %d bytes: want %v", size, fits)
		}
		if m.order, m.values[name] = rest, value; fits {
			m.order = append([]string{name}, rest...)
		}
	case 2:
		if mayLose = len(rest) - used; c.PutCold(hash, key, value) && !had {
			m.order, m.values[name], m.spare[name] = slices.Insert(rest, used, name), value, false
		}
	case 5:
		if c.PutSpare(hash, key, value) && !had {
			m.order, m.values[name], m.spare[name] = slices.Insert(rest, used, name), value, true
		}
	case 3:
		if _, ok := c.Get(hash, key, nil); ok {
			m.order, m.spare[name] = append([]string{name}, rest...), false
		}
	case 4:
		if c.DeleteIf(hash, key, func([]byte) bool { return true }) != had {
			t.Fatalf("DeleteIf(%s): want %v", name, had)
		}
		m.order = rest
	}

	var held []string
	c.Walk(0, func(key, _ []byte, spare bool) {
		if held = append(held, string(key)); spare != m.spare[string(key)] {
			t.Fatalf("%s is spare: %v", key, spare)
		}
	})
	if len(held) > len(m.order) || !slices.Equal(held, m.order[:len(held)]) || len(held) < len(m.order)-mayLose {
		t.Fatalf("holds %v, want the start of %v", held, m.order)
	}
	m.order = held
	for name, want := range m.values {
		got, ok := c.Peek(xxhash.Sum64String(name)%8, []byte(name), nil)
		if ok != slices.Contains(held, name) || ok && !bytes.Equal(got, want) {
			t.Fatalf("%s: got %d bytes (%v), want %d", name, len(got), ok, len(want))
		}
		if !ok {
			delete(m.values, name)
		}
	}
	if use := c.Usage(); use.Entries != int64(len(held)) || use.Bytes > use.Capacity {
		t.Fatalf("%+v with %d entries", use, len(held))
	}
}

func TestItIsAnLRU(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, m := newCache(t, 8*pageSize), &model{values: map[string][]byte{}, spare: map[string]bool{}}
		sizes := rapid.OneOf(rapid.IntRange(0, 80), rapid.Just(3000), rapid.IntRange(0, pageSize))
		for range 100 {
			m.apply(t, c, rapid.Byte().Draw(t, "op"), fmt.Sprint(rapid.IntRange(0, 40).Draw(t, "key")), sizes.Draw(t, "size"))
		}
	})
}

func FuzzOperations(f *testing.F) {
	f.Add([]byte("\x00a\x10\x01b\xff\x03a\x00\x04b\x00\x02c\x80"))
	f.Fuzz(func(t *testing.T, ops []byte) {
		c, m := newCache(t, MinSize), &model{values: map[string][]byte{}, spare: map[string]bool{}}
		for ; len(ops) >= 3; ops = ops[3:] {
			m.apply(t, c, ops[0], string(ops[1:2]), int(ops[2])*int(ops[2])/3)
		}
	})
}

func TestItFollowsTheMixOfSizes(t *testing.T) {
	c := newCache(t, 2<<20)
	for round, size := range []int{40, 2000, 100} {
		for i := range 3 * (2 << 20) / (size + 32) {
			put(c, fmt.Sprint(round, "-", i), make([]byte, size))
		}
		if use := c.Usage(); use.Entries*int64(size+headerSize+8) < use.Capacity*3/4 {
			t.Errorf("entries of %d bytes leave it at %+v", size, use)
		}
	}
}

func TestConcurrentUseNeverMixesValues(t *testing.T) {
	c := newCache(t, 8<<20)
	var wg sync.WaitGroup
	for worker := range 4 {
		wg.Go(func() {
			dice := rand.New(rand.NewPCG(1, uint64(worker)))
			for range 5000 {
				n := dice.IntN(3000)
				key := fmt.Sprint(n)
				want := bytes.Repeat([]byte(key), n%2000)
				if got, ok := get(c, key); !ok {
					put(c, key, want)
				} else if !bytes.Equal(got, want) {
					t.Errorf("%s holds %q", key, got)
				}
			}
		})
	}
	wg.Wait()
}

func TestAClosedCacheIsEmpty(t *testing.T) {
	c := newCache(t, 16<<20)
	put(c, "a", []byte("value"))
	c.Close()
	if _, ok := get(c, "a"); ok || put(c, "b", nil) {
		t.Error("it still stores")
	}
}

// BenchmarkGet reads at random, beside a map, and reports the memory beyond keys and values.
func BenchmarkGet(b *testing.B) {
	for _, entries := range []int{100_000, 2_000_000} {
		c, plain, own := newCache(b, 512<<20), map[string][]byte{}, 0
		for i := range entries {
			key, value := fmt.Sprintf("%07d", i), make([]byte, 40+i%80)
			put(c, key, value)
			plain[key], own = value, own+len(key)+len(value)
		}
		key, buf := make([]byte, 0, 7), make([]byte, 0, 128)
		b.Run(fmt.Sprint("cache/", entries), func(b *testing.B) {
			for b.Loop() {
				key = fmt.Appendf(key[:0], "%07d", rand.IntN(entries))
				c.Get(xxhash.Sum64(key), key, buf)
			}
			b.ReportMetric(float64(c.Usage().Bytes-int64(own))/float64(entries), "overhead-B/entry")
		})
		b.Run(fmt.Sprint("map/", entries), func(b *testing.B) {
			for b.Loop() {
				key = fmt.Appendf(key[:0], "%07d", rand.IntN(entries))
				buf = append(buf[:0], plain[string(key)]...)
			}
		})
	}
}
