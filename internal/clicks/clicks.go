// Package clicks counts redirects without slowing them. A Recorder copies each click into a
// buffer, and hands it in the background to a Sink: package rollup's or package pipeline's.
package clicks

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// A Click is one counted redirect. Its slices are valid only during the call that receives it.
type Click struct {
	Time time.Time
	// Key is the link's flat key, as package linkkey spells it. So are all that a Reader takes or gives.
	Key []byte
	Agent
	// Country is two capital letters, or zero.
	Country [2]byte
	// Referrer is a host in lower case, or Other, or empty.
	Referrer    []byte
	Destination Destination
}

// A Destination stands for the URL that a link chose, so that no URL outlives its link in the
// statistics. It is zero for a link with only one.
type Destination uint64

// DestinationOf is part of the stored format.
func DestinationOf(url []byte) Destination { return Destination(max(xxhash.Sum64(url), 1)) }

// Append adds the name by which it is stored, which sorts as its number does.
func (d Destination) Append(dst []byte) []byte {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], uint64(d))
	return hex.AppendEncode(dst, raw[:])
}

// A Sink gathers clicks into batches. Add and Seal are called from one goroutine.
type Sink interface {
	// Add reports whether it is time to seal.
	Add(*Click) (full bool)
	// Seal returns all that was added since the last call. It calls pause every millisecond or so.
	Seal(pause func()) Batch
}

// A Batch is clicks on their way out of the node.
type Batch struct {
	Clicks, Bytes int
	// Deliver is repeated until it succeeds, and however often that is, the clicks count once.
	// Batches are delivered one at a time, in order.
	Deliver func(context.Context) error
}

// A Reader answers the stats API. Ranges include from and exclude to.
type Reader interface {
	// Stats takes a range of whole hours.
	Stats(ctx context.Context, key string, from, to time.Time) (*Stats, error)
	// Total adds up the Stats of links, each once, but for their destinations. It leaves up to about
	// MaxSummedNames in a dimension, so that totals can be added before they are folded.
	Total(ctx context.Context, keys *Keys, from, to time.Time) (*Stats, error)
	// Top ranks links by people's clicks over whole hours. Whole days in UTC cost the least.
	Top(ctx context.Context, from, to time.Time, among Among, limit int) ([]Count, error)
}

// Among confines a ranking, by each field that is not nil.
type Among struct {
	Keys      []string
	Namespace *string
}

// A Dimension is a way to break clicks down. The values are part of the stored format.
type Dimension uint8

// The dimensions. In a rollup, the number after the last is that of destinations.
const (
	Country Dimension = iota
	Browser
	System
	Device
	Referrer
	Dimensions
)

// Names in a breakdown that stand for no one value.
const (
	Unknown = "unknown"
	Direct  = "direct"
	Other   = "other"
)

// MaxNames bounds the names that a Reader returns for one dimension, Other aside.
const MaxNames = 1000

// Stats are the clicks of one link, or of several. All but Bots count people.
type Stats struct {
	People, Bots int64
	// Hours is keyed by the Unix time at which the hour begins.
	Hours map[int64]int64
	// By breaks People down. Each map adds up to People.
	By [Dimensions]map[string]int64
	// Destinations has the people for whom one was chosen, by its stored name. It may leave out all but MaxNames.
	Destinations map[string]int64
}

// AddDestination counts people for a stored name. Destinations stays nil for a link that never chose.
func (s *Stats) AddDestination(name string, people int64) {
	if s.Destinations == nil {
		s.Destinations = map[string]int64{}
	}
	s.Destinations[name] += people
}

// A Count is the clicks of one name.
type Count struct {
	Name   string
	Clicks int64
}

// Compare orders counts from most clicks to fewest, then by name.
func (c Count) Compare(d Count) int {
	return cmp.Or(cmp.Compare(d.Clicks, c.Clicks), strings.Compare(c.Name, d.Name))
}

// Ranked lists a breakdown from most clicks to fewest.
func Ranked(breakdown map[string]int64) []Count {
	counts := make([]Count, 0, len(breakdown))
	for name, n := range breakdown {
		counts = append(counts, Count{name, n})
	}
	slices.SortFunc(counts, Count.Compare)
	return counts
}

// Blank is the name for clicks that have no value in the dimension.
func (d Dimension) Blank() string {
	if d == Referrer {
		return Direct
	}
	return Unknown
}
