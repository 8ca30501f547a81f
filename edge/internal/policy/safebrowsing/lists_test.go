package safebrowsing

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hopring/internal/testkit/testsafebrowsing"
)

// googlesExample is worked through at developers.google.com/safe-browsing/reference/Local.Database (CC BY 4.0).
var googlesExample = riceDeltas{First: 489866504, Parameter: 30, Count: 2, Data: []byte("t\000\322\227\033\355It\000")}

func TestGooglesExampleOfRiceCoding(t *testing.T) {
	var want []uint32
	for _, host := range []string{"b", "a", "y"} {
		want = append(want, hashesOf("http://" + host + ".example.com")[0].prefix())
	}
	if got, err := googlesExample.decode(); !slices.Equal(got, want) || !slices.Equal(want, []uint32{0x1d32c508, 0x291bc542, 0xf7a502e5}) {
		t.Errorf("decoded %x, %v; the prefixes are %x", got, err, want)
	}
	if got := coded(want, 30); string(got.Data) != string(googlesExample.Data) {
		t.Errorf("the test server codes it as %q", got.Data)
	}
}

func coded(numbers []uint32, parameter int) *riceDeltas {
	data, _ := testsafebrowsing.Rice(numbers, parameter)["encodedData"].([]byte)
	return &riceDeltas{numbers[0], int32(parameter), int32(len(numbers) - 1), data}
}

func TestRiceDecodingReversesAnotherEncoder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parameter := rapid.IntRange(3, 30).Draw(t, "parameter")
		base := rapid.Uint32().Draw(t, "base")
		numbers := rapid.SliceOfN(rapid.Uint32Range(base, uint32(min(uint64(base)+300<<parameter, math.MaxUint32))), 1, 40).Draw(t, "numbers")
		slices.Sort(numbers)
		if got, err := coded(numbers, parameter).decode(); !slices.Equal(got, numbers) {
			t.Fatalf("decoded %v, %v", got, err)
		}
	})
}

func FuzzRice(f *testing.F) {
	f.Add(googlesExample.First, googlesExample.Parameter, googlesExample.Count, googlesExample.Data)
	f.Add(uint32(math.MaxUint32), int32(3), int32(1), []byte{2})
	f.Add(uint32(0), int32(3), int32(2), []byte{0xff})
	f.Fuzz(func(t *testing.T, first uint32, parameter, count int32, data []byte) {
		numbers, err := (&riceDeltas{first, parameter, count, data}).decode()
		if err != nil || count == 0 {
			return
		}
		again := coded(numbers, int(parameter)).Data
		// The last byte may have bits to spare.
		if len(numbers) != int(count)+1 || !slices.IsSorted(numbers) || len(again) > len(data) || !strings.HasPrefix(string(data), string(again[:len(again)-1])) {
			t.Fatalf("decoded %v, which codes as %q", numbers, again)
		}
	})
}

func sumOf(prefixes ...uint32) []byte {
	data, _ := binary.Append(nil, binary.BigEndian, prefixes)
	sum := sha256.Sum256(data)
	return sum[:]
}

func TestAFaultyUpdateKeepsTheListAndAsksForAWholeOne(t *testing.T) {
	then, now := time.Unix(1, 0), time.Unix(2, 0)
	old, err := list{}.updated(listUpdate{Version: []byte("1"), Additions: coded([]uint32{10, 20}, 3), Checksum: sumOf(10, 20)}, then)
	if err != nil {
		t.Fatal(err)
	}
	for cause, u := range map[string]listUpdate{
		"checksum":        {Additions: coded([]uint32{15}, 3), Checksum: sumOf(15)},
		"have its":        {Additions: coded([]uint32{15}, 3)},
		"removes entry 2": {Removals: coded([]uint32{2}, 3), Checksum: sumOf(10, 20)},
		"removes entry 0": {Removals: coded([]uint32{0, 0}, 3), Checksum: sumOf(20)},
		"parameter is 31": {Additions: &riceDeltas{Parameter: 31, Count: 1, Data: make([]byte, 8)}},
		"ends early":      {Additions: &riceDeltas{Parameter: 3, Count: 1, Data: []byte{0xff}}},
		"exceeds 32 bits": {Additions: &riceDeltas{First: math.MaxUint32, Parameter: 3, Count: 1, Data: []byte{2}}},
		"the limit is":    {Additions: &riceDeltas{Parameter: 3, Count: math.MaxInt32}},
	} {
		u.Partial, u.Version, u.Wait = true, []byte("2"), 60
		got, err := old.updated(u, now)
		if err == nil || !strings.Contains(err.Error(), cause) || got.Version != nil || got.Sum != old.Sum || !got.has(10) || got.Checked != then || got.Next != now.Add(time.Minute) {
			t.Errorf("%s: got %+v, %v", cause, got, err)
		}
	}
	// An empty message is the number 0, and not the absence of numbers.
	if got, err := old.updated(listUpdate{Partial: true, Removals: new(riceDeltas), Checksum: sumOf(20)}, now); err != nil || got.has(10) || !got.has(20) {
		t.Errorf("removing the first entry gives %+v, %v", got, err)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add([]byte("\x0a\x1c\x0a\x05se-4b\x22\x13\x08\x88\x8a\xcb\xe9\x01\x10\x1e\x18\x02\x22\x07t\000\322\227\033\355I"))
	f.Add([]byte("\x0a\x26\x0a\x20" + strings.Repeat("x", 32) + "\x12\x02\x08\x01\x12\x03\x08\xac\x02"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var lists listsAnswer
		if unmarshal(data, &lists) == nil {
			for _, u := range lists.Lists {
				if l, err := (list{Version: []byte("1")}).updated(u, time.Time{}); err == nil && l.len() > 0 && string(l.Sum[:]) != string(u.Checksum) {
					t.Fatalf("%+v was taken without its checksum", u)
				}
			}
		}
		var found searchAnswer
		if unmarshal(data, &found) == nil && (found.Cache.bounded() < 0 || found.Cache.bounded() > longestWait) {
			t.Fatalf("an answer lasts %v", found.Cache.bounded())
		}
	})
}
