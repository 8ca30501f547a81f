package filter

import (
	"bytes"
	"fmt"
	"runtime"
	"testing"

	"pgregory.net/rapid"
)

func TestNoFalseNegativesAcrossGrowthAndEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := New(rapid.Uint64Range(0, 8).Draw(t, "first"))
		items := rapid.SliceOfN(rapid.SliceOf(rapid.Byte()), 0, 100).Draw(t, "items")
		for i, item := range items {
			if f.Add(item); i%7 == 0 {
				var err error
				if f, err = Decode(f.Append(nil)); err != nil {
					t.Fatal(err)
				}
			}
		}
		for _, item := range items {
			if !f.Has(item) {
				t.Fatalf("lost %q", item)
			}
		}
	})
}

func TestTheWholeChainKeepsItsRate(t *testing.T) {
	const probes = 400_000
	f := New(4096)
	for i := range 4096 * 15 { // four full layers
		f.Add(fmt.Append(nil, "in", i))
	}
	passed := 0
	for i := range probes {
		if f.Has(fmt.Append(nil, "out", i)) {
			passed++
		}
	}
	if len(f.layers) != 4 || passed > FalsePositives*probes {
		t.Errorf("%d layers passed %d of %d", len(f.layers), passed, probes)
	}
}

func TestLargeLayersOutliveCollectionsAndTheirOriginal(t *testing.T) {
	f := New(1 << 18)
	for i := range 20 {
		f.Add(fmt.Append(nil, "in", i))
		var err error
		if f, err = Decode(f.Append(nil)); err != nil {
			t.Fatal(err)
		}
		runtime.GC()
	}
	for i := range 20 {
		if !f.Has(fmt.Append(nil, "in", i)) || f.Has(fmt.Append(nil, "out", i)) {
			t.Errorf("wrong about item %d", i)
		}
	}
	if f.Bytes() < largeLayer {
		t.Errorf("a layer of %d bytes is on the heap", f.Bytes())
	}
}

func FuzzDecode(f *testing.F) {
	seed := New(2)
	for i := range 5 {
		seed.Add([]byte{byte(i)})
		f.Add(seed.Append(nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		decoded, err := Decode(data)
		if err != nil || decoded.first > 1<<20 {
			return
		}
		if !bytes.Equal(decoded.Append(nil), data) {
			t.Error("it encodes to something else")
		}
		if decoded.Add([]byte("item")); !decoded.Has([]byte("item")) {
			t.Error("it lost an item")
		}
	})
}
