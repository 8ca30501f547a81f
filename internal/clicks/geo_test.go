package clicks

import (
	"bytes"
	"net"
	"net/netip"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"
	"pgregory.net/rapid"
)

// Some networks are smaller than those that Country remembers, and 6to4 addresses lead into the IPv4 tree.
func TestARememberedCountryIsTheDatabases(t *testing.T) {
	tree, _ := mmdbwriter.New(mmdbwriter.Options{})
	for cidr, country := range map[string]string{
		"81.2.0.0/24": "GB", "81.2.1.0/25": "SE", "81.2.1.128/26": "NO", "81.2.2.0/23": "BT", "2a02:0:1::/48": "DE", "2a02:0:2::/49": "FR",
	} {
		_, network, _ := net.ParseCIDR(cidr)
		if err := tree.Insert(network, mmdbtype.Map{"country_code": mmdbtype.String(country), "lat": mmdbtype.String("1.5"), "lng": mmdbtype.String("-2")}); err != nil {
			t.Fatal(err)
		}
	}
	var file bytes.Buffer
	_, _ = tree.WriteTo(&file)
	geo, err := ParseGeo(file.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if got := geo.Locate(netip.MustParseAddr("81.2.1.130")); got != (Location{[2]byte{'N', 'O'}, true, 1.5, -2}) || !geo.HasPositions() {
		t.Fatalf("got %+v", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		net, host := rapid.ByteMax(4).Draw(t, "net"), rapid.ByteMax(3).Draw(t, "host")<<6
		for _, addr := range []netip.Addr{
			netip.AddrFrom4([4]byte{81, 2, net, host}),
			netip.AddrFrom16([16]byte{0x2a, 2, 0, 0, 0, net, host}),
			netip.AddrFrom16([16]byte{0x20, 2, 81, 2, net, host}),
			netip.AddrFrom16([16]byte{12: 81, 2, net, host}),
		} {
			if got, want := geo.Country(addr), geo.Locate(addr).Country; got != want {
				t.Fatalf("%s is in %q, want %q", addr, got, want)
			}
		}
	})
}
