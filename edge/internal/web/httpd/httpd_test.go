package httpd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/web/quick"
	"hopring/internal/testkit/testenv"
)

const bodyLimit = 4 << 20

type fixture struct {
	*Server
	t       testing.TB
	entered chan struct{}
	release chan struct{}
	tried   atomic.Int64
}

// onBothPaths runs a test with and without the quick path, which must keep every bound.
func onBothPaths(t *testing.T, maxConns int, test func(*testing.T, *fixture)) {
	t.Run("plain", func(t *testing.T) { t.Parallel(); test(t, start(t, maxConns, false)) })
	t.Run("quick", func(t *testing.T) { t.Parallel(); test(t, start(t, maxConns, true)) })
}

func start(t testing.TB, maxConns int, quickly bool) *fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{t: t, entered: make(chan struct{}, 8), release: make(chan struct{})}
	var server atomic.Pointer[Server]
	refuse := func(ctx *fasthttp.RequestCtx, status int, cause string) { ctx.Error(cause, status) }
	cfg := Config{MaxConns: maxConns, Log: slog.New(slog.DiscardHandler), Refuse: refuse, Handler: func(ctx *fasthttp.RequestCtx) {
		switch string(ctx.Path()) {
		case "/panic":
			panic("bug")
		case "/wait":
			f.entered <- struct{}{}
			<-f.release
		case "/huge":
			ctx.SetBodyStream(io.LimitReader(zeros{}, 1<<40), -1)
		case "/large":
			ctx.SetBody(make([]byte, 16<<20))
		case "/echo", "/later":
			ctx.Response.Header.SetBytesV("Location", ctx.URI().PathOriginal())
			fmt.Fprintf(ctx, "%s %s %s %q %s", ctx.Method(), ctx.Host(), ctx.URI().QueryString(), ctx.Request.Header.RawHeaders(), ctx.RemoteIP())
		case "/body":
			done, err := server.Load().ReadBody(ctx, bodyLimit)
			defer done()
			if unread, ok := errors.AsType[*BodyError](err); ok {
				refuse(ctx, unread.Status, unread.Cause)
			} else {
				fmt.Fprint(ctx, len(ctx.PostBody()))
			}
		}
	}}
	if quickly {
		cfg.Try = func(ctx *fasthttp.RequestCtx) quick.Verdict {
			switch string(ctx.Path()) {
			case "/huge", "/body":
				return quick.Pass
			case "/wait", "/later":
				return quick.Waits
			}
			f.tried.Add(1)
			cfg.Handler(ctx)
			return quick.Answered
		}
	}
	f.Server = Serve(listener, cfg)
	server.Store(f.Server)
	t.Cleanup(func() {
		if !f.closing.Load() {
			_ = f.Shutdown(t.Context(), 0) // the context has ended, which cuts what is left
		}
	})
	return f
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

type client struct {
	net.Conn
	t  testing.TB
	in *bufio.Reader
}

func (f *fixture) dial(first string) client {
	socket, err := net.Dial("tcp", f.listener.Addr().String())
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(time.Minute))
	return client{socket, f.t, bufio.NewReader(socket)}.send(first)
}

func (c client) send(text string) client {
	c.t.Helper()
	if _, err := io.WriteString(c, text); err != nil {
		c.t.Fatal(err)
	}
	return c
}

func (c client) expect(status int, text string) (closing bool) {
	c.t.Helper()
	response, err := http.ReadResponse(c.in, nil)
	if err != nil {
		c.t.Fatalf("want %d: %v", status, err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), text) {
		c.t.Errorf("got %d %q, want %d with %q", response.StatusCode, body, status, text)
	}
	return response.Close
}

func (c client) expectEnd() {
	c.t.Helper()
	if _, err := io.Copy(io.Discard, c.in); errors.Is(err, context.DeadlineExceeded) || err != nil && strings.Contains(err.Error(), "timeout") {
		c.t.Error("the connection stayed open")
	}
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: h\r\n\r\n" }

func post(path string, size int) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: h\r\nContent-Length: %d\r\n\r\n", path, size)
}

func chunked(size int) string {
	return fmt.Sprintf("POST /body HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", size, strings.Repeat("x", size))
}

// awaitPhases waits until so many connections are in each phase.
func (f *fixture) awaitPhases(want map[phase]int) {
	f.t.Helper()
	testenv.Eventually(f.t, time.Minute, fmt.Sprint("phases ", want), func() bool {
		got := map[phase]int{}
		f.conns.interrupt(func(p phase, _ time.Duration) bool { got[p]++; return false })
		return fmt.Sprint(got) == fmt.Sprint(want)
	})
}

func (f *fixture) pass(d time.Duration) { f.conns.clock.Add(d.Milliseconds()) }

func TestBadRequestsGetAnAnswerThatNamesTheCause(t *testing.T) {
	onBothPaths(t, 100, func(t *testing.T, f *fixture) {
		f.dial("GET / HTTP/1.1\r\nHost: h\r\nCookie: "+strings.Repeat("c", 16<<10)+"\r\n\r\n").expect(200, "")
		f.dial("GET / HTTP/1.1\r\nHost: h\r\nCookie: "+strings.Repeat("c", 64<<10)+"\r\n\r\n").expect(431, "24 KiB")
		f.dial("nonsense\r\n\r\n").expect(400, "not valid HTTP")
		f.dial(get("/panic")).expect(500, "bug")
		f.dial(post("/body", 1<<40)).send(strings.Repeat("x", 1<<20)).expect(413, "limit")
		f.dial(chunked(bodyLimit+1)).expect(413, "limit")
	})
}

func TestBodiesAreReadWholeAndConnectionsReused(t *testing.T) {
	onBothPaths(t, 100, func(t *testing.T, f *fixture) {
		c := f.dial("")
		for _, size := range []int{0, 10, freeBody, freeBody + 1, bodyLimit} {
			for _, request := range []string{post("/body", size) + strings.Repeat("x", size), chunked(max(size, 1))} {
				if c.send(request).expect(200, strings.TrimPrefix(fmt.Sprint(size), "0")) {
					t.Fatalf("closed after %d bytes", size)
				}
			}
		}
		if held := f.bodies.Load(); held != 0 {
			t.Errorf("%d bytes are still held", held)
		}
		// An unread body must never be taken for the next request.
		smuggled := strings.Repeat(get("/panic"), 2000)
		if c.send(post("/", len(smuggled))+smuggled).expect(200, "") {
			if rest, _ := io.ReadAll(c.in); len(rest) > 0 {
				t.Errorf("answered the body: %q", rest)
			}
		} else {
			c.send(get("/")).expect(200, "")
		}
	})
}

func TestLargeBodiesShareABudget(t *testing.T) {
	onBothPaths(t, 100, func(t *testing.T, f *fixture) {
		f.bodies.Store(bodyBudget)
		f.dial(post("/body", 1<<20)+strings.Repeat("x", 1<<20)).expect(503, "large requests")
		f.dial(post("/body", 100)+strings.Repeat("x", 100)).expect(200, "100")
	})
}

func TestSlowAndSilentClientsTimeOut(t *testing.T) {
	onBothPaths(t, 100, func(t *testing.T, f *fixture) {
		silent, slowHead, slowBody := f.dial(""), f.dial("GET / HT"), f.dial(post("/body", 1<<20)+strings.Repeat("x", 20<<10))
		kept, busy, deaf := f.dial(get("/")), f.dial(get("/wait")), f.dial(get("/huge"))
		kept.expect(200, "")
		f.awaitPhases(map[phase]int{fresh: 1, reading: 2, idle: 1, working: 1, writing: 1})

		f.pass(requestTimeout)
		slowHead.expect(408, "too long")
		slowBody.expect(408, "too long")
		silent.expectEnd()
		kept.send(get("/")).expect(200, "")

		testenv.Eventually(t, time.Minute, "all but the busy one to end", func() bool {
			f.pass(idleTimeout)
			open, _ := f.Conns()
			return open == 1
		})
		kept.expectEnd()
		deaf.expectEnd()
		close(f.release)
		busy.expect(200, "")
	})
}

func TestSilentConnectionsMakeRoomBeforeAPoolDoes(t *testing.T) {
	onBothPaths(t, 4, func(t *testing.T, f *fixture) {
		pooled := f.dial(get("/"))
		pooled.expect(200, "")
		f.awaitPhases(map[phase]int{idle: 1})
		f.pass(time.Second)
		for range 3 {
			f.dial("")
		}
		f.awaitPhases(map[phase]int{idle: 1, fresh: 3})
		f.pass(time.Second)
		f.dial(get("/")).expect(200, "")
		f.awaitPhases(map[phase]int{idle: 2, fresh: 2})
		pooled.send(get("/")).expect(200, "")
		if open, evicted := f.Conns(); open != 4 || evicted != 1 {
			t.Errorf("%d open and %d evicted", open, evicted)
		}
	})
}

func TestServersBesideEachOtherShareOneBound(t *testing.T) {
	onBothPaths(t, 2, func(t *testing.T, f *fixture) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		cfg := f.cfg
		cfg.Beside = f.Server
		other := &fixture{t: t, Server: Serve(listener, cfg)}
		defer func() { _ = other.Shutdown(context.Background(), 0) }()
		f.dial(get("/")).expect(200, "")
		other.dial(get("/")).expect(200, "")
		f.awaitPhases(map[phase]int{idle: 2})
		f.pass(time.Second)
		other.dial(get("/")).expect(200, "")
		// The quick path answers before it counts a connection.
		testenv.Eventually(t, time.Minute, "an eviction", func() bool { _, evicted := f.Conns(); return evicted > 0 })
		f.awaitPhases(map[phase]int{idle: 2})
		twice, _ := other.Conns()
		if open, evicted := f.Conns(); open != 2 || evicted != 1 || twice != 0 {
			t.Errorf("%d open, %d evicted and %d counted twice", open, evicted, twice)
		}
	})
}

func TestShutdownFinishesRequestsAndEndsConnectionsPolitely(t *testing.T) {
	onBothPaths(t, 100, func(t *testing.T, f *fixture) {
		kept, busy := f.dial(get("/")), f.dial(get("/wait"))
		kept.expect(200, "")
		<-f.entered
		result := make(chan error)
		go func() { result <- f.Shutdown(t.Context(), time.Hour) }()
		testenv.Eventually(t, time.Minute, "the shutdown to begin", f.closing.Load)
		close(f.release)
		if !busy.expect(200, "") || !kept.send(get("/")).expect(200, "") {
			t.Error("an answer did not say that the connection closes")
		}
		if err := <-result; err != nil {
			t.Error(err)
		}
	})
}

func TestAHalfSentRequestDoesNotBlockShutdown(t *testing.T) {
	onBothPaths(t, 100, func(t *testing.T, f *fixture) {
		f.dial("")
		f.dial("GET / HT")
		f.awaitPhases(map[phase]int{fresh: 1, reading: 1})
		f.pass(3 * time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := f.Shutdown(ctx, 0); err != nil {
			t.Error(err)
		}
	})
}

func TestABodyThatCameFastMayNotStall(t *testing.T) {
	onBothPaths(t, 100, func(t *testing.T, f *fixture) {
		stalled := f.dial(post("/body", bodyLimit) + strings.Repeat("x", bodyLimit-1))
		steady := f.dial(post("/body", 40*minRate))
		testenv.Eventually(t, time.Minute, "the body to be read", func() bool { return f.bodies.Load() >= bodyLimit/2 })
		for range 10 {
			steady.send(strings.Repeat("x", 4*minRate))
			time.Sleep(20 * time.Millisecond)
			f.pass(2 * time.Second)
		}
		steady.expect(200, fmt.Sprint(40*minRate))
		_ = stalled.SetDeadline(time.Now().Add(20 * time.Second)) // less than its bytes would take at minRate
		stalled.expect(408, "too long")
	})
}
