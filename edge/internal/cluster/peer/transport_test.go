package peer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hopring/internal/retry"

	"go.uber.org/goleak"

	"hopring/internal/testkit/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = time.Minute

func keysOf(secret string) func() Keys {
	return sync.OnceValue(func() Keys {
		keys, err := DeriveKeys(secret)
		if err != nil {
			panic(err)
		}
		return keys
	})
}

var oldKeys, newKeys = keysOf("the secret of last year"), keysOf("the secret of this year")

func newTransport(t testing.TB, name string, change ...func(*Config)) *Transport {
	cfg := Config{Name: name, StoreID: "store", Keys: []Keys{oldKeys()}, Log: slog.New(slog.DiscardHandler)}
	for _, f := range change {
		f(&cfg)
	}
	transport, err := NewTransport(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(transport.Close)
	return transport
}

func listen(t testing.TB) net.Listener {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

// connect returns a client whose connection is up, so that a slow handshake cannot fail a test.
func connect(t testing.TB, handlers Handlers) *Client {
	listener := listen(t)
	newTransport(t, "owner").Serve(listener, handlers)
	c := newTransport(t, "caller").Connect("owner", listener.Addr().String())
	testenv.Eventually(t, patience, "a connection", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.conn != nil
	})
	return c
}

// insist repeats a call that fails because a starved machine made the peer look silent.
func insist(c *Client, kind Kind, request, reply []byte) ([]byte, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(tick) {
		if got, err := c.Call(kind, request, reply, patience); !errors.Is(err, ErrSilent) || time.Now().After(deadline) {
			return got, err
		}
	}
}

// echo answers requests of even length on the reader.
var echo = Handlers{Lookup: {
	Try: func(request, reply []byte) ([]byte, bool) { return append(reply, request...), len(request)%2 == 0 },
	Serve: func(_ context.Context, request, reply []byte) ([]byte, error) {
		return append(reply, request...), nil
	},
}}

func TestEachCallerGetsItsOwnAnswer(t *testing.T) {
	c := connect(t, echo)
	var callers sync.WaitGroup
	for caller := range 32 {
		callers.Go(func() {
			for i := range 40 {
				request := fmt.Appendf(nil, "%d/%d", caller, i)
				if i == caller {
					request = bytes.Repeat([]byte{byte(i)}, MaxPayload-i)
				}
				got, err := insist(c, Lookup, request, []byte(">"))
				if err != nil || string(got) != ">"+string(request) {
					t.Errorf("asked %.20q, got %.20q, %v", request, got, err)
				}
			}
		})
	}
	callers.Wait()
}

func TestFailuresReachTheCaller(t *testing.T) {
	c := connect(t, Handlers{
		Append: {Serve: func(context.Context, []byte, []byte) ([]byte, error) { return nil, errors.New("no quorum") }},
		Pull:   {Serve: func(context.Context, []byte, []byte) ([]byte, error) { return make([]byte, MaxPayload+1), nil }},
	})
	for _, test := range []struct {
		kind Kind
		size int
		want string
	}{
		{Append, 0, "no quorum"},
		{Append, MaxPayload + 1, "larger than"},
		{Pull, 0, "larger than"},
		{200, 0, "does not answer calls of kind 200"},
	} {
		if _, err := insist(c, test.kind, make([]byte, test.size), nil); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("kind %d: got %v, want %q", test.kind, err, test.want)
		}
	}
}

// crypto/tls allocates once for each read of a socket, which calls share under load. The race
// detector makes it allocate more, by emptying its pools.
func TestACallAllocatesNothingOfItsOwn(t *testing.T) {
	c, request, reply := connect(t, echo), []byte("even"), make([]byte, 0, 16)
	ofTLS := 2.0
	if testenv.Race {
		ofTLS = 4
	}
	if n := testing.AllocsPerRun(500, func() { _, _ = c.Call(Lookup, request, reply, patience) }); n > ofTLS {
		t.Errorf("%v allocations in a call, at both ends", n)
	}
}

func TestWhoIsRefused(t *testing.T) {
	keys := func(keys ...Keys) func(*Config) { return func(c *Config) { c.Keys = keys } }
	for name, test := range map[string]struct {
		a, b     func(*Config)
		protocol int
		want     string
	}{
		"another secret":           {a: keys(oldKeys()), b: keys(newKeys()), want: "--cluster-secret"},
		"accepted by one end only": {a: keys(oldKeys()), b: keys(newKeys(), oldKeys()), want: "--cluster-secret"},
		"rotation, first step":     {a: keys(oldKeys()), b: keys(oldKeys(), newKeys())},
		"rotation, second step":    {a: keys(oldKeys(), newKeys()), b: keys(newKeys(), oldKeys())},
		"rotation, third step":     {a: keys(newKeys(), oldKeys()), b: keys(newKeys())},
		"another store":            {a: keys(oldKeys()), b: func(c *Config) { c.StoreID = "other" }, want: "another store"},
		"another protocol":         {a: keys(oldKeys()), b: keys(oldKeys()), protocol: 1, want: "peer protocol"},
	} {
		t.Run(name, func(t *testing.T) {
			ends := []*Transport{newTransport(t, "a", test.a), newTransport(t, "b", test.b)}
			ends[1].hello.Protocol += test.protocol
			for i, server := range ends {
				listener := listen(t)
				server.Serve(listener, echo)
				got, err := ends[1-i].Ask(t.Context(), listener.Addr().String(), Lookup, []byte("hi"))
				if test.want == "" && (err != nil || string(got) != "hi") ||
					test.want != "" && (!errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), test.want)) {
					t.Errorf("calling %s gave %q, %v", server.hello.Name, got, err)
				}
			}
		})
	}
}

func TestAnotherNodeAtTheAddressGetsNoCalls(t *testing.T) {
	listener := listen(t)
	newTransport(t, "newcomer").Serve(listener, echo)
	c := newTransport(t, "caller").Connect("owner", listener.Addr().String())
	if _, err := c.Call(Lookup, nil, nil, patience); !errors.Is(err, ErrSilent) {
		t.Errorf("got %v, want ErrSilent", err)
	}
}

// wires is a network of pipes, on which a test's clock can be fake.
type wires struct {
	net.Listener
	incoming chan net.Conn
	closed   chan struct{}
	down     atomic.Bool
	thaw     atomic.Pointer[chan struct{}]
}

func (w *wires) Accept() (net.Conn, error) {
	select {
	case c := <-w.incoming:
		return c, nil
	case <-w.closed:
		return nil, net.ErrClosed
	}
}

func (w *wires) Close() error {
	close(w.closed)
	return nil
}

func (w *wires) dial(context.Context, string, string) (net.Conn, error) {
	if w.down.Load() {
		return nil, errors.New("connection refused")
	}
	near, a := net.Pipe()
	far, b := net.Pipe()
	go w.carry(a, b)
	go w.carry(b, a)
	w.incoming <- far
	return near, nil
}

func (w *wires) carry(from, to net.Conn) {
	defer to.Close()
	for buf := make([]byte, 64<<10); ; {
		n, err := from.Read(buf)
		if thaw := w.thaw.Load(); thaw != nil {
			<-*thaw
		}
		if err != nil || w.down.Load() {
			return
		}
		if _, err := to.Write(buf[:n]); err != nil {
			return
		}
	}
}

func (w *wires) freeze() (thaw func()) {
	c := make(chan struct{})
	w.thaw.Store(&c)
	return func() { close(c) }
}

// onWires runs a test in fake time, with a handler that takes as long as its request says.
func onWires(t *testing.T, test func(t *testing.T, w *wires, c *Client)) {
	oldKeys()
	synctest.Test(t, func(t *testing.T) {
		w := &wires{incoming: make(chan net.Conn), closed: make(chan struct{})}
		newTransport(t, "owner").Serve(w, Handlers{
			Status: echo[Lookup],
			Lookup: {Serve: func(ctx context.Context, request, _ []byte) ([]byte, error) {
				delay, _ := time.ParseDuration(string(request))
				retry.Sleep(ctx, delay)
				return request, nil
			}},
		})
		caller := newTransport(t, "caller")
		caller.connect = w.dial
		c := caller.Connect("owner", "")
		expect(t, c, "0s", nil, 0)
		test(t, w, c)
	})
}

func expect(t *testing.T, c *Client, delay string, want error, within time.Duration) {
	t.Helper()
	began := time.Now()
	got, err := c.Call(Lookup, []byte(delay), nil, 10*time.Second)
	if !errors.Is(err, want) || err == nil && string(got) != delay || time.Since(began) > within {
		t.Fatalf("a call gave %q, %v after %v; want %v within %v", got, err, time.Since(began), want, within)
	}
}

func TestASlowHandlerIsNotSilence(t *testing.T) {
	onWires(t, func(t *testing.T, _ *wires, c *Client) {
		expect(t, c, "9s", nil, 9*time.Second)
		expect(t, c, "11s", context.DeadlineExceeded, 10*time.Second+2*tick)
		// The late reply arrives during this call, which reuses the place of the last.
		expect(t, c, "5s", nil, 5*time.Second)
	})
}

func TestAFrozenPeerCostsOneShortTimeout(t *testing.T) {
	for _, frozen := range []time.Duration{time.Second, time.Minute} {
		onWires(t, func(t *testing.T, w *wires, c *Client) {
			thaw := w.freeze()
			expect(t, c, "0s", ErrSilent, 500*time.Millisecond)
			for range frozen / (100 * time.Millisecond) {
				time.Sleep(100 * time.Millisecond)
				expect(t, c, "0s", ErrSilent, 0)
			}
			thaw()
			time.Sleep(redialPause + tick)
			expect(t, c, "0s", nil, 0)
		})
	}
}

func TestADeadPeerIsSkippedUntilItReturns(t *testing.T) {
	onWires(t, func(t *testing.T, w *wires, c *Client) {
		w.down.Store(true)
		expect(t, c, "0s", ErrSilent, 0)
		time.Sleep(time.Minute)
		expect(t, c, "0s", ErrSilent, 0)
		w.down.Store(false)
		time.Sleep(redialPause + tick)
		expect(t, c, "0s", nil, 0)
	})
}

func TestCallsInFlightAreBounded(t *testing.T) {
	onWires(t, func(t *testing.T, _ *wires, c *Client) {
		// Callers that give up leave their handlers running.
		var callers sync.WaitGroup
		for range maxCalls {
			callers.Go(func() { _, _ = c.Call(Lookup, []byte("1h"), nil, time.Second) })
		}
		synctest.Wait()
		expect(t, c, "0s", errBusy, 0)
		callers.Wait()
		if _, err := c.Call(Lookup, []byte("0s"), nil, time.Second); err == nil || err.Error() != errBusy.Error() {
			t.Errorf("with every handler busy: %v", err)
		}
		if _, err := c.Call(Status, []byte("odd"), nil, time.Second); err != nil {
			t.Errorf("lookups crowded out another kind of call: %v", err)
		}
	})
}

// BenchmarkCall has both ends in one process. With -cpu 1 its time is their CPU.
func BenchmarkCall(b *testing.B) {
	for _, callers := range []int{1, 8, 64} {
		b.Run(fmt.Sprint(callers, " callers"), func(b *testing.B) {
			link := make([]byte, 120)
			c := connect(b, Handlers{Lookup: {Try: func(_, reply []byte) ([]byte, bool) { return append(reply, link...), true }}})
			b.SetParallelism(callers)
			b.ReportAllocs()
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				request, reply := []byte("0aBcDeFg"), make([]byte, 0, 256)
				for pb.Next() {
					if _, err := c.Call(Lookup, request, reply, time.Second); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}
