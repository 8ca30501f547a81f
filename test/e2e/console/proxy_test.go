package console

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

// A proxy stands between the browser and a real node, where it can hold a request up or spoil it.
type proxy struct {
	*httptest.Server
	mu     sync.Mutex
	node   http.Handler
	faults map[string]fault
}

// A fault answers a request in the proxy's place. Next is the node.
type fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

func newProxy(t *testing.T) *proxy {
	p := &proxy{faults: map[string]fault{}}
	p.Server = httptest.NewServer(p)
	t.Cleanup(func() { p.CloseClientConnections(); p.Close() })
	return p
}

func forwardTo(node *testnode.Node) http.Handler {
	target, _ := url.Parse(node.URL) // made of an address
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	return forward
}

func (p *proxy) leadTo(node http.Handler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.node = node
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	handler := p.node
	for start, spoil := range p.faults {
		if strings.HasPrefix(r.Method+" "+strings.TrimPrefix(r.URL.Path, "/api/v1/"), start) {
			node := p.node
			handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { spoil(w, r, node) })
		}
	}
	p.mu.Unlock()
	handler.ServeHTTP(w, r)
}

// spoil gives a fault the calls that start as "POST urls" does, until mend is called.
func (p *proxy) spoil(start string, f fault) (mend func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults[start] = f
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.faults, start)
	}
}

// hold keeps calls waiting until release is called, and then passes them on.
func (p *proxy) hold(t *testing.T, start string) (release func()) {
	released := make(chan struct{})
	mend := p.spoil(start, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		<-released
		next.ServeHTTP(w, r)
	})
	release = sync.OnceFunc(func() { mend(); close(released) })
	t.Cleanup(release)
	return release
}

// loseAnswer lets the node do the work, and answers as a proxy that has tired of waiting.
func loseAnswer(w http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	http.Error(w, "<h1>Gateway Timeout</h1>", http.StatusGatewayTimeout)
}

// proxiedTab is signed in as the admin of an empty node.
func proxiedTab(t *testing.T, args ...string) (tab, *proxy) {
	testenv.Full(t)
	node, p := testnode.New(t, append([]string{"--base-url", "https://go.example", "--click-flush", "200ms"}, args...)...), newProxy(t)
	// With fewer cores a node rests after hashing a password, and on a slow machine refuses the next one.
	node.Env = []string{"GOMAXPROCS=4"}
	node.Start()
	p.leadTo(forwardTo(node))
	b := openTab(t, node)
	b.do(chromedp.Navigate(p.URL + "/console/"))
	b.signIn(testnode.AdminKey)
	return b, p
}
