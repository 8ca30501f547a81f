package client

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"hopring/internal/wire"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := New(server.URL, "")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheDefaultDomainIsNotNamed(t *testing.T) {
	requests := make(chan string, 1)
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- r.URL.RawQuery + string(body)
		fmt.Fprint(w, `{"results":[{"link":{}}]}`)
	})
	for domain, named := range map[string]bool{"": false, "default": false, "a.example": true} {
		c, ctx := c.On(domain), t.Context()
		for name, call := range map[string]func() error{
			"create": func() error { _, err := c.Create(ctx, wire.NewLink{}); return err },
			"batch":  func() error { _, err := c.CreateBatch(ctx, []wire.NewLink{{}}); return err },
			"get":    func() error { _, err := c.Get(ctx, "x"); return err },
			"edit":   func() error { _, err := c.Edit(ctx, "x", nil, 0); return err },
			"delete": func() error { return c.Delete(ctx, "x") },
			"stats":  func() error { _, err := c.Stats(ctx, "x", nil); return err },
		} {
			if err, sent := call(), <-requests; err != nil || strings.Contains(sent, "domain") != named {
				t.Errorf("%s on %q sent %q: %v", name, domain, sent, err)
			}
		}
	}
}

func TestAnAddThatGot503AndTookEffectSucceeds(t *testing.T) {
	for owner, want := range map[string]int{"ann": 0, "bob": http.StatusConflict} {
		t.Run(owner, func(t *testing.T) {
			t.Parallel()
			statuses := make(chan int, 2)
			statuses <- http.StatusServiceUnavailable
			statuses <- http.StatusConflict
			c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodGet {
					fmt.Fprint(w, `{"name":"a.example","state":"active","owners":["ann"]}`)
					return
				}
				status := <-statuses
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(status)
				_ = json.NewEncoder(w).Encode(wire.Problemf(status, "no"))
			})
			d, err := c.AddDomain(t.Context(), wire.NewDomain{Name: "a.example", DomainSettings: wire.DomainSettings{Owners: []string{owner}}})
			if wire.StatusOf(err) != want || want == 0 && d.Name != "a.example" {
				t.Errorf("got %+v, %v", d, err)
			}
		})
	}
}

func TestDomainsReadsEveryPage(t *testing.T) {
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		cursor := r.URL.Query().Get("cursor")
		fmt.Fprintf(w, `{"domains":[{"name":%q}],"next_cursor":%q}`, cursor, map[string]string{"": "a", "a": "b"}[cursor])
	})
	if all, err := c.Domains(t.Context(), false); err != nil || len(all) != 3 || all[2].Name != "b" {
		t.Errorf("got %+v, %v", all, err)
	}
}
