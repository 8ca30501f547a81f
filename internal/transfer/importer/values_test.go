package importer

import (
	"encoding/csv"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hopring/internal/transfer/exporter"
	"hopring/internal/wire"
	"hopring/store"
)

func TestDates(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2024-08-15T15:03:56Z": {
			"2024-08-15T11:03:56-04:00", "2024-08-15 15:03:56", "2024-08-15t15:03:56z", "2024-08-15T20:33:56+0530", "2024-08-15 17:03:56+02",
			"2024-08-15 17:03:56 +0200 CEST", "2024/8/15 15:03:56 UTC", "15.08.2024 15:03:56", "15/08/2024 15:03:56", "8/15/24, 3:03:56\u202fPM",
			"Thu, 15 Aug 2024 15:03:56 GMT", "Thu Aug 15 2024 17:03:56 GMT+0200 (Central European Summer Time)", "Thu Aug 15 15:03:56 UTC 2024",
			"August 15th, 2024 at 3:03:56 p.m.", "20240815T150356Z", "20240815150356", "1723734236", "1723734236000", "45519.627731481",
		},
		"2024-02-01T00:00:00Z":    {"2024-02-01", "20240201", "1.2.2024", "01-Feb-24", "Feb 1, 2024 12:00 AM", "2024年2月1日", "45323"},
		"2024-02-01T12:30:00.25Z": {"2024-02-01 12:30:00,250", "1 Feb 2024 12:30:00.25 pm"},
		"0001-01-01T00:00:00Z":    {"0000-00-00 00:00:00"},
		"": {
			"soon", "2024", "2024-02-30", "2024-13-01", "2024-02-01 25:00", "2024-02-01 13:00 pm", "2024-02-01 10:00 EST",
			"Aug 2024", "15:03", "2024-02-01 10:00 +99", "1 Mai 2024", "inf",
		},
	} {
		for _, text := range spellings {
			got, err := (&dates{zone: time.UTC}).parse(Position{}, text)
			if (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339Nano) != want {
				t.Errorf("%q: got %s, %v; want %q", text, got, err, want)
			}
		}
	}
}

func FuzzDate(f *testing.F) {
	f.Add("8/15/24, 3:03:56 PM GMT+2")
	f.Add("20240815T150356Z")
	f.Fuzz(func(t *testing.T, text string) {
		if date, err := (&dates{zone: time.UTC}).parse(Position{}, text); err == nil {
			if _, err := date.MarshalJSON(); err != nil {
				t.Errorf("%q would fail its whole batch: %v", text, err)
			}
		}
	})
}

func TestCounts(t *testing.T) {
	for want, spellings := range map[int64][]string{
		12000:   {"12000", "12,000", "12.000", "12 000", "12\u202f000", "12'000", "12000.0", "12.000,00", "1.2E+04", "1,2E+04"},
		1234567: {"1,234,567", "12,34,567"},
		-1:      {"-3", "1.5", "1,23", "12k", "1e99", "inf"},
	} {
		for _, text := range spellings {
			if got, err := parseCount(text); (err != nil) != (want < 0) || err == nil && got != want {
				t.Errorf("%q: got %d, %v", text, got, err)
			}
		}
	}
}

func FuzzSplitRowAgreesWithEncodingCSV(f *testing.F) {
	f.Add("a", "b \"c\",\nd")
	f.Fuzz(func(t *testing.T, a, b string) {
		var text strings.Builder
		if err := csv.NewWriter(&text).WriteAll([][]string{{a, b}, {"next"}}); err != nil || text.Len() >= maxRow {
			return
		}
		cells, length, err := splitRow([]byte(text.String()), ',')
		if err != nil || !slices.Equal(cells, []string{a, b}) || text.String()[length:] != "next\n" {
			t.Errorf("%q: got %q, %v", text.String(), cells, err)
		}
	})
}

func TestExportsReadBackAndHoldNoFormula(t *testing.T) {
	awkward := rapid.StringOfN(rapid.RuneFrom([]rune("=+-@'\" ,;|[]#\t\r\nNULé1")), 0, 8, -1)
	label := rapid.StringMatching(`[-=@'"|\[,;a]([-=@'"|\], ;a]{0,4}a)?`)
	rapid.Check(t, func(t *rapid.T) {
		link := wire.Record{
			Code:    rapid.SampledFrom([]string{"-a", "0012", "NULL", "a/1", "v1.2", "茶", "c#", "a%41", "@me", "why?"}).Draw(t, "code"),
			LongURL: "https://example.com/" + label.Draw(t, "path"), Title: awkward.Draw(t, "title"), Owner: label.Draw(t, "owner"),
			Tags:      append([]string(nil), rapid.SliceOfN(label, 0, 3).Draw(t, "tags")...),
			CreatedAt: time.UnixMilli(rapid.Int64Range(0, 4e12).Draw(t, "created")).UTC(), RedirectStatus: 308,
			Disabled: rapid.Bool().Draw(t, "disabled"), ForwardQuery: true, ImportedClicks: rapid.Int64Range(0, 1e12).Draw(t, "clicks"),
		}
		first := wire.ExportLine{Format: wire.PlainExport}
		if rapid.Bool().Draw(t, "decides") {
			other := "https://example.com/" + label.Draw(t, "other")
			first = wire.ExportLine{Format: wire.FeaturedExport, Features: []string{"rules"}}
			link.Rules = []store.Rule{{If: store.Conditions{Query: map[string]string{"conditions": awkward.Draw(t, "value")}, From: link.CreatedAt}, LongURL: other}}
			link.Split, link.Nearest = []store.Share{{LongURL: other, Weight: 7}}, []store.Place{{LongURL: other, Lat: rapid.Float64Range(-90, 90).Draw(t, "lat")}}
			link.StartsAt, link.FallbackURL, link.PasswordHash, link.ForwardPath = link.CreatedAt, other, "$2a$10$./x", true
			link.MaxClicks, link.SpentClicks = rapid.Int64Range(1, 1e15).Draw(t, "limit"), rapid.Int64Range(0, 1e15).Draw(t, "spent")
		}
		var table, lines strings.Builder
		for out, write := range map[*strings.Builder]exporter.Writer{&table: exporter.CSV(&table, "https://sho.rt/go"), &lines: exporter.JSONLines(&lines)} {
			for _, line := range []wire.ExportLine{first, {Record: link}, {End: &wire.ExportCounts{Links: 1}}} {
				if err := write(line); err != nil {
					t.Fatal(err)
				}
			}
			if rows, err := readAll(out.String(), Options{}); err != nil || len(rows) != 1 || !reflect.DeepEqual(rows[0].link, link) {
				t.Fatalf("%s\ncame back as %+v, %v", out, rows, err)
			}
		}
		if rows, _ := readAll(table.String(), mapped("code=")); len(rows) != 1 || rows[0].link.Code != "go/"+link.Code {
			t.Fatalf("the short link in %s leads to %+v", &table, rows)
		}
		for _, separator := range ",;\t" {
			sheet := csv.NewReader(strings.NewReader(table.String()))
			sheet.Comma, sheet.LazyQuotes, sheet.FieldsPerRecord = separator, true, -1
			rows, err := sheet.ReadAll()
			if err != nil {
				t.Fatal(err)
			}
			for _, cell := range slices.Concat(rows...) {
				if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@") == 0 {
					t.Fatalf("split at %q, %s has the formula %q", separator, &table, cell)
				}
			}
		}
	})
}
