package importer

import (
	"fmt"
	"strings"
	"testing"
)

func namesIn(list string) (found []string, err error) {
	err = ReadNames(strings.NewReader(list), func(name Name) error {
		switch {
		case name.Err != nil:
			found = append(found, fmt.Sprint("bad ", name.Line))
		case name.Header:
			found = append(found, "header "+name.Text)
		default:
			found = append(found, strings.TrimSpace(name.Text+" "+name.Domain))
		}
		return nil
	})
	return found, err
}

var savedLists = map[string]string{
	"a\r\n\r\n# old\r\n  b/c \r\n":                       "a; b/c",
	"\xff\xfea\x00\r\x00\n\x00b\x00":                     "a; b",
	"\ufeffShort URL\r\"https://sho.rt/a\"\r<sho.rt/b>":  "header Short URL; https://sho.rt/a; sho.rt/b",
	"code;;\na;;\n;;\n\"b\";;":                           "header code; a; b",
	"https://sho.rt/a?ids=1,2\nhttps://sho.rt/b,Title":   "https://sho.rt/a?ids=1,2; bad 2",
	"a,b\nhttps://sho.rt/a https://sho.rt/b\n1.2E+17\nc": "bad 1; bad 2; bad 3; c",
	"Spring\n\nshort_url\nsho.rt/a":                      "header Spring; header short_url; sho.rt/a",
	"```\nbu\u0308cher\nMy links\ncode\nb\n```":          "bücher; header My links; header code; b",
	"caf\xe9\nd": "bad 1; d",
	"Spring\n\nCode;Domain\na;go.example\nb;\nCode;Domain":                                 "a go.example; b",
	"code,note,short_url\nSKU1,\"x\ny\",https://sho.rt/a\nSKU2,refused,\nSKU3,x,y,z\nSKU4": "https://sho.rt/a; bad 5; bad 6",
	`{"code":"a","domain":"default"}` + "\n{\n":                                            "a default; bad 2",
}

func TestListsOfLinksAreReadAsPeopleSaveThem(t *testing.T) {
	for list, want := range savedLists {
		if found, err := namesIn(list); err != nil || strings.Join(found, "; ") != want {
			t.Errorf("%q gave %q, %v, want %q", list, found, err, want)
		}
	}
	if _, err := namesIn("PK\x03\x04\x00"); err == nil {
		t.Error("a workbook passed for a list")
	}
}

func FuzzReadNames(f *testing.F) {
	for list := range savedLists {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		last := 0
		_ = ReadNames(strings.NewReader(list), func(name Name) error {
			if name.Line <= last || name.Err == nil && (name.Text == "" || strings.ToValidUTF8(name.Text, "") != name.Text) {
				t.Errorf("%+v came after line %d", name, last)
			}
			last = name.Line
			return nil
		})
	})
}
