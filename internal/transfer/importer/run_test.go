package importer

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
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
