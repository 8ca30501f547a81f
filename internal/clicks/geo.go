package clicks

import (
	"fmt"
	"net/netip"

	"github.com/oschwald/maxminddb-golang/v2"
)

// Geo finds countries in a MaxMind-format database. It is for one goroutine.
type Geo struct {
	db *maxminddb.Reader
	// Decoding a record costs far more than finding it, and many networks share one.
	records map[uintptr][2]byte
}

// ParseGeo reads a database, and keeps data.
func ParseGeo(data []byte) (*Geo, error) {
	db, err := maxminddb.OpenBytes(data)
	if err != nil {
		return nil, fmt.Errorf("not a MaxMind-format (.mmdb) database: %w", err)
	}
	return &Geo{db, map[uintptr][2]byte{}}, nil
}

// Where MaxMind and DB-IP, then IPinfo and others, keep the code.
var countryPaths = [][]any{{"country", "iso_code"}, {"country_code"}, {"country"}}

func (g *Geo) country(addr netip.Addr) [2]byte {
	result := g.db.Lookup(addr)
	if !result.Found() {
		return [2]byte{}
	}
	code, known := g.records[result.Offset()]
	if known {
		return code
	}
	for _, path := range countryPaths {
		var text string
		if result.DecodePath(&text, path...) == nil && text != "" {
			code = countryCode(text)
			break
		}
	}
	if len(g.records) >= 1<<15 {
		clear(g.records)
	}
	g.records[result.Offset()] = code
	return code
}
