package rollup

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"hopring/internal/clicks"
)

// A tally is sealed early at any of the first three, which hold it to about 15 MiB.
const (
	maxVisits   = 1 << 19
	maxCells    = 100_000
	maxKeyBytes = 3 << 19
	// Further referrers are clicks.Other until the next seal.
	maxHosts     = 1 << 14
	maxHostBytes = 512 << 10

	cellBits = 17
	cellMask = 1<<cellBits - 1
)

// Label numbers. Each dimension has a range whose first number is its blank.
const (
	firstCountry = 0
	firstBrowser = firstCountry + 1<<10
	firstSystem  = firstBrowser + 1<<6
	firstDevice  = firstSystem + 1<<5
	firstHost    = firstDevice + 1<<5
	otherHost    = 1
)

// A visit is one click. From its lowest bit: the cell (17 bits), a bot flag, and its place in the
// ranges of countries (10), browsers (6), systems (5), devices (5) and hosts.
type visit uint64

const botFlag = 1 << cellBits

func (v visit) labels() [clicks.Dimensions]int {
	return [...]int{firstCountry + int(v>>18&1023), firstBrowser + int(v>>28&63), firstSystem + int(v>>34&31),
		firstDevice + int(v>>39&31), firstHost + int(v>>44)}
}

// A tally holds the clicks since the last seal, with no pointers but the hosts'. Cache misses are most
// of its cost, so adding a click takes one, and the summing waits until it can go link by link.
type tally struct {
	seed maphash.Seed
	// slots is a hash table of cell numbers, from 1, below the rest of each key's hash. It trusts
	// that secret hash: under one full tally in a hundred million has a collision.
	slots [1 << cellBits]uint64
	keyList
	visits []visit
	// A link has a cell here for each destination, as a visit has no room for one. Seal adds them up. Cell
	// n's is chosen[n], and there are none past the last cell that has one.
	chosen []clicks.Destination

	hosts     map[string]visit
	hostBytes int
	labels    []string

	// Only seal uses these.
	places  []uint32
	grouped []visit
}

func newTally() *tally {
	t := &tally{seed: maphash.MakeSeed(), keyList: keyList{ends: []uint32{0}}, hosts: map[string]visit{}, labels: make([]string, firstHost+otherHost+1)}
	for i := range 26 * 26 {
		t.labels[firstCountry+1+i] = label(clicks.Country, string([]byte{'A' + byte(i/26), 'A' + byte(i%26)}))
	}
	name := func(labels []string, d clicks.Dimension, families []clicks.Family) {
		for i, f := range families[1:] {
			labels[1+i] = label(d, f.Name)
		}
	}
	name(t.labels[firstBrowser:firstSystem], clicks.Browser, clicks.Browsers)
	name(t.labels[firstSystem:firstDevice], clicks.System, clicks.Systems)
	name(t.labels[firstDevice:firstHost], clicks.Device, clicks.Devices)
	t.labels[firstHost+otherHost] = label(clicks.Referrer, clicks.Other)
	return t
}

func (t *tally) add(c *clicks.Click) (full bool) {
	v := t.cell(c.Key, hourOf(c.Time), c.Destination)
	if c.Bot {
		v |= botFlag
	} else {
		v |= visit(c.Browser)<<28 | visit(c.System)<<34 | visit(c.Device)<<39 | t.host(c.Referrer)<<44
		if c.Country[0] != 0 {
			v |= (1 + visit(c.Country[0]-'A')*26 + visit(c.Country[1]-'A')) << 18
		}
	}
	if len(t.visits) == cap(t.visits) {
		// Doubling leaves less garbage than append's steps, and ends at maxVisits exactly.
		t.visits = append(make([]visit, 0, max(2*len(t.visits), 1024)), t.visits...)
	}
	t.visits = append(t.visits, v)
	return len(t.visits) >= maxVisits || len(t.ends) > maxCells || len(t.keys) >= maxKeyBytes
}

func (t *tally) cell(link []byte, h hour, to clicks.Destination) visit {
	hash := maphash.Bytes(t.seed, link) + uint64(h)*0x9e3779b97f4a7c15
	if to != 0 {
		hash += maphash.Comparable(t.seed, to)
	}
	for i := hash; ; i++ {
		slot := &t.slots[i&cellMask]
		if *slot == 0 {
			if *slot = hash&^cellMask | uint64(len(t.ends)); to != 0 {
				t.chosen = append(append(t.chosen, make([]clicks.Destination, len(t.ends)-len(t.chosen))...), to)
			}
			t.keys = appendKey(t.keys, link, h)
			t.ends = append(t.ends, uint32(len(t.keys)))
		}
		if *slot&^cellMask == hash&^cellMask {
			return visit(*slot & cellMask)
		}
	}
}

func (t *tally) host(name []byte) visit {
	if len(name) == 0 {
		return 0
	}
	if number, known := t.hosts[string(name)]; known {
		return number
	}
	if len(t.hosts) >= maxHosts || t.hostBytes >= maxHostBytes {
		return otherHost
	}
	number, text := visit(len(t.labels)-firstHost), label(clicks.Referrer, string(name))
	t.labels, t.hosts[text[1:]] = append(t.labels, text), number
	t.hostBytes += len(text)
	return number
}

// seal returns the clicks as a finished run, and empties the tally.
func (t *tally) seal(pause func()) *runWriter {
	t.sortCells()
	pause()
	t.groupVisits()
	fields, ranks := t.rankLabels()

	w := newRunWriter(pause)
	counts, used := make([]uint32, len(fields)), make([]uint16, 0, len(fields))
	var value, name, sum, spare []byte
	var start uint32
	for i, cell := range t.order {
		var people, bots uint64
		for _, v := range t.grouped[start:t.places[cell.number]] {
			if v&botFlag != 0 {
				bots++
				continue
			}
			people++
			for _, number := range v.labels() {
				if rank := ranks[number]; rank != 0 {
					if counts[rank]++; counts[rank] == 1 {
						used = append(used, rank)
					}
				}
			}
		}
		slices.Sort(used)
		value = appendTotals(value[:0], people, bots)
		for _, rank := range used {
			value = binary.AppendUvarint(append(value, fields[rank]...), uint64(counts[rank]))
			counts[rank] = 0
		}
		used, start = used[:0], t.places[cell.number]
		key := t.key(cell.number)
		if len(t.chosen) == 0 {
			w.add(key, trim(value))
			continue
		}
		if int(cell.number) < len(t.chosen) && t.chosen[cell.number] != 0 && people > 0 {
			name = t.chosen[cell.number].Append(append(name[:0], byte(destinations)))
			value = appendLabel(value, name, people)
		}
		if len(sum) > 0 {
			spare, _ = appendSum(spare[:0], sum, value) // both were made here
			value, spare = spare, value
		}
		if sum = sum[:0]; i+1 < len(t.order) && bytes.Equal(key, t.key(t.order[i+1].number)) {
			sum = append(sum, value...)
		} else {
			w.add(key, trim(value))
		}
	}
	w.cut(endKey)
	w.raw, w.packed = nil, nil

	clear(t.slots[:])
	clear(t.hosts)
	t.chosen = t.chosen[:0]
	t.keys, t.ends, t.visits, t.labels, t.hostBytes = t.keys[:0], t.ends[:1], t.visits[:0], t.labels[:firstHost+otherHost+1], 0
	return w
}

// groupVisits lays the visits out in the order of their cells. Cell n's end at places[n].
func (t *tally) groupVisits() {
	t.places, t.grouped = resized(t.places, len(t.ends)), resized(t.grouped, len(t.visits))
	clear(t.places)
	for _, v := range t.visits {
		t.places[v&cellMask]++
	}
	var next uint32
	for _, cell := range t.order {
		t.places[cell.number], next = next, next+t.places[cell.number]
	}
	for _, v := range t.visits {
		t.grouped[t.places[v&cellMask]] = v
		t.places[v&cellMask]++
	}
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// rankLabels returns the distinct labels in order and encoded, and each label number's place among
// them. The blanks share place 0.
func (t *tally) rankLabels() (fields [][]byte, ranks []uint16) {
	sorted := slices.Compact(slices.Sorted(slices.Values(t.labels)))
	for _, text := range t.labels {
		rank, _ := slices.BinarySearch(sorted, text)
		ranks = append(ranks, uint16(rank))
	}
	for _, text := range sorted {
		fields = append(fields, appendField(nil, text))
	}
	return fields, ranks
}
