package testregions_test

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testregions"
)

const (
	prefix     = "127.0.7"
	port       = ":7000"
	eu, us, ap = testregions.EU, testregions.US, testregions.AP
)

// In each region this binary runs as a forwarder. A datagram lists the addresses that it has yet to
// visit, and then a number.
func TestMain(m *testing.M) {
	addr := os.Getenv("FORWARD_AT")
	if addr == "" {
		os.Exit(m.Run())
	}
	conn, err := net.ListenPacket("udp", addr)
	for buf := make([]byte, 1024); err == nil; {
		var n int
		if n, _, err = conn.ReadFrom(buf); err == nil {
			next, rest, _ := strings.Cut(string(buf[:n]), " ")
			_, err = conn.WriteTo([]byte(rest), net.UDPAddrFromAddrPort(netip.MustParseAddrPort(next)))
		}
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// A prober sends datagrams through the regions and back to itself.
type prober struct {
	*testregions.Network
	t          *testing.T
	conn       net.PacketConn
	sent       int
	forwarders []*exec.Cmd
}

func newProber(t *testing.T, w *testregions.Network) *prober {
	conn, err := net.ListenPacket("udp", prefix+".254:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	p := &prober{Network: w, t: t, conn: conn}
	for _, region := range testregions.All {
		argv := append(w.Host(region).Prefix, os.Args[0])
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "FORWARD_AT="+w.Addr(region)+port), os.Stderr
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() }) // it ends by a signal
		p.forwarders = append(p.forwarders, cmd)
		testenv.Eventually(t, time.Minute, "a forwarder", func() bool { return p.arrives(p.send(region), 100*time.Millisecond) })
	}
	return p
}

func (p *prober) send(path ...int) (number int) {
	p.sent++
	var text string
	for _, region := range path[1:] {
		text += p.Addr(region) + port + " "
	}
	first := net.UDPAddrFromAddrPort(netip.MustParseAddrPort(p.Addr(path[0]) + port))
	if _, err := p.conn.WriteTo(fmt.Appendf(nil, "%s%s %d", text, p.conn.LocalAddr(), p.sent), first); err != nil {
		p.t.Fatal(err)
	}
	return p.sent
}

// next returns the number of the next datagram to come back, or 0 if none does.
func (p *prober) next(within time.Duration) int {
	buf := make([]byte, 16)
	_ = p.conn.SetReadDeadline(time.Now().Add(within)) // fails only for a closed socket
	n, _, _ := p.conn.ReadFrom(buf)
	number, _ := strconv.Atoi(string(buf[:n]))
	return number
}

func (p *prober) arrives(number int, within time.Duration) bool {
	for {
		if got := p.next(within); got == 0 || got == number {
			return got == number
		}
	}
}

// takes judges the quickest of several trips, as a busy machine only adds time.
func (p *prober) takes(want time.Duration, path ...int) {
	p.t.Helper()
	quickest := time.Hour
	for i := 0; i < 50 && (i < 3 || quickest > want+20*time.Millisecond); i++ {
		began := time.Now()
		if !p.arrives(p.send(path...), 10*time.Second) {
			p.t.Fatalf("nothing came back through %v", path)
		}
		quickest = min(quickest, time.Since(began))
	}
	if quickest < want || quickest > want+20*time.Millisecond {
		p.t.Errorf("the way through %v takes %s, want %s", path, quickest, want)
	}
}

// passes requires that exactly these pairs of regions can be crossed, each in both directions.
func (p *prober) passes(pairs ...[2]int) {
	p.t.Helper()
	open, ways := map[int]bool{}, map[int]string{}
	for _, a := range testregions.All {
		for _, b := range testregions.All {
			number := p.send(a, b)
			if ways[number] = fmt.Sprint(a, " to ", b); a == b || slices.Contains(pairs, [2]int{min(a, b), max(a, b)}) {
				open[number] = true
			}
		}
	}
	for len(open) > 0 {
		number := p.next(10 * time.Second)
		if !open[number] {
			p.t.Fatalf("waiting for %v of %v, got %d", open, ways, number)
		}
		delete(open, number)
	}
	if number := p.next(300 * time.Millisecond); number != 0 {
		p.t.Fatalf("datagram %d crossed a cut, of %v", number, ways)
	}
}

func wan(t *testing.T, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(testenv.Root(), "scripts", "wan"), args...)
	cmd.Env = append(os.Environ(), "CASSANDRA_NET="+prefix)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("scripts/wan %v: %v\n%s", args, err, out)
	}
}

func TestTheNetworkDelaysCutsAndMends(t *testing.T) {
	t.Setenv("WAN_RTT", "")
	p := newProber(t, testregions.NewNetwork(t, prefix))
	p.takes(0, eu)
	p.takes(80*time.Millisecond, eu, us, eu)
	p.takes(120*time.Millisecond, eu, ap, us, eu)

	first := p.sent + 1
	for range 100 {
		p.send(us, ap)
	}
	for want := first; want <= p.sent; want++ {
		if got := p.next(10 * time.Second); got != want {
			t.Fatalf("datagram %d came in place of %d", got, want)
		}
	}

	p.Cut(ap, eu)
	p.passes([2]int{eu, us}, [2]int{us, ap})
	p.Isolate(us)
	p.passes()
	p.Mend(eu, us)
	p.passes([2]int{eu, us})
	p.Mend()
	p.passes([2]int{eu, us}, [2]int{eu, ap}, [2]int{us, ap})

	p.SetRoundTrip(0)
	p.takes(0, eu, us, eu)

	p.SetRoundTrip(4 * time.Second)
	began, onItsWay := time.Now(), p.send(eu, us)
	p.Cut(eu, us)
	if inTime := time.Since(began) < 2*time.Second; p.arrives(onItsWay, 2500*time.Millisecond) && inTime {
		t.Error("a datagram that was on its way crossed the cut")
	}
}

func TestUpClearsWhatAKilledRunLeftAndDownLeavesNothing(t *testing.T) {
	w := testregions.NewNetwork(t, prefix)
	stale := newProber(t, w)
	w.Isolate(eu)
	state := "/run/hopring-wan-" + prefix
	text, _ := os.ReadFile(state + "/pid")
	relay, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(relay, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, time.Minute, "the relay to die", func() bool { return !runs(relay) })

	wan(t, "up")
	p := newProber(t, w)
	p.passes([2]int{eu, us}, [2]int{eu, ap}, [2]int{us, ap})
	for _, cmd := range p.forwarders {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", cmd.Process.Pid)); string(line) != os.Args[0]+"\x00" {
			t.Errorf("exec left %q between the test and its command", line)
		}
	}

	wan(t, "down")
	for _, cmd := range append(stale.forwarders, p.forwarders...) {
		testenv.Eventually(t, time.Minute, "a forwarder to be killed", func() bool { return !runs(cmd.Process.Pid) })
	}
	for _, pattern := range []string{state, "/run/netns/hopring-" + prefix + "-*", "/sys/class/net/wan0.7-*"} {
		if left, _ := filepath.Glob(pattern); len(left) > 0 {
			t.Errorf("down left %s", left)
		}
	}
}

// runs is false for a zombie too, which has no command line.
func runs(pid int) bool {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return len(line) > 0
}
