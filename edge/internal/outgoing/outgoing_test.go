package outgoing

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
)

// The addresses here are only values. Nothing is sent to them.
func TestOnlyPublicAndListedAddressesAreAllowed(t *testing.T) {
	d, err := New([]string{"10.1.0.0/16", " fd00::7"})
	if err != nil {
		t.Fatal(err)
	}
	for want, addresses := range map[bool]string{
		true: "93.184.215.14 ::ffff:93.184.215.14 64:ff9b::93.184.215.14 2606:2800::1 10.1.2.3 ::ffff:10.1.2.3 fd00::7",
		false: "0.0.0.0 :: 127.0.0.1 ::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::127.0.0.1 2002:7f00:1:: 10.2.0.1 172.16.0.1 192.168.1.1 " +
			"169.254.169.254 100.64.0.1 224.0.0.1 255.255.255.255 fd00::8 fe80::1 fe80::1%eth0 ff02::1 2001:db8::1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			if d.Allows(netip.MustParseAddr(text)) != want {
				t.Errorf("%s: want %t", text, want)
			}
		}
	}
	if d.Allows(netip.Addr{}) {
		t.Error("no address at all is allowed")
	}
	if _, err := New([]string{"intranet"}); err == nil || !strings.Contains(err.Error(), `--allow-outgoing: "intranet"`) {
		t.Errorf("a name gives %v", err)
	}
}

func TestTheClientChecksWhereItConnectsAndFollowsNoRedirect(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/again", http.StatusFound)
	}))
	defer server.Close()
	get := func(url string, allowed ...string) (int, error) {
		d, _ := New(allowed)
		response, err := d.Client(1).Get(url)
		if err != nil {
			return 0, err
		}
		return response.StatusCode, response.Body.Close()
	}
	if _, err := get(server.URL, "127.0.0.2"); !errors.Is(err, ErrNotPublic) || requests.Load() != 0 {
		t.Errorf("%v, after %d requests", err, requests.Load())
	}
	if status, err := get(server.URL, "127.0.0.1"); err != nil || status != http.StatusFound || requests.Load() != 1 {
		t.Errorf("%d and %v, after %d requests", status, err, requests.Load())
	}
}
