package testnode

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
)

// Ports come from below the range that the kernel gives to outgoing connections, which could take
// one while its node restarts.
const firstPort, portPairs = 12000, 9000

var nextPair = func() *atomic.Int64 {
	var next atomic.Int64
	next.Store(rand.Int64N(portPairs))
	return &next
}()

// FreeAddr returns a loopback address whose port, and the one after it, are free.
func FreeAddr(t testing.TB) string {
	t.Helper()
	for range portPairs {
		port := firstPort + 2*(nextPair.Add(1)%portPairs)
		if addr := fmt.Sprint("127.0.0.1:", port); free(addr) && free(fmt.Sprint("127.0.0.1:", port+1)) {
			return addr
		}
	}
	t.Fatal("no free port")
	return ""
}

// freeAddr need not look at another host's ports: no two calls in a process give the same one.
func (h Host) freeAddr(t testing.TB) string {
	t.Helper()
	_, port, _ := net.SplitHostPort(FreeAddr(t)) // it made the address itself
	return net.JoinHostPort(h.IP, port)
}

func free(addr string) bool {
	listener, err := net.Listen("tcp", addr)
	if err == nil {
		listener.Close()
	}
	return err == nil
}
