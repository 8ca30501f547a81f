package linkcheck

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"hopring/edge/internal/outgoing"
)

func TestRequests(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/endless":
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 4096))
			}
		case "/hang":
			hanging(w, r)
		case "/drop":
			panic(http.ErrAbortHandler)
		case "/moved":
			answering(301, "Location", `..\a b?ü=%zz#part`)(w, r)
		case "/busy":
			answering(503, "Retry-After", "999999999")(w, r)
		default:
			fmt.Fprint(w, r.Method, " ", r.URL.RequestURI(), " ", r.UserAgent())
		}
	})
	server, secure := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	defer server.Close()
	secure.Config.ErrorLog, secure.EnableHTTP2 = log.New(io.Discard, "", 0), true
	secure.StartTLS()
	defer secure.Close()
	loopback := outgoing.Dialer{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}.Client(1).Transport
	get := func(transport http.RoundTripper, url string, limit int64) answer {
		patience := time.Minute
		if strings.HasSuffix(url, "/hang") {
			patience = 100 * time.Millisecond
		}
		p, _ := parsePage(url)
		return New(Config{Transport: transport, UserAgent: Agent}).get(t.Context(), p, limit, time.Now().Add(patience))
	}
	for _, c := range []struct {
		got, want answer
	}{
		{get(loopback, server.URL+"/a/../b%2F?c=%zz#d", 99), answer{Status: 200, body: []byte("GET /b%2F?c=%zz " + Agent)}},
		{get(loopback, server.URL+"//a", 99), answer{Status: 200, body: []byte("GET //a " + Agent)}},
		{get(secure.Client().Transport, secure.URL+"//a?b", 99), answer{Status: 200, body: []byte("GET //a?b " + Agent)}},
		{get(loopback, server.URL+"/endless", 0), answer{Status: 200}},
		{get(loopback, server.URL+"/endless", 3), answer{Status: 200, body: make([]byte, 3)}},
		{get(loopback, server.URL+"/moved", 0), answer{Status: 301, Location: server.URL + "/a%20b?%C3%BC=%zz"}},
		{get(loopback, server.URL+"/busy", 0), answer{Status: 503, WaitSeconds: int64(maxShut.Seconds())}},
		{get(loopback, server.URL+"/hang", 0), answer{Trouble: timedOut}},
		{get(loopback, server.URL+"/drop", 0), answer{Trouble: dropped}},
		{get(loopback, secure.URL, 0), answer{Trouble: unknownIssuer}},
		{get(outgoing.Dialer{}.Client(1).Transport, server.URL, 0), answer{Trouble: notPublic}},
	} {
		if got, want := fmt.Sprintf("%+v", c.got), fmt.Sprintf("%+v", c.want); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTroubles(t *testing.T) {
	for err, want := range map[error]trouble{
		os.NewSyscallError("connect", syscall.ENETUNREACH):  offline,
		os.NewSyscallError("socket", syscall.EMFILE):        offline,
		os.NewSyscallError("connect", syscall.ECONNREFUSED): refused,
		&net.DNSError{IsTimeout: true}:                      noLookup,
		&net.DNSError{IsNotFound: true}:                     noSuchHost,
	} {
		if got := troubleOf(&net.OpError{Op: "dial", Err: err}); got != want {
			t.Errorf("%v is %q", err, got)
		}
	}
}

func TestSpellingsOfAHostShareItsTurn(t *testing.T) {
	for url, want := range map[string]string{"https://A.test.:8443/": "a.test", "http://user@a.test": "a.test", "http://0x7f.1/": "127.0.0.1", "http://[::ffff:7f00:1]/": "127.0.0.1"} {
		if p, _ := parsePage(url); p.host != want {
			t.Errorf("%s is on %q", url, p.host)
		}
	}
}
