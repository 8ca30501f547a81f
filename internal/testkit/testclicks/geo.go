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
	return database(t, "Test-Country", countries, inCountry)
}

// A City is where a network is.
type City struct {
	Country  string
	Lat, Lon float64
}

// CityDatabase is GeoDatabase with positions, laid out as GeoLite2 City is.
func CityDatabase(t testing.TB, cities map[string]City) []byte {
	t.Helper()
	return database(t, "Test-City", cities, func(c City) mmdbtype.Map {
		record := inCountry(c.Country)
		record["location"] = mmdbtype.Map{"latitude": mmdbtype.Float64(c.Lat), "longitude": mmdbtype.Float64(c.Lon)}
		return record
	})
}

func inCountry(country string) mmdbtype.Map {
	return mmdbtype.Map{"country": mmdbtype.Map{"iso_code": mmdbtype.String(country)}}
}

func database[T any](t testing.TB, kind string, networks map[string]T, record func(T) mmdbtype.Map) []byte {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: kind, IncludeReservedNetworks: true})
	check(err)
	for cidr, place := range networks {
		_, network, err := net.ParseCIDR(cidr)
		check(err)
		check(tree.Insert(network, record(place)))
	}
	var file bytes.Buffer
	_, err = tree.WriteTo(&file)
	check(err)
	return file.Bytes()
}
