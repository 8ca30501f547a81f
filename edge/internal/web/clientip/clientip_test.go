package clientip

import (
	"net"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"
)

func request(peer string, forwarded ...string) *fasthttp.RequestCtx {
	ctx := new(fasthttp.RequestCtx)
	ctx.SetRemoteAddr(&net.TCPAddr{IP: net.ParseIP(peer), Port: 4000})
	for _, line := range forwarded {
		ctx.Request.Header.Add("X-Forwarded-For", line)
	}
	return ctx
}

func proxies(t testing.TB) Proxies {
	p, err := Parse([]string{"10.0.0.0/8", " 2001:db8:f::1", "::ffff:192.0.2.0/120"})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestClient(t *testing.T) {
	p := proxies(t)
	for _, c := range []struct{ name, peer, lines, want string }{
		{"two proxies", "10.0.0.1", "203.0.113.9, 10.0.0.5", "203.0.113.9"},
		{"untrusted peer", "198.51.100.1", "203.0.113.9", "198.51.100.1"},
		{"forged on the left", "10.0.0.1", "198.51.100.7,203.0.113.9", "203.0.113.9"},
		{"a line for each proxy", "10.0.0.1", "198.51.100.7\n203.0.113.9\n10.0.0.5", "203.0.113.9"},
		{"empty", "10.0.0.1", "", "10.0.0.1"},
		{"all trusted", "10.0.0.1", "10.0.0.9, 10.0.0.5", "10.0.0.9"},
		{"nothing counts past a bad hop", "10.0.0.1", "203.0.113.9, unknown, 10.0.0.5", "10.0.0.5"},
		{"port", "192.0.2.4", "203.0.113.9:4711", "203.0.113.9"},
		{"IPv6", "2001:db8:f::1", "2001:db8::7", "2001:db8::7"},
		{"IPv6 with zone and port", "10.0.0.1", "[2001:db8::7%eth0]:443", "2001:db8::7"},
		{"mapped IPv4", "10.0.0.1", "::ffff:203.0.113.9, ::ffff:10.0.0.5", "203.0.113.9"},
	} {
		if got := p.Client(request(c.peer, strings.Split(c.lines, "\n")...)); got.String() != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestClientAllocatesNothing(t *testing.T) {
	p, ctx := proxies(t), request("10.0.0.1", "[2001:db8::7]:1, 10.0.0.5:80", "10.0.0.6")
	if n := testing.AllocsPerRun(100, func() { p.Client(ctx) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestParseNamesTheFlag(t *testing.T) {
	if _, err := Parse([]string{"10.0.0.0/33"}); err == nil || !strings.Contains(err.Error(), "--trusted-proxies") {
		t.Errorf("got %v", err)
	}
}

func FuzzClientCannotForge(f *testing.F) {
	f.Add("10.0.0.2, [::1")
	p := proxies(f)
	f.Fuzz(func(t *testing.T, sent string) {
		p.Client(request("10.0.0.1", sent))
		if got := p.Client(request("10.0.0.1", sent+", 203.0.113.9")); got.String() != "203.0.113.9" {
			t.Errorf("got %s", got)
		}
	})
}
