package clicks

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/oschwald/maxminddb-golang/v2"
)

const (
	maxRecords  = 1 << 16
	networkBits = 16
	// A database that has no position for its first so many networks is taken to have none.
	sampledNetworks = 10_000
)

// A Location is what is known of where a visitor is.
type Location struct {
	// Country is two capital letters, or zero.
	Country [2]byte
	// Lat and Lon are in degrees, if Placed is set.
	Placed   bool
	Lat, Lon float64
}

// Geo finds addresses in a MaxMind-format database.
type Geo struct {
	db *maxminddb.Reader
	// HasPositions tells a database of cities from one of countries.
	HasPositions func() bool

	// networks has the countries of those met lately: 48 bits for a /24 or a /48, and two letters. One
	// load takes the place of some twenty in the tree, few of which stay in the processor's cache.
	networks [1 << networkBits]atomic.Uint64

	mu sync.RWMutex
	// Decoding a record costs far more than finding it, and many networks share one.
	records map[uintptr]Location
}

// ParseGeo reads a database, and keeps data.
func ParseGeo(data []byte) (*Geo, error) {
	db, err := maxminddb.OpenBytes(data)
	if err != nil {
		return nil, fmt.Errorf("not a MaxMind-format (.mmdb) database: %w", err)
	}
	g := &Geo{db: db, records: map[uintptr]Location{}}
	g.HasPositions = sync.OnceValue(g.samplePositions)
	return g, nil
}

func (g *Geo) samplePositions() bool {
	left := sampledNetworks
	for network := range g.db.Networks() {
		if left--; left < 0 || network.Err() != nil {
			break
		} else if decodeLocation(network).Placed {
			return true
		}
	}
	return false
}

// Country is Locate for the country alone, and quicker.
func (g *Geo) Country(addr netip.Addr) [2]byte {
	wide := addr.As16()
	// Inverted, only multicast addresses could meet an empty slot's number or an IPv4 network's.
	network, bits := ^binary.BigEndian.Uint64(wide[:])>>16, 48
	if addr.Is4() {
		network, bits = uint64(binary.BigEndian.Uint32(wide[12:])>>8)|1<<24, 24
	}
	slot := &g.networks[network*0x9e3779b97f4a7c15>>(64-networkBits)]
	if known := slot.Load(); known>>16 == network {
		return [2]byte{byte(known), byte(known >> 8)}
	}
	result := g.db.Lookup(addr)
	country := g.decode(result).Country
	if result.Err() == nil && result.Prefix().Bits() <= bits && result.Prefix().Addr().Is4() == addr.Is4() {
		slot.Store(network<<16 | uint64(country[0]) | uint64(country[1])<<8)
	}
	return country
}

// Locate allocates nothing for a place that it has met lately.
func (g *Geo) Locate(addr netip.Addr) Location { return g.decode(g.db.Lookup(addr)) }

func (g *Geo) decode(result maxminddb.Result) Location {
	if !result.Found() {
		return Location{}
	}
	g.mu.RLock()
	at, known := g.records[result.Offset()]
	g.mu.RUnlock()
	if known {
		return at
	}
	at = decodeLocation(result)
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.records) >= maxRecords {
		clear(g.records)
	}
	g.records[result.Offset()] = at
	return at
}

// Where MaxMind and DB-IP, then IPinfo and others, keep each.
var (
	countryPaths   = [][]any{{"country", "iso_code"}, {"country_code"}, {"country"}}
	latitudePaths  = [][]any{{"location", "latitude"}, {"latitude"}, {"lat"}}
	longitudePaths = [][]any{{"location", "longitude"}, {"longitude"}, {"lng"}}
)

func decodeLocation(result maxminddb.Result) Location {
	at := PositionOf(firstValue(result, latitudePaths), firstValue(result, longitudePaths))
	at.Country = CountryCode(firstValue(result, countryPaths))
	return at
}

// firstValue gives a number as text too, since some databases store it so.
func firstValue(result maxminddb.Result, paths [][]any) string {
	for _, path := range paths {
		var value any
		if result.DecodePath(&value, path...) == nil && value != nil && value != "" {
			return fmt.Sprint(value)
		}
	}
	return ""
}

// PositionOf reads degrees. It allocates nothing if both are numbers, or either is empty.
func PositionOf(latitude, longitude string) Location {
	if latitude == "" || longitude == "" {
		return Location{}
	}
	lat, latErr := strconv.ParseFloat(latitude, 64)
	lon, lonErr := strconv.ParseFloat(longitude, 64)
	if latErr == nil && lonErr == nil && -90 <= lat && lat <= 90 && -180 <= lon && lon <= 180 {
		return Location{Placed: true, Lat: lat, Lon: lon}
	}
	return Location{}
}
