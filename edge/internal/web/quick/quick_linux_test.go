package quick

import (
	"io"
	"net"
	"testing"
	"testing/synctest"

	"github.com/valyala/fasthttp"
)

// watcher tells whether its connection was at work when the usual server got it.
type watcher struct {
	io.Writer
	working bool
	served  chan bool
}

func (w *watcher) Rest(bool)   { w.working = false }
func (w *watcher) Work()       { w.working = true }
func (w *watcher) Serve() bool { w.served <- w.working; return false }
func (w *watcher) Release()    { close(w.served) }

func TestARequestOnItsWayToTheUsualServerIsNotTakenForSilence(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	w := &watcher{served: make(chan bool)}
	loop, err := Start(listener, Config{
		HeaderBytes: 1 << 10, Admit: func(net.Conn) Keeper { return w }, Try: func(*fasthttp.RequestCtx) Verdict { return Pass },
	})
	if err != nil {
		t.Fatal(err)
	}
	defer loop.Close()
	defer loop.StopAccepting()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := io.WriteString(client, "GET /readyz HTTP/1.1\r\nHost: h\r\n\r\n"); err != nil {
		t.Fatal(err)
	}
	if !<-w.served {
		t.Error("it was resting, and so could have been evicted")
	}
	<-w.served
}

func TestEachBurstLeavesNoGoroutineResting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w waiters
		for range 2 {
			next := make(chan waiting, 1)
			if !w.rest(next) {
				t.Fatal("it was not kept for the next request")
			}
			<-next // synctest fails a wait that nothing will end
		}
	})
}
