package quick

import (
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/internal/testkit/testenv"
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

func start(t *testing.T, cfg Config) *Loop {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	cfg.HeaderBytes = 1 << 10
	loop, err := Start(listener, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(loop.Close)
	t.Cleanup(loop.StopAccepting)
	return loop
}

// call makes one request on a new connection.
func call(t *testing.T, loop *Loop) {
	client, err := net.Dial("tcp", loop.addr.String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	if _, err := io.WriteString(client, "GET /a HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n"); err != nil {
		t.Fatal(err)
	}
}

func TestARequestOnItsWayToTheUsualServerIsNotTakenForSilence(t *testing.T) {
	w := &watcher{served: make(chan bool)}
	call(t, start(t, Config{Admit: func(net.Conn) Keeper { return w }, Try: func(*fasthttp.RequestCtx) Verdict { return Pass }}))
	if !<-w.served {
		t.Error("it was resting, and so could have been evicted")
	}
	<-w.served
}

func TestOneTurnTakesAllTheConnectionsThatWait(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that no helper takes any
	var tried atomic.Int64
	stuck := make(chan struct{})
	defer close(stuck)
	loop := start(t, Config{Try: func(*fasthttp.RequestCtx) Verdict {
		if tried.Add(1) == 1 {
			<-stuck
		}
		return Answered
	}})
	call(t, loop)
	testenv.Eventually(t, time.Minute, "the loop to be stuck", func() bool { return tried.Load() == 1 })
	const callers = 3 * acceptBatch
	for range callers {
		call(t, loop)
	}
	testenv.Eventually(t, time.Minute, "the callers to queue", func() bool { return loop.queued() == callers })

	loop.acceptSome()
	if taken := tried.Load() - 1; taken != callers {
		t.Errorf("it took %d of %d", taken, callers)
	}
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
