// Package clicks counts redirects without slowing them. A Recorder copies each click into a
// buffer, and hands it in the background to a Sink: package rollup's or package pipeline's.
package clicks

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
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
	Referrer []byte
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
	// Top ranks links by people's clicks over whole days.
	Top(ctx context.Context, from, to time.Time, among Among, limit int) ([]Count, error)
}

// Among confines a ranking, by each field that is not nil.
type Among struct {
	Keys      []string
	Namespace *string
}

// A Dimension is a way to break clicks down. The values are part of the stored format.
type Dimension uint8

// Referrer stays last: a rollup cuts its tail off.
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

// Stats are one link's clicks. All but Bots count people.
type Stats struct {
	People, Bots int64
	// Hours is keyed by the Unix time at which the hour begins.
	Hours map[int64]int64
	// By breaks People down. Each map adds up to People.
	By [Dimensions]map[string]int64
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
