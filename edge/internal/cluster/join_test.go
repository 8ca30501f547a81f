package cluster

import (
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"hopring/edge/internal/cluster/peer"
	"hopring/internal/testkit/testenv"
)

func keys(keys ...peer.Keys) option { return func(c *Config) { c.Keys = keys } }

func TestStrangersAreRefused(t *testing.T) {
	r := newRig(t)
	nodes := r.ringOf(0, []string{"a", "b"})
	for _, test := range []struct {
		name, want string
		option     option
	}{
		{"c", "another cluster secret", keys(newKeys())},
		{"c", "another store", func(c *Config) { c.StoreID = "other" }},
		{"a", `the name "a" is in use by the node at ` + nodes[0].Addr(), rateOf(1)},
		{"b", `the name "b" is in use by the node at ` + nodes[1].Addr(), rateOf(1)},
	} {
		stranger := r.start(test.name, via(nodes[0]), test.option)
		if err := receive(t, "a refusal", stranger.refused); !strings.Contains(err.Error(), test.want) || stranger.ready() {
			t.Errorf("got %q, want %q", err, test.want)
		}
		stranger.drain()
	}
	r.settle(nodes...)
	if dead := nodes[0].Status().Dead; len(dead) > 0 {
		t.Errorf("a stranger left a trace: %v", dead)
	}
}

func TestBadSettingsNameTheirFlag(t *testing.T) {
	r := newRig(t)
	a := r.open("a")
	for flag, options := range map[string][]option{
		"--name":           {func(c *Config) { c.Name = "edge 1" }},
		"--weight":         {func(c *Config) { c.Weight = 17 }},
		"--cluster-listen": {listenAt("7946"), listenAt("127.0.0.1:65535"), listenAt(a.Addr())},
		"--advertise":      {func(c *Config) { c.Advertise = "0.0.0.0:7946" }},
		"--join":           {func(c *Config) { c.Join = []string{"http://edge-1:7946"} }, func(c *Config) { c.Join = []string{""} }},
	} {
		for _, change := range options {
			cfg := a.cfg
			change(&cfg)
			if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), flag) {
				t.Errorf("got %v, want an error that names %s", err, flag)
			}
		}
	}
}

func listenAt(addr string) option { return func(c *Config) { c.Listen = addr } }

func TestNodesThatListEachOtherComeUp(t *testing.T) {
	r := newRig(t)
	nodes := []*node{r.open("a"), r.open("b"), r.open("c"), r.open("d")}
	// a and b know only each other. c and d know everyone, themselves too, by a host name.
	for i, seeds := range [][]*node{nodes[1:2], nodes[:1], nodes, nodes} {
		for _, s := range seeds {
			nodes[i].seeds = append(nodes[i].seeds, seed{"localhost", s.list.Self().Addr.Port()})
		}
	}
	for _, n := range nodes {
		n.Start(n.core.Handlers())
	}
	r.settle(nodes...)
}

func TestANodeWaitsForItsSeed(t *testing.T) {
	r := newRig(t)
	door := openDoor(t)
	a := r.open("a", door.advertised)
	door.leadTo(a)
	door.shut.Store(true)
	a.Start(a.core.Handlers())
	b := r.start("b", via(a))
	testenv.Eventually(t, patience, "b to keep knocking", func() bool { return door.knocks.Load() > 7 })
	if b.ready() {
		t.Error("b started a ring of its own")
	}
	door.shut.Store(false)
	r.settle(a, b)
}

// A rotation is a rolling restart, three times over.
func TestTheSecretRotatesWithoutAColdCache(t *testing.T) {
	r := newRig(t)
	nodes := r.ringOf(300, []string{"a", "b"})
	for step, secrets := range []option{keys(oldKeys(), newKeys()), keys(newKeys(), oldKeys()), keys(newKeys())} {
		for i, n := range nodes {
			n.drain()
			nodes[i] = r.start(n.name(), secrets, via(nodes[1-i]))
			r.expectWarm(fmt.Sprint("step ", step+1), nodes...)
		}
	}
}

func TestARestartedSeedIsFound(t *testing.T) {
	r := newRig(t)
	door := openDoor(t)
	a := r.start("a", door.advertised)
	door.leadTo(a)
	b := r.start("b", via(a))
	r.settle(a, b)
	for _, stop := range []func(*node){(*node).drain, func(n *node) { n.kill() }} {
		stop(a)
		a = r.start("a", door.advertised)
		door.leadTo(a)
		r.settle(a, b)
	}
}

func TestANodeReturnsAtANewAddress(t *testing.T) {
	r := newRig(t)
	nodes := r.ringOf(300, []string{"a", "b"})
	a, again := nodes[0], r.open("b", via(nodes[0]))
	nodes[1].kill()
	for _, link := range r.links {
		r.visit(a, link)
	}
	again.Start(again.core.Handlers())
	r.expectWarm("return", a, again)
	if s := a.Status(); s.Members[1].Address != again.Addr() || len(s.Dead) != 0 {
		t.Errorf("a sees %+v, and as dead %+v", s.Members, s.Dead)
	}
}

func TestASplitHeals(t *testing.T) {
	r := newRig(t)
	doors := []*door{openDoor(t), openDoor(t)}
	a := r.start("a", doors[0].advertised)
	b := r.start("b", doors[1].advertised, via(a))
	doors[0].leadTo(a)
	doors[1].leadTo(b)
	r.settle(a, b)

	doors[0].shut.Store(true)
	doors[1].shut.Store(true)
	r.settle(a)
	r.settle(b)
	doors[0].shut.Store(false)
	doors[1].shut.Store(false)
	r.settle(a, b)
	if s := a.Status(); !s.Agreed || len(s.Dead) != 0 {
		t.Errorf("after the split: %+v", s.Dead)
	}
}

func TestStatusShowsDisagreement(t *testing.T) {
	r := newRig(t)
	nodes := r.ringOf(0, []string{"a", "b"})
	wrong := *nodes[1].view.Load()
	wrong.placement = place(wrong.placed[1:])
	nodes[1].view.Store(&wrong)
	testenv.Eventually(t, patience, "a to see it", func() bool {
		s := nodes[0].Status()
		return !s.Agreed && s.Members[1].Report.Checksum == wrong.checksum
	})
}

// A door forwards a node's ports, so that a test can cut the node off or put another in its place.
type door struct {
	addr   string
	port   atomic.Int64 // the node's gossip port
	shut   atomic.Bool
	knocks atomic.Int64
}

func (d *door) advertised(c *Config) { c.Advertise = d.addr }

func (d *door) leadTo(n *node) { d.port.Store(int64(n.listener.Addr().(*net.TCPAddr).Port - 1)) }

func (d *door) target(offset int64) string { return fmt.Sprint("127.0.0.1:", d.port.Load()+offset) }

func openDoor(t *testing.T) *door {
	var config net.ListenConfig
	for range 100 {
		peers, err := config.Listen(t.Context(), "tcp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { _ = peers.Close() })
		d := &door{addr: fmt.Sprint("127.0.0.1:", peers.Addr().(*net.TCPAddr).Port-1)}
		streams, err := config.Listen(t.Context(), "tcp", d.addr)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = streams.Close() })
		packets, err := config.ListenPacket(t.Context(), "udp", d.addr)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = packets.Close() })
		go d.forwardStreams(streams, 0)
		go d.forwardStreams(peers, 1)
		go d.forwardPackets(packets)
		return d
	}
	t.Fatal("found no two free ports in a row")
	return nil
}

func (d *door) forwardStreams(listener net.Listener, offset int64) {
	for {
		outer, err := listener.Accept()
		if err != nil {
			return
		}
		d.knocks.Add(1)
		if d.shut.Load() || d.port.Load() == 0 {
			_ = outer.Close()
		} else if inner, err := new(net.Dialer).Dial("tcp", d.target(offset)); err != nil {
			_ = outer.Close()
		} else {
			go d.carry(outer, inner)
			go d.carry(inner, outer)
		}
	}
}

func (d *door) carry(from, to net.Conn) {
	defer to.Close()
	for buf := make([]byte, 16<<10); ; {
		n, err := from.Read(buf)
		if err != nil || d.shut.Load() {
			return
		}
		_, _ = to.Write(buf[:n])
	}
}

func (d *door) forwardPackets(packets net.PacketConn) {
	for buf := make([]byte, 64<<10); ; {
		n, _, err := packets.ReadFrom(buf)
		if err != nil {
			return
		}
		if to, err := net.ResolveUDPAddr("udp", d.target(0)); err == nil && !d.shut.Load() && to.Port != 0 {
			_, _ = packets.WriteTo(buf[:n], to)
		}
	}
}
