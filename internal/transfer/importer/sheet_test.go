package importer

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// copySheet gives each URL a short one that ends as it does, and each refused row its reason's last word.
func copySheet(in, column, encoding string) (string, error) {
	reader, err := NewReader(Options{Encoding: encoding})
	if err != nil {
		return "", err
	}
	var out strings.Builder
	sheet, err := reader.OpenSheet(strings.NewReader(in), column, &out)
	for err == nil {
		var row SheetRow
		switch row, err = sheet.Next(); {
		case errors.Is(err, io.EOF):
			err = sheet.Flush()
			return out.String(), err
		case err != nil:
		case row.Err != nil:
			err = sheet.Write(row, "", row.Err.Error()[strings.LastIndex(row.Err.Error(), " ")+1:])
		case row.URL != "":
			err = sheet.Write(row, "s/"+row.URL[strings.LastIndex(row.URL, "/")+1:], "")
		default:
			err = sheet.Write(row, "", "")
		}
	}
	return "", err
}

func TestASheetKeepsItsDialect(t *testing.T) {
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	for name, c := range map[string]struct{ in, column, encoding, want string }{
		"plain":      {in: "name,url\nAnn,x://h/1\n", want: "name,url,short_url,error\nAnn,x://h/1,s/1,\n"},
		"Excel":      {in: "\ufeffsep=;\r\nName;Ziel\r\n\"a;\nb\";x://h/1\r\nc; x://h/2 ", column: "ziel", want: "\ufeffsep=;\r\nName;Ziel;short_url;error\r\n\"a;\nb\";x://h/1;s/1;\r\nc; x://h/2 ;s/2;"},
		"all quoted": {in: "\"n\",\"url\"\r1,\"x://h/1\"\r", want: "\"n\",\"url\",\"short_url\",\"error\"\r1,\"x://h/1\",\"s/1\",\"\"\r"},
		"UTF-16":     {in: utf16("名\turl\r\n茶\tx://h/é\r\n"), want: utf16("名\turl\tshort_url\terror\r\n茶\tx://h/é\ts/é\t\r\n")},
		"named":      {in: "n|url\nRen\xe9|x://h/\xe9\n", encoding: "windows-1252", want: "n|url|short_url|error\nRen\xe9|x://h/\xe9|s/\xe9|\n"},
		"unnamed":    {in: "n,url\nRen\xe9,x://h/1\nb,x://h/\xe9\n", want: "n,url,short_url,error\nRen\xe9,x://h/1,s/1,\nb,x://h/\xe9,,windows-1252\n"},
		"title": {in: "URL,,\n\nn,URL,z\n,,\n\n# note\nn,URL,z\na,x://h/1\n", column: "URL",
			want: "URL,,\n\nn,URL,z,short_url,error\n,,,,\n\n# note\nn,URL,z,short_url,error\na,x://h/1,,s/1,\n"},
		"bad rows": {in: "n,url,z\na,,\na,b,x://h/1,z\n\"a,x://h/2,z\nb,x://h/3,z,,\nc,x://h/cu",
			want: "n,url,z,short_url,error\na,,,,destination\na,b,x://h/1,,quotes,z\n\"\"\"a\",x://h/2,z,,doubled\nb,x://h/3,z,s/3,,,\nc,x://h/cu,,,row"},
		"one column": {in: "url\nx://h/1,2\n", want: "url,short_url,error\n\"x://h/1,2\",\"s/1,2\",\n"},
		"by number":  {in: "List\nwho;what\na;x://h/1\n", column: "2", want: "List\nwho;what;short_url;error\na;x://h/1;s/1;\n"},
		"no header":  {in: "a;x://h/1\n", column: "2", want: "a;x://h/1;s/1;\n"},
		"fed back":   {in: "url,short_url,error,z\nx://h/1,old,,z\nx://h/2,,was bad,z\n,,was bad,z\n", want: "url,short_url,error,z\nx://h/1,old,,z\nx://h/2,s/2,,z\n,,destination,z\n"},
		"half":       {in: "Short URL,url\nold,x://h/1\n,x://h/2\n", want: "Short URL,url,error\nold,x://h/1,\ns/2,x://h/2,\n"},
	} {
		if got, err := copySheet(c.in, c.column, c.encoding); got != c.want || err != nil {
			t.Errorf("%s: %v\n got %q\nwant %q", name, err, got, c.want)
		}
	}
}

func TestASheetThatCannotBeCopiedSaysWhy(t *testing.T) {
	for _, c := range [][3]string{
		{"\n", "", "empty"},
		{"a,b\n1,x://h/1\n", "", "--column"},
		{"a,b\n1,x://h/1\n", "c", `no "c" among ["a" "b"]`},
		{"a,b\n1,x://h/1\n", "3", "column 3 has no URL"},
		{"url,link\nx://h/1,x://h/2\n", "", "--column 1"},
		{"url,url\nx://h/1,x://h/2\n", "url", "--column 1"},
		{"url,Error\nx://h/1,mine\n", "", "would be overwritten"},
		{"n,short_url\n1,x://h/1\n", "short_url", "where the results go"},
		{"n,url\n" + strings.Repeat("n", maxRow) + ",x://h/1\n", "", "line 2: the row is longer"},
		{"PK\x03\x04", "", "workbook"},
	} {
		if _, err := copySheet(c[0], c[1], ""); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.40q: got %v, want %q", c[0], err, c[2])
		}
	}
}

func TestAnotherReaderFindsEveryCellInTheCopy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("aé \",;\t|\n#")), 0, 6, -1)
		table := [][]string{{"before", "url", "after"}}
		for i := range rapid.IntRange(1, 5).Draw(t, "rows") {
			table = append(table, []string{text.Draw(t, "before"), fmt.Sprint("x://h/", i), text.Draw(t, "after")})
		}
		var in bytes.Buffer
		w := csv.NewWriter(&in)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(separators)).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		written := w.WriteAll(table)
		out, copied := copySheet(in.String(), "url", "")
		r := csv.NewReader(strings.NewReader(out))
		r.Comma = w.Comma
		got, read := r.ReadAll()
		for i := range table {
			table[i] = append(table[i], fmt.Sprint("s/", i-1), "")
		}
		table[0][3], table[0][4] = "short_url", "error"
		if err := errors.Join(written, copied, read); err != nil || !slices.EqualFunc(got, table, slices.Equal) {
			t.Fatalf("%q became %q: %v", in.String(), out, err)
		}
	})
}

// FuzzSheet requires that the rows are the file, with nothing lost or doubled.
func FuzzSheet(f *testing.F) {
	f.Add("sep=;\nn;url\n\"a\nb\";x://h/1\n\"c;x://h/2\r", "url")
	f.Add("url,short_url,error\nx://h/1\n,,,,\n", "")
	f.Add("a\tx://h/1\n", "2")
	f.Fuzz(func(t *testing.T, in, column string) {
		sheet, err := new(Reader).OpenSheet(strings.NewReader(in), column, io.Discard)
		if mark, _ := byteOrderMark([]byte(in), nil); err != nil || mark != "" {
			return
		}
		var read strings.Builder
		row, err := sheet.Next()
		for ; err == nil; row, err = sheet.Next() {
			if read.WriteString(row.Raw); sheet.Write(row, "s", "e") != nil {
				t.Fatal("a write failed")
			}
		}
		if errors.Is(err, io.EOF) && read.String() != in {
			t.Errorf("read %q", read.String())
		}
	})
}
