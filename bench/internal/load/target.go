package load

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hopring/internal/retry"
)

const probeEvery = 100 * time.Millisecond

// Target is a server that takes load.
type Target struct {
	URL *url.URL
	// WrittenOff is set while a scenario has killed or frozen the server. Its failures are then
	// counted apart, and its latencies are left out.
	WrittenOff atomic.Bool

	headers  http.Header
	tls      *tls.Config
	probes   *http.Client
	rotation atomic.Pointer[rotation]
}

// rotation says whether a target gets requests, until changed is closed.
type rotation struct {
	in      bool
	changed chan struct{}
}

// ParseURL takes http://HOST:PORT, https://HOST:PORT or HOST:PORT.
func ParseURL(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.String() != u.Scheme+"://"+u.Host {
		return nil, fmt.Errorf("expected an address such as http://127.0.0.1:8080, with no path or password")
	}
	return u, nil
}

// NewTarget returns a target that is in rotation. Probes carry the headers, and a Host among them is
// also the name that TLS asks for.
func NewTarget(u *url.URL, headers http.Header) *Target {
	secure := &tls.Config{ServerName: (&url.URL{Host: headers.Get("Host")}).Hostname()}
	t := &Target{URL: u, headers: headers, probes: &http.Client{
		Transport:     &http.Transport{TLSClientConfig: secure},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if u.Scheme == "https" {
		t.tls = secure
	}
	t.rotation.Store(&rotation{true, make(chan struct{})})
	return t
}

// Close ends the connection that probes use.
func (t *Target) Close() { t.probes.CloseIdleConnections() }

// InRotation reports whether the target gets requests.
func (t *Target) InRotation() bool { return t.rotation.Load().in }

func (t *Target) dial(deadline time.Time) (net.Conn, error) {
	dialer := &net.Dialer{Deadline: deadline, KeepAlive: -1} // no connection idles for long enough to need them
	address := net.JoinHostPort(t.URL.Hostname(), cmp.Or(t.URL.Port(), t.URL.Scheme))
	if t.tls != nil {
		return tls.DialWithDialer(dialer, "tcp", address, t.tls)
	}
	return dialer.Dial("tcp", address)
}

// Probe returns the status of a HEAD request, which is never counted as a click.
func (t *Target) Probe(ctx context.Context, path string, timeout time.Duration) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, t.URL.String()+path, nil)
	if err != nil {
		return 0, err
	}
	maps.Copy(req.Header, t.headers)
	req.Host = t.headers.Get("Host")
	resp, err := t.probes.Do(req)
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, resp.Body.Close()
}

// Watch keeps in rotation the targets whose /readyz answers 200, as a load balancer does, and tells
// onChange. It returns once it has asked each, and goes on until stop is called. If none is ready
// the last ones stay, so that an outage shows as failed requests.
func Watch(targets []*Target, timeout time.Duration, onChange func(*Target)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var (
		first, all sync.WaitGroup
		mu         sync.Mutex
		ready      = make([]bool, len(targets))
		started    bool
	)
	apply := func() {
		for i, t := range targets {
			if old := t.rotation.Load(); old.in != ready[i] && slices.Contains(ready, true) {
				t.rotation.Store(&rotation{ready[i], make(chan struct{})})
				close(old.changed)
				if started {
					onChange(t)
				}
			}
		}
	}
	probe := func(i int) {
		status, _ := targets[i].Probe(ctx, "/readyz", timeout)
		mu.Lock()
		defer mu.Unlock()
		if ready[i] = status == http.StatusOK; started && ctx.Err() == nil {
			apply()
		}
	}
	for i := range targets {
		first.Go(func() { probe(i) })
	}
	first.Wait()
	apply()
	started = true
	for i := range targets {
		all.Go(func() {
			for retry.Sleep(ctx, probeEvery) {
				probe(i)
			}
		})
	}
	return func() { cancel(); all.Wait() }
}
