package client

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hopring/internal/wire"
)

type handler http.HandlerFunc

func (h handler) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	return w.Result(), nil
}

// against returns a client whose requests go straight to h, which plays a node in trouble.
func against(t *testing.T, h handler) *Client {
	c, err := New("http://node.test", "key")
	if err != nil {
		t.Fatal(err)
	}
	c.http.Transport = h
	return c
}

func TestRetries(t *testing.T) {
	for _, c := range []struct {
		req        Request
		status     int
		retryAfter string
		attempts   int
	}{
		{Request{Method: "POST"}, 429, "7", maxAttempts},
		{Request{Method: "GET"}, 503, "7", maxAttempts},
		{Request{Method: "POST", Repeatable: true}, 503, "7", maxAttempts},
		{Request{Method: "POST"}, 503, "7", 1},
		{Request{Method: "GET"}, 429, "3600", 1},
		{Request{Method: "GET"}, 503, "", 1},
		{Request{Method: "GET"}, 302, "7", 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			attempts, began := 0, time.Now()
			err := against(t, func(w http.ResponseWriter, _ *http.Request) {
				attempts++
				w.Header().Set("Retry-After", c.retryAfter)
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
			}).Call(t.Context(), c.req, nil)
			if wire.StatusOf(err) != c.status || attempts != c.attempts || time.Since(began) != time.Duration(attempts-1)*7*time.Second {
				t.Errorf("%+v: %d attempts in %v, %v", c, attempts, time.Since(began), err)
			}
		})
	}
}

func TestACreateWaitsForANodeThatIsStarting(t *testing.T) {
	for _, c := range []struct {
		detail       string
		lasts, waits time.Duration
		made         int
	}{
		{"the node is starting", time.Minute, time.Minute, 1},
		{"the node is starting: it waits for Cassandra", time.Minute, time.Minute, 1},
		{"the node is starting", time.Hour, maxStartup, 0},
		{"the store did not answer", time.Minute, 0, 0}, // the link may have been made
	} {
		synctest.Test(t, func(t *testing.T) {
			made, began := 0, time.Now()
			_, err := against(t, func(w http.ResponseWriter, _ *http.Request) {
				if time.Since(began) < c.lasts {
					w.Header().Set("Retry-After", "1")
					w.WriteHeader(http.StatusServiceUnavailable)
					fmt.Fprintf(w, `{"detail":%q}`, c.detail)
					return
				}
				made++
				fmt.Fprint(w, `{"results":[{"status":201,"link":{}}]}`)
			}).CreateAll(t.Context(), make([]wire.NewLink, 1))
			if late := time.Since(began) - c.waits; made != c.made || (err == nil) != (made == 1) || late < 0 || late > 5*time.Second {
				t.Errorf("%+v: made %d in %v, %v", c, made, time.Since(began), err)
			}
		})
	}
}

func TestSilentServerTimesOut(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			io.WriteString(w, "{") //nolint:errcheck // the client's error is what counts
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}))
	defer server.Close()
	c, _ := New(server.URL, "")
	for _, path := range []string{"/headers", "/body"} {
		err := c.Call(t.Context(), Request{Method: "GET", Path: path, Timeout: 100 * time.Millisecond}, nil)
		if err == nil || !strings.Contains(err.Error(), "nothing came for 100ms") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestServerAddresses(t *testing.T) {
	for server, loopback := range map[string]bool{
		"http://127.0.0.1:8080/": true, "https://[::1]": true, "http://localhost": true,
		"http://localhost.example": false, "http://127.0.0.1.example": false, "http://10.0.0.1": false,
	} {
		if c, err := New(server, ""); err != nil || c.Loopback() != loopback {
			t.Errorf("%s: loopback should be %v (%v)", server, loopback, err)
		}
	}
	for _, server := range []string{"", "localhost:8080", "ftp://a", "http://127.0.0.1@a", "http://a/?b"} {
		if _, err := New(server, ""); err == nil {
			t.Errorf("%q was accepted", server)
		}
	}
}

func TestCreateAllSplitsRepeatsAndKeepsWhatWasMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := map[string]int{}
		c := against(t, func(w http.ResponseWriter, r *http.Request) {
			var in wire.Batch
			var out any
			switch err := json.NewDecoder(r.Body).Decode(&in); {
			case err != nil || in.URLs[0].LongURL == "16":
				w.WriteHeader(http.StatusUnauthorized)
			case len(in.URLs) > 8:
				w.Header().Set("Retry-After", "60")
				w.WriteHeader(http.StatusTooManyRequests)
				out = wire.Problem{Detail: "too many", MaxBatch: 8}
			default:
				var results []wire.Result
				for _, link := range in.URLs {
					result := wire.Result{Status: 201, Link: &wire.Link{Code: link.LongURL}}
					if tries[link.LongURL]++; link.LongURL == "5" && tries["5"] < 3 {
						result = wire.Result{Status: 503, Error: wire.Problemf(503, "down")}
					}
					results = append(results, result)
				}
				out = wire.BatchResults{Results: results}
			}
			if err := json.NewEncoder(w).Encode(out); err != nil {
				t.Error(err)
			}
		})
		var in []wire.NewLink
		for i := range 20 {
			in = append(in, wire.NewLink{LongURL: fmt.Sprint(i)})
		}
		results, err := c.CreateAll(t.Context(), in)
		if len(results) != 16 || wire.StatusOf(err) != 401 || tries["4"] != 1 || tries["5"] != 3 {
			t.Fatalf("%d results, %v, tries %v", len(results), err, tries)
		}
		for i, result := range results {
			if result.Link == nil || result.Link.Code != fmt.Sprint(i) {
				t.Errorf("result %d: %+v", i, result)
			}
		}
	})
}
