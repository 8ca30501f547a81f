package clicks

import (
	"encoding/binary"
	"net/netip"
	"sync"

	"github.com/valyala/fasthttp"

	"hopring/internal/retry"
)

const (
	// Together the shards hold about 130,000 clicks, which is over a second of one core's redirects.
	shardCount = 16
	shardBytes = 256 << 10
	// A record is its agent (3 bytes), its country (2), the lengths of its key (2), referrer (1)
	// and tail (1), and then those three. The tail may have an address, and then a destination.
	recordHead       = 9
	addressBytes     = 16
	destinationBytes = 8
	// Collecting so much takes as long as a few redirects. All the shards at once would show in their p99.
	briefBytes = 2 << 10
)

type shard struct {
	sync.Mutex
	records []byte
	_       [32]byte // keeps neighbours off one cache line
}

// Decided is what a link found out about a visit. It is zero for a plain link.
type Decided struct {
	Destination Destination
	// Each of these spares the recorder its own look, if it is known.
	Country                  [2]byte
	Agent                    Agent
	CountryKnown, AgentKnown bool
}

// Record counts a redirect of a flat key. It allocates nothing, and never waits for the background.
func (r *Recorder) Record(ctx *fasthttp.RequestCtx, key []byte, decided Decided) {
	header := &ctx.Request.Header
	seen := scanHeaders(header.RawHeaders(), r.countryHeader)
	if seen.prefetch || header.IsHead() {
		return
	}
	country := decided.Country
	if seen.country != nil && !decided.CountryKnown && r.config.FromProxy(ctx) {
		country = CountryCode(seen.country)
	}
	tail := make([]byte, 0, addressBytes+destinationBytes)
	if r.config.Geo != nil && country[0] == 0 && !decided.CountryKnown {
		if client := r.config.Client(ctx); client.IsValid() {
			wide := client.As16()
			tail = append(tail, wide[:]...)
		}
	}
	if to := decided.Destination; to != 0 {
		tail = binary.LittleEndian.AppendUint64(tail, uint64(to))
	}
	agent := decided.Agent.pack()
	if !decided.AgentKnown {
		agent = r.agents.packed(header.UserAgent())
	}
	size := recordHead + len(key) + len(seen.referrer) + len(tail)

	// A connection keeps to one shard, and spills into the others only when that is full.
	for i := range uint64(shardCount) {
		s := &r.shards[(ctx.ConnID()+i)%shardCount]
		s.Lock()
		used := len(s.records)
		if used+size > shardBytes {
			s.Unlock()
			continue
		}
		s.records = append(s.records, byte(agent), byte(agent>>8), byte(agent>>16), country[0], country[1],
			byte(len(key)), byte(len(key)>>8), byte(len(seen.referrer)), byte(len(tail)))
		s.records = append(append(append(s.records, key...), seen.referrer...), tail...)
		s.Unlock()
		if used < shardBytes/4 && used+size >= shardBytes/4 {
			retry.Wake(r.filling)
		}
		return
	}
	r.dropped.Add(1)
}

// collect empties the shards into the sink. Clicks take their time from here, a moment late, which
// saves each redirect a look at the clock.
func (r *Recorder) collect() {
	click := &Click{Time: r.config.Now()}
	var geo *Geo
	if r.config.Geo != nil {
		geo = r.config.Geo()
	}
	for i := range r.shards {
		s := &r.shards[i]
		s.Lock()
		r.spare, s.records = s.records, r.spare[:0]
		s.Unlock()

		for rest := r.spare; len(rest) > 0; {
			click.Agent = unpackAgent(binary.LittleEndian.Uint32(rest))
			click.Country = [2]byte(rest[3:])
			referrerAt := recordHead + int(binary.LittleEndian.Uint16(rest[5:]))
			tailAt := referrerAt + int(rest[7])
			end := tailAt + int(rest[8])
			click.Key, click.Referrer, click.Destination = rest[recordHead:referrerAt], cleanHost(rest[referrerAt:tailAt]), 0
			tail := rest[tailAt:end]
			if len(tail) >= addressBytes {
				click.Country, tail = geo.Country(netip.AddrFrom16([addressBytes]byte(tail)).Unmap()), tail[addressBytes:]
			}
			if len(tail) > 0 {
				click.Destination = Destination(binary.LittleEndian.Uint64(tail))
			}
			r.unsealed++
			if r.config.Sink.Add(click) {
				r.seal()
			}
			rest = rest[end:]
		}
		if len(r.spare) > briefBytes {
			r.pause()
		}
	}
}
