package testacme

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/miekg/dns"
)

func listenOnLoopback(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

// SetDNS says whether a name has an address. All have 127.0.0.1 at first.
func (ca *CA) SetDNS(name string, ready bool) { ca.unknown.Store(dns.Fqdn(name), !ready) }

func (ca *CA) startDNS() (address string) {
	server := &dns.Server{Listener: listenOnLoopback(ca.t), Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply := new(dns.Msg).SetReply(query)
		for _, q := range query.Question {
			if unknown, _ := ca.unknown.Load(q.Name); unknown == true {
				reply.Rcode = dns.RcodeNameError
			} else if q.Qtype == dns.TypeA {
				reply.Answer = append(reply.Answer, &dns.A{Hdr: dns.RR_Header{Name: q.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.IPv4(127, 0, 0, 1)})
			}
		}
		_ = w.WriteMsg(reply) // Pebble reports a reply that it missed
	})}
	go func() { _ = server.ActivateAndServe() }() // it ends with its listener
	return server.Listener.Addr().String()
}

// A Door passes each connection to the next of its servers, as a load balancer does. Pebble makes
// three for a challenge, and all must succeed.
type Door struct {
	listener net.Listener

	mu      sync.Mutex
	servers []string
	turn    int
}

func newDoor(t testing.TB) *Door {
	d := &Door{listener: listenOnLoopback(t)}
	go func() {
		for {
			client, err := d.listener.Accept()
			if err != nil {
				return
			}
			go relay(client, d.next())
		}
	}()
	return d
}

func (d *Door) port() int { return d.listener.Addr().(*net.TCPAddr).Port }

// LeadTo replaces the servers. With none, the door is shut.
func (d *Door) LeadTo(addresses ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.servers = addresses
}

func (d *Door) next() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.turn++; len(d.servers) == 0 {
		return ""
	}
	return d.servers[d.turn%len(d.servers)]
}

func relay(client net.Conn, address string) {
	defer client.Close()
	if address == "" {
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client) // either side's end ends both
	}()
	_, _ = io.Copy(client, server)
}
