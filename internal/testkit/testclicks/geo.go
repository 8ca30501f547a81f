package testclicks

import (
	"bytes"
	"net"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"
)

// GeoDatabase returns a MaxMind-format database that puts each CIDR in a country.
func GeoDatabase(t testing.TB, countries map[string]string) []byte {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "Test-Country", IncludeReservedNetworks: true})
	check(err)
	for cidr, country := range countries {
		_, network, err := net.ParseCIDR(cidr)
		check(err)
		check(tree.Insert(network, mmdbtype.Map{"country": mmdbtype.Map{"iso_code": mmdbtype.String(country)}}))
	}
	var file bytes.Buffer
	_, err = tree.WriteTo(&file)
	check(err)
	return file.Bytes()
}
