package load

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"hopring/bench/internal/workload"
)

func TestEachNewTLSConnectionShakesHandsInFullWithTheGivenHost(t *testing.T) {
	var full atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS.ServerName == "example.com" && r.Host == "example.com:443" && !r.TLS.DidResume {
			full.Add(1)
		}
		http.Redirect(w, r, workload.Destination(0), http.StatusFound)
	}))
	defer server.Close()
	headers := http.Header{"Host": {"example.com:443"}}
	u, _ := ParseURL(server.URL)
	target := NewTarget(u, headers)
	defer target.Close()
	target.tls.RootCAs = x509.NewCertPool()
	target.tls.RootCAs.AddCert(server.Certificate())
	if status, err := target.Probe(t.Context(), "/a", time.Minute); status != http.StatusFound {
		t.Fatal(status, err)
	}
	w, _ := workload.New([]workload.Link{{Code: "a", LongURL: workload.Destination(0)}}, workload.Options{Headers: headers})
	result := Run(t.Context(), Phase{
		Targets: []*Target{target}, Connections: 2, NewConnections: true, Timeout: time.Minute, Requests: 20,
		Workload: w, Next: w.Next, Interval: time.Second, OnInterval: func(time.Duration, *Tally) {},
	})
	if result.Outcomes[workload.Right] != 20 || full.Load() != 21 {
		t.Errorf("%d full handshakes, %q", full.Load(), result.Examples)
	}
}
