package httpd

import (
	"io"
	"net"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
)

var date = regexp.MustCompile(`\r\nDate: [^\r]*`)

// converse sends the pieces a moment apart, and returns all that the server says.
func (f *fixture) converse(t *testing.T, pieces ...string) string {
	c, err := net.Dial("tcp", f.listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	_ = c.SetDeadline(time.Now().Add(time.Minute))
	for _, piece := range pieces {
		_, _ = io.WriteString(c, piece) // the server may have hung up
		time.Sleep(100 * time.Microsecond)
	}
	_ = c.(*net.TCPConn).CloseWrite()
	said, err := io.ReadAll(c)
	if timeout, ok := err.(net.Error); ok && timeout.Timeout() { //nolint:errorlint // it is not wrapped
		t.Fatalf("the connection stayed open after %q", said)
	}
	return date.ReplaceAllString(string(said), "")
}

func FuzzTheQuickPathAnswersAsFasthttpDoes(f *testing.F) {
	requests := []string{
		get("/echo?a=b"), get("/later#x"), get("/"), get("/panic"), get("http://other/echo"), get("//echo"), get("/a\x7fb"),
		"HEAD /echo HTTP/1.1\r\nHost: h\r\n\r\n",
		"GET /echo HTTP/1.0\r\nHost: h\r\n\r\n",
		"GET /echo HTTP/1.0\r\n\r\n",
		"GET /later HTTP/1.0\r\nHost: h\r\nConnection: Keep-Alive\r\n\r\n",
		"GET /echo HTTP/1.1\r\n\r\n",
		"GET /echo HTTP/1.1\nHost: h\n\n",
		"GET /echo HTTP/1.1\r\nHost: a@h\r\n\r\n",
		"GET /echo HTTP/1.1\r\nHost: [h\r\n\r\n",
		"GET /echo HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n",
		"GET /echo HTTP/1.1\r\nHost: h\r\nx-folded: a\r\n b\r\n\r\n",
		"GET /body HTTP/1.1\r\nHost: h\r\nx-folded: a\r\n b\r\n\r\n",
		"GET /echo HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\n\r\n",
		"GET /echo HTTP/1.1\r\nHost: h\r\nContent-Length: 27\r\n\r\n",
		"GET /echo HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n",
		post("/body", 3) + "abc", chunked(5), "\r\n", "nonsense\r\n\r\n",
	}
	for i, first := range requests {
		f.Add(first, get("/echo"), uint16(0), uint16(0))
		f.Add(get("/later"), first, uint16(i), uint16(len(first)-1))
	}
	plain, quick := start(f, 1000, false), start(f, 1000, true)
	f.Fuzz(func(t *testing.T, first, second string, a, b uint16) {
		if text := strings.ToLower(first + second); strings.Contains(text, "wait") || strings.Contains(text, "huge") || strings.Contains(text, "%") {
			return // these could name an answer without an end
		}
		i, j := int(a)%(len(first)+1), int(b)%(len(second)+1)
		want := plain.converse(t, first+second)
		if got := quick.converse(t, first[:i], first[i:], second[:j], second[j:]); got != want {
			t.Errorf("the quick path says\n%q\nand fasthttp\n%q", got, want)
		}
	})
}

func TestIdleConnectionsHoldNoGoroutineWhateverTheyAsked(t *testing.T) {
	f, before := start(t, 1000, true), runtime.NumGoroutine()
	var clients []client
	for range 100 {
		for _, request := range []string{get("/"), get("/later"), post("/body", 1) + "x"} {
			clients = append(clients, f.dial(request))
			clients[len(clients)-1].expect(200, "")
		}
	}
	testenv.Eventually(t, time.Minute, "the goroutines to end", func() bool { return runtime.NumGoroutine() < before+10 })
	for _, c := range clients {
		c.send(get("/")).expect(200, "")
	}
	if open, _ := f.Conns(); open != 300 || f.tried.Load() != 400 {
		t.Errorf("%d connections are open, and %d answers were quick", open, f.tried.Load())
	}
	for _, c := range clients {
		c.Close()
	}
	f.awaitPhases(map[phase]int{})
}

func TestNeitherAMissNorADeafClientHoldsOthersUp(t *testing.T) {
	f := start(t, 100, true)
	var waiting, deaf []client
	for range 2 * runtime.GOMAXPROCS(0) {
		waiting, deaf = append(waiting, f.dial(get("/wait"))), append(deaf, f.dial(get("/large")))
		<-f.entered
	}
	f.awaitPhases(map[phase]int{working: len(waiting), writing: len(deaf)})
	f.dial(get("/echo")).expect(200, "127.0.0.1")
	deaf[0].send(get("/echo")).expect(200, strings.Repeat("\x00", 16<<20))
	deaf[0].expect(200, "GET")
	f.awaitPhases(map[phase]int{working: len(waiting), writing: len(deaf) - 1, idle: 2})
	f.pass(writeTimeout)
	f.awaitPhases(map[phase]int{working: len(waiting), idle: 2})
	close(f.release)
	for _, c := range waiting {
		c.expect(200, "")
	}
}

// An event that went missing between goroutines would leave a request without its answer.
func TestEveryRequestIsAnsweredAsConnectionsChangeHands(t *testing.T) {
	f := start(t, 1000, true)
	var running sync.WaitGroup
	for i := range 40 {
		running.Go(func() {
			for range 5 {
				c := f.dial("")
				for j := range 30 {
					c.send([]string{get("/"), get("/later"), post("/body", 0), get("/") + get("/later")}[(i+j)%4]).expect(200, "")
					if (i+j)%4 == 3 {
						c.expect(200, "")
					}
				}
				c.Close()
			}
		})
	}
	running.Wait()
	f.awaitPhases(map[phase]int{})
}

func TestAClientThatHasOnlyConnectedOutlivesTheListener(t *testing.T) {
	f := start(t, 100, true)
	early, result := f.dial(""), make(chan error)
	time.Sleep(f.ExpectShutdown())
	f.awaitPhases(map[phase]int{fresh: 1})
	go func() { result <- f.Shutdown(t.Context(), time.Hour) }()
	testenv.Eventually(t, time.Minute, "the listener to close", func() bool {
		c, err := net.Dial("tcp", f.listener.Addr().String())
		return err != nil || c.Close() != nil
	})
	if !early.send(get("/")).expect(200, "") {
		t.Error("the answer did not say that the connection closes")
	}
	if err := <-result; err != nil {
		t.Error(err)
	}
}
