package safebrowsing

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"hopring/edge/internal/core/stops"
)

// These are the answers in google/security/safebrowsing/v5/safebrowsing.proto, as far as they are
// needed. The service's discovery document promises JSON, but its users report that it answers with
// protocol buffers and refuses alt=json. So each message is read from either.

// A message takes the fields of a protocol buffer one by one, and skips those that it does not know.
type message interface{ set(field) error }

// A field has a number if it is a varint, and otherwise bytes.
type field struct {
	id     protowire.Number
	number uint64
	bytes  []byte
}

func unmarshal(data []byte, into message) error {
	for len(data) > 0 {
		id, kind, n := protowire.ConsumeField(data)
		if n < 0 {
			return protowire.ParseError(n)
		}
		_, _, tag := protowire.ConsumeTag(data)
		f := field{id: id}
		switch kind {
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(data[tag:])
		case protowire.VarintType:
			f.number, _ = protowire.ConsumeVarint(data[tag:])
		}
		if err := into.set(f); err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

// added appends a zero item, for a repeated field to be read into.
func added[T any](list *[]T) *T {
	*list = append(*list, *new(T))
	return &(*list)[len(*list)-1]
}

type listsAnswer struct {
	Lists []listUpdate `json:"hashLists"`
}

func (m *listsAnswer) set(f field) error {
	if f.id != 1 || len(m.Lists) == len(listNames) {
		return nil
	}
	return unmarshal(f.bytes, added(&m.Lists))
}

type listUpdate struct {
	Name      string      `json:"name"`
	Version   []byte      `json:"version"`
	Partial   bool        `json:"partialUpdate"`
	Additions *riceDeltas `json:"additionsFourBytes"`
	Removals  *riceDeltas `json:"compressedRemovals"`
	Wait      duration    `json:"minimumWaitDuration"`
	Checksum  []byte      `json:"sha256Checksum"`
}

func (m *listUpdate) set(f field) error {
	switch f.id {
	case 1:
		m.Name = string(f.bytes)
	case 2:
		m.Version = slices.Clone(f.bytes) // or it would keep the whole answer in memory
	case 3:
		m.Partial = f.number != 0
	case 4:
		m.Additions = new(riceDeltas)
		return unmarshal(f.bytes, m.Additions)
	case 5:
		m.Removals = new(riceDeltas)
		return unmarshal(f.bytes, m.Removals)
	case 6:
		return unmarshal(f.bytes, &m.Wait)
	case 7:
		m.Checksum = f.bytes
	}
	return nil
}

func (r *riceDeltas) set(f field) error {
	switch f.id {
	case 1:
		r.First = uint32(f.number)
	case 2:
		r.Parameter = int32(f.number)
	case 3:
		r.Count = int32(f.number)
	case 4:
		r.Data = f.bytes
	}
	return nil
}

type searchAnswer struct {
	Hashes []fullHash `json:"fullHashes"`
	Cache  duration   `json:"cacheDuration"`
}

func (m *searchAnswer) set(f field) error {
	switch f.id {
	case 1:
		return unmarshal(f.bytes, added(&m.Hashes))
	case 2:
		return unmarshal(f.bytes, &m.Cache)
	}
	return nil
}

type fullHash struct {
	Hash    []byte   `json:"fullHash"`
	Details []detail `json:"fullHashDetails"`
}

func (m *fullHash) set(f field) error {
	switch f.id {
	case 1:
		m.Hash = f.bytes
	case 2:
		return unmarshal(f.bytes, added(&m.Details))
	}
	return nil
}

// threats are those to enforce on a page. Any attribute rules a detail out: CANARY is not for enforcing,
// FRAME_ONLY is for frames, and an unknown one voids it.
func (m *fullHash) threats() (all stops.Threats) {
	for _, d := range m.Details {
		if len(d.Attributes) == 0 {
			name, _ := d.Threat.(string)
			all |= stops.ThreatNamed(name)
		}
	}
	return all
}

// A detail's values are names, or in JSON also the numbers of what the server has no name for.
type detail struct {
	Threat     any   `json:"threatType"`
	Attributes []any `json:"attributes"`
}

var threatTypes = map[uint64]string{1: "MALWARE", 2: "SOCIAL_ENGINEERING", 3: "UNWANTED_SOFTWARE", 4: "POTENTIALLY_HARMFUL_APPLICATION"}

func (m *detail) set(f field) error {
	switch {
	case f.id == 1:
		m.Threat = threatTypes[f.number]
	case f.id == 2 && (f.bytes == nil || len(f.bytes) > 0): // one, or a packed list of some
		m.Attributes = []any{nil}
	}
	return nil
}

// A duration is in seconds.
type duration float64

func (d *duration) set(f field) error {
	switch f.id {
	case 1:
		*d += duration(int64(f.number))
	case 2:
		*d += duration(int32(f.number)) / 1e9
	}
	return nil
}

func (d *duration) UnmarshalText(text []byte) error {
	seconds, err := strconv.ParseFloat(strings.TrimSuffix(string(text), "s"), 64)
	*d = duration(seconds)
	return err
}

// bounded keeps a wrong answer from stopping the checks for more than a day.
func (d duration) bounded() time.Duration {
	if math.IsNaN(float64(d)) {
		return 0
	}
	return time.Duration(min(max(float64(d), 0), longestWait.Seconds()) * 1e9)
}
