package journal

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// The bytes are a stored format.
const firstRow = "\x01" + "\x01\x03\xac\x02\x00" + "\x02\x06\x07\x04link" + "\x03\x04\x00\x02id" + "\x04\x02\x00\x00"

func TestTheRowFormatNeverChanges(t *testing.T) {
	want := []Entry{{Type: Block, Number: 300}, {Code, 7, "link"}, {Type: Revocation, Text: "id"}, {Type: Rekey}}
	if got := string(EncodeRow(want...)); got != firstRow {
		t.Errorf("encoded as %q", got)
	}
	// A later release may add types, and fields to the ones there are.
	got, err := DecodeRow([]byte(firstRow + "\x63\x02??" + "\x02\x05\x01\x01x++"))
	if err != nil || !slices.Equal(got, append(want, Entry{Code, 1, "x"})) {
		t.Errorf("decoded as %v, %v", got, err)
	}
}

func TestEntriesRoundTrip(t *testing.T) {
	entry := rapid.Custom(func(t *rapid.T) Entry {
		return Entry{Type(rapid.IntRange(1, int(LastType)).Draw(t, "type")), rapid.Uint64().Draw(t, "number"), rapid.String().Draw(t, "text")}
	})
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(entry).Draw(t, "entries")
		if got, err := DecodeRow(EncodeRow(want...)); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func FuzzDecodeRow(f *testing.F) {
	f.Add([]byte(firstRow))
	f.Add([]byte("\x01\x02\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := DecodeRow(data)
		if err != nil {
			return
		}
		if again, err := DecodeRow(EncodeRow(entries...)); err != nil || !slices.Equal(again, entries) {
			t.Errorf("%v became %v, %v", entries, again, err)
		}
	})
}
