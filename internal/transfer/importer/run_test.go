package importer

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"hopring/internal/client"
	"hopring/internal/wire"
)

// A node whose store fails some rows: they are sent again, and never reported as refused.
func TestRowsThatTheStoreFailsAreRetried(t *testing.T) {
	for failures, want := range map[int]string{1: "a b c", maxStalls: "a c"} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			left := failures
			node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				var batch wire.ImportBatch
				var answer wire.ImportResults
				_ = json.NewDecoder(r.Body).Decode(&batch)
				for _, link := range batch.Links {
					result := wire.ImportResult{Status: http.StatusCreated}
					if link.Code == "b" && left > 0 {
						left--
						result = wire.ImportResult{Status: 503, Error: wire.Problemf(503, "no quorum")}
					}
					answer.Results = append(answer.Results, result)
				}
				_ = json.NewEncoder(w).Encode(answer)
			}))
			defer node.Close()
			c, _ := client.New(node.URL, "")
			reader, _ := NewReader(Options{})
			file, err := reader.Open(t.Context(), strings.NewReader("code,url\na,x:1\nb,x:2\nc,x:3\n"))
			if err != nil {
				t.Fatal(err)
			}
			var imported []string
			run := Run{Client: c, Note: func(string) {}, Report: func(results []Result) error {
				for _, result := range results {
					imported = append(imported, result.Code+result.Reason)
				}
				return nil
			}}
			err = run.Import(t.Context(), file)
			if got := strings.Join(imported, " "); got != want || (wire.StatusOf(err) == 503) != (failures == maxStalls) {
				t.Errorf("imported %q, with error %v", got, err)
			}
		})
	}
}

func TestWhatANodeFindsDifferentIsReported(t *testing.T) {
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(wire.ImportResults{Results: []wire.ImportResult{{Status: http.StatusOK, Differs: []string{"title"}}}})
	}))
	defer node.Close()
	c, _ := client.New(node.URL, "")
	reader, _ := NewReader(Options{})
	file, err := reader.Open(t.Context(), strings.NewReader("code,url\na,x:1\n"))
	if err != nil {
		t.Fatal(err)
	}
	var got []Result
	run := Run{Client: c, Report: func(results []Result) error { got = append(got, results...); return nil }}
	if err := run.Import(t.Context(), file); err != nil || len(got) != 1 || got[0].Outcome != Present || strings.Join(got[0].Differs, ",") != "title" {
		t.Errorf("got %+v, %v", got, err)
	}
}

// The node has a real one's bound on a body, and time for 14 passwords in each.
func TestLargeLinksAndManyPasswordsAllGoIn(t *testing.T) {
	t.Parallel()
	var file strings.Builder
	const large, protected = 60, 40
	file.WriteString("code,url,password,ios\n")
	for i := range large {
		fmt.Fprintf(&file, "l%d,x:a,,x:%s\n", i, strings.Repeat("&", 14_000))
	}
	for i := range protected {
		fmt.Fprintf(&file, "p%d,x:a,secret %[1]d,\n", i)
	}
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var batch wire.ImportBatch
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 4<<20)).Decode(&batch); err != nil {
			t.Error(err)
		}
		var answer wire.ImportResults
		passwords := 0
		for _, link := range batch.Links {
			result := wire.ImportResult{Status: http.StatusCreated}
			if link.Password != "" {
				if passwords++; passwords > 14 {
					result = wire.ImportResult{Status: 503, Error: wire.Problemf(503, "not tried")}
				}
			}
			answer.Results = append(answer.Results, result)
		}
		if passwords > batchPasswords {
			t.Errorf("a batch has %d passwords", passwords)
		}
		_ = json.NewEncoder(w).Encode(answer)
	}))
	defer node.Close()
	c, _ := client.New(node.URL, "")
	reader, _ := NewReader(Options{})
	opened, err := reader.Open(t.Context(), strings.NewReader(file.String()))
	if err != nil {
		t.Fatal(err)
	}
	var got []Result
	run := Run{Client: c, Note: func(string) {}, Report: func(results []Result) error { got = append(got, results...); return nil }}
	err = run.Import(t.Context(), opened)
	if err != nil || len(got) != large+protected || slices.ContainsFunc(got, func(r Result) bool { return r.Outcome != Imported }) {
		t.Errorf("got %+v, %v", got, err)
	}
}
