package visit

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestLowerCase(t *testing.T) {
	for code, want := range map[string]string{"Docs/V1.2": "docs/v1.2", "CAFÉ": "café", "ΟΔΟΣ": "οδος", "ЧАЙ-茶": "чай-茶", "straße": "straße"} {
		if got := LowerCase(code); got != want {
			t.Errorf("%s: got %s", code, got)
		}
	}
}

func TestEachReadingIsFollowedByItsLowerCase(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.StringMatching(`[abAÉéΣİ茶/]{1,6}[.)!]{0,3}`).Draw(t, "path")
		codes := Codes(nil, []byte(path))
		var want [][]byte
		for _, code := range codes {
			lower := LowerCase(string(code))
			if want = append(want, bytes.Clone(code)); lower != string(code) {
				want = append(want, []byte(lower))
			}
			if again := LowerCase(lower); again != lower {
				t.Fatalf("%q is stored as %q, which a visit reads as %q", code, lower, again)
			}
		}
		got := WithLowerCase(nil, codes, make([]byte, 0, rapid.IntRange(0, 64).Draw(t, "room")))
		if !bytes.Equal(bytes.Join(got, []byte{0}), bytes.Join(want, []byte{0})) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
