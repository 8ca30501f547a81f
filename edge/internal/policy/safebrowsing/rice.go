package safebrowsing

import (
	"errors"
	"fmt"
	"math"
)

// maxEntries bounds a list, at 64 MiB.
const maxEntries = 16 << 20

var errRiceEnds = errors.New("its Rice-coded data ends early")

// riceDeltas are ascending numbers: the first, and the Rice-Golomb coded differences to the others.
type riceDeltas struct {
	First     uint32 `json:"firstValue"`
	Parameter int32  `json:"riceParameter"`
	// Count leaves out the first.
	Count int32  `json:"entriesCount"`
	Data  []byte `json:"encodedData"`
}

// decode gives no numbers for nil, and a single 0 for the empty message.
func (r *riceDeltas) decode() ([]uint32, error) {
	switch {
	case r == nil:
		return nil, nil
	case r.Count == 0:
		return []uint32{r.First}, nil
	case r.Parameter < 3 || r.Parameter > 30:
		return nil, fmt.Errorf("its Rice parameter is %d, and not from 3 to 30", r.Parameter)
	case r.Count < 0 || r.Count >= maxEntries:
		return nil, fmt.Errorf("it has %d entries, and the limit is %d", r.Count, maxEntries)
	case int64(r.Count)*int64(r.Parameter+1) > 8*int64(len(r.Data)):
		return nil, errRiceEnds
	}
	numbers := append(make([]uint32, 0, r.Count+1), r.First)
	in, value := bitReader{data: r.Data}, uint64(r.First)
	for range r.Count {
		for in.read(1) == 1 {
			value += 1 << r.Parameter
		}
		switch value += in.read(int(r.Parameter)); {
		case in.held < 0:
			return nil, errRiceEnds
		case value > math.MaxUint32:
			return nil, errors.New("its Rice-coded data exceeds 32 bits")
		}
		numbers = append(numbers, uint32(value))
	}
	return numbers, nil
}

// A bitReader takes each byte's lowest bit first. Past the end it gives zeros, and held is negative.
type bitReader struct {
	data []byte
	bits uint64
	held int
}

func (r *bitReader) read(n int) uint64 {
	for ; r.held < n && len(r.data) > 0; r.data = r.data[1:] {
		r.bits, r.held = r.bits|uint64(r.data[0])<<r.held, r.held+8
	}
	value := r.bits & (1<<n - 1)
	r.bits, r.held = r.bits>>n, r.held-n
	return value
}
