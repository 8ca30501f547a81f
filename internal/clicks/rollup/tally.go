package rollup

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"hopring/internal/clicks"
)

// A tally is sealed early at any of the first three. Together they hold it to about 12 MiB.
const (
	maxVisits   = 1 << 18
	maxCells    = 100_000
	maxKeyBytes = 2 << 20
	// Further referrers are clicks.Other until the next seal.
	maxHosts     = 1 << 14
	maxHostBytes = 512 << 10
)

// Label numbers. Each dimension has a range, and the hosts' is open.
const (
	noLabel      = 0
	firstCountry = 1
	firstBrowser = firstCountry + 26*26
	firstSystem  = firstBrowser + 64
	firstDevice  = firstSystem + 32
	otherHost    = firstDevice + 32
)

// A tally holds the clicks since the last seal. Only the hosts have pointers. Adding a click is a
// lookup and an append, and the summing is left to seal, which does it link by link in the CPU's cache.
type tally struct {
	seed maphash.Seed
	// byHash trusts 64 bits of a secret hash: under one full tally in a billion has a collision.
	byHash map[uint64]uint32
	keys   []byte
	cells  []tallyCell
	visits []visit
	order  []uint32

	hosts     map[string]uint16
	hostBytes int
	labels    []string
}

type tallyCell struct {
	// prefix settles most comparisons without a look at the key.
	prefix           uint64
	keyStart, keyEnd uint32
	// Once sealing has grouped the visits, this cell's are order[end-visits:end].
	visits, end uint32
}

type visit struct {
	cell          uint32
	agent         clicks.Agent
	country, host uint16
}

func newTally() *tally {
	t := &tally{seed: maphash.MakeSeed(), byHash: map[uint64]uint32{}, hosts: map[string]uint16{}, labels: make([]string, otherHost+1)}
	for i := range 26 * 26 {
		t.labels[firstCountry+i] = label(clicks.Country, string([]byte{'A' + byte(i/26), 'A' + byte(i%26)}))
	}
	name := func(first int, d clicks.Dimension, families []clicks.Family) {
		for i, f := range families[1:] {
			t.labels[first+1+i] = label(d, f.Name)
		}
	}
	name(firstBrowser, clicks.Browser, clicks.Browsers)
	name(firstSystem, clicks.System, clicks.Systems)
	name(firstDevice, clicks.Device, clicks.Devices)
	t.labels[otherHost] = label(clicks.Referrer, clicks.Other)
	return t
}

func (t *tally) add(c *clicks.Click) (full bool) {
	start := len(t.keys)
	t.keys = appendKey(t.keys, c.Code, hourOf(c.Time))
	hash := maphash.Bytes(t.seed, t.keys[start:])
	cell, known := t.byHash[hash]
	if known {
		t.keys = t.keys[:start]
	} else {
		var prefix [8]byte
		copy(prefix[:], t.keys[start+1:])
		cell = uint32(len(t.cells))
		t.byHash[hash] = cell
		t.cells = append(t.cells, tallyCell{prefix: binary.BigEndian.Uint64(prefix[:]), keyStart: uint32(start), keyEnd: uint32(len(t.keys))})
	}
	v := visit{cell: cell, agent: c.Agent}
	if c.Country[0] != 0 {
		v.country = firstCountry + uint16(c.Country[0]-'A')*26 + uint16(c.Country[1]-'A')
	}
	if len(c.Referrer) > 0 && !c.Bot {
		v.host = t.host(c.Referrer)
	}
	t.visits = append(t.visits, v)
	return len(t.visits) >= maxVisits || len(t.cells) >= maxCells || len(t.keys) >= maxKeyBytes
}

func (t *tally) host(name []byte) uint16 {
	if number, known := t.hosts[string(name)]; known {
		return number
	}
	if len(t.hosts) >= maxHosts || t.hostBytes >= maxHostBytes {
		return otherHost
	}
	number, text := uint16(len(t.labels)), label(clicks.Referrer, string(name))
	t.labels, t.hosts[text[1:]] = append(t.labels, text), number
	t.hostBytes += len(text)
	return number
}

// seal returns the clicks as a finished run, and empties the tally.
func (t *tally) seal() *runWriter {
	t.groupVisits()
	slices.SortFunc(t.cells, func(a, b tallyCell) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return bytes.Compare(t.keys[a.keyStart:a.keyEnd], t.keys[b.keyStart:b.keyEnd])
	})
	sorted, rank := t.rankLabels()

	w := newRunWriter()
	counts := make([]uint32, len(sorted))
	var used []uint16
	var value []byte
	for _, cell := range t.cells {
		var bots uint32
		for _, i := range t.order[cell.end-cell.visits : cell.end] {
			v := &t.visits[i]
			if v.agent.Bot {
				bots++
				continue
			}
			for _, number := range [...]uint16{v.country, firstBrowser + uint16(v.agent.Browser),
				firstSystem + uint16(v.agent.System), firstDevice + uint16(v.agent.Device), v.host} {
				r := rank[number]
				if counts[r]++; counts[r] == 1 && r != noLabel {
					used = append(used, r)
				}
			}
		}
		slices.Sort(used)
		value = appendTotals(value[:0], uint64(cell.visits-bots), uint64(bots))
		for _, r := range used {
			value = appendLabel(value, sorted[r], uint64(counts[r]))
			counts[r] = 0
		}
		used = used[:0]
		w.add(t.keys[cell.keyStart:cell.keyEnd], trim(value))
	}
	w.cut(endKey)
	w.raw, w.packed = nil, nil

	clear(t.byHash)
	clear(t.hosts)
	t.keys, t.cells, t.visits, t.labels, t.hostBytes = t.keys[:0], t.cells[:0], t.visits[:0], t.labels[:otherHost+1], 0
	return w
}

// groupVisits is a counting sort of the visits by cell.
func (t *tally) groupVisits() {
	for _, v := range t.visits {
		t.cells[v.cell].visits++
	}
	var start uint32
	for i := range t.cells {
		t.cells[i].end = start
		start += t.cells[i].visits
	}
	t.order = slices.Grow(t.order[:0], len(t.visits))[:len(t.visits)]
	for i, v := range t.visits {
		cell := &t.cells[v.cell]
		t.order[cell.end] = uint32(i)
		cell.end++
	}
}

// rankLabels returns the distinct labels in order, and each label number's place among them. The
// empty label, which stands for every blank, comes first.
func (t *tally) rankLabels() (sorted []string, rank []uint16) {
	sorted = slices.Compact(slices.Sorted(slices.Values(t.labels)))
	for _, text := range t.labels {
		place, _ := slices.BinarySearch(sorted, text)
		rank = append(rank, uint16(place))
	}
	return sorted, rank
}
