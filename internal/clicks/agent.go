package clicks

import (
	"bytes"
	"hash/maphash"
	"slices"
	"sync/atomic"
)

// Agent is what a User-Agent header tells. The numbers index Browsers, Systems and Devices, where 0
// is unknown. They are never stored, so the tables may change.
type Agent struct {
	Browser, System, Device uint8
	Bot                     bool
}

// marks are lower-case texts, of which any one gives something away.
type marks []string

func (m marks) in(text []byte) bool {
	return slices.ContainsFunc(m, func(mark string) bool { return has(text, mark) })
}

func has(text []byte, mark string) bool { return bytes.Contains(text, []byte(mark)) }

// A Family is a name and its marks.
type Family struct {
	Name  string
	marks marks
}

func family(name string, marks ...string) Family { return Family{name, marks} }

// The first match wins, because every agent also claims to be its ancestors.
var (
	Browsers = []Family{{},
		family("Facebook", "fban/", "fbav/", "fb_iab", "fbforiphone"),
		family("Instagram", "instagram "),
		family("WeChat", "micromessenger"),
		family("Edge", "edg/", "edge/", "edga/", "edgios/"),
		family("Opera", "opr/", "opera", "opt/", "opios/"),
		family("Samsung Internet", "samsungbrowser"),
		family("Yandex", "yabrowser"),
		family("Vivaldi", "vivaldi"),
		family("UC Browser", "ucbrowser"),
		family("Huawei Browser", "huaweibrowser"),
		family("Silk", "silk/"),
		family("DuckDuckGo", "duckduckgo/", " ddg/"),
		family("Firefox", "firefox", "fxios/"),
		family("Chrome", "chrome/", "crios/", "chromium/"),
		family("Internet Explorer", "msie ", "trident/"),
		family("BlackBerry", "blackberry", "bb10"),
		family("Android Browser", "android"),
		family("Safari", "safari", "iphone", "ipad", "ipod"),
	}
	Systems = []Family{{},
		family("Windows Phone", "windows phone"),
		family("Windows", "windows"),
		family("iOS", "iphone", "ipad", "ipod"),
		family("Android", "android"),
		family("ChromeOS", "cros "),
		family("macOS", "macintosh", "mac os x"),
		family("BlackBerry", "blackberry", "bb10"),
		family("BSD", "bsd"),
		family("Linux", "linux"),
	}
	Devices = []Family{{},
		family("TV", "smart-tv", "smarttv", "googletv", "android tv", "appletv", "hbbtv", "crkey", "bravia"),
		family("Console", "playstation", "xbox", "nintendo"),
		family("Tablet", "ipad", "tablet;", "kindle", "playbook"),
		family("Mobile", "mobi", "iphone", "ipod", "blackberry", "midp", "opera mini"),
		family("Tablet", "android"), // Android's browsers say "Mobile" on phones alone
		family("Desktop", "windows", "macintosh", "x11"),
	}
)

func match(families []Family, text []byte) uint8 {
	return uint8(max(0, slices.IndexFunc(families, func(f Family) bool { return f.marks.in(text) })))
}

// device counts an Android app as a phone's, since only browsers tell a phone from a tablet.
func device(text []byte) uint8 {
	found := match(Devices, text)
	if Devices[found].marks.in([]byte("android")) && !has(text, "safari") && !has(text, "tablet") {
		return match(Devices, []byte("mobile"))
	}
	return found
}

const maxAgentBytes = 512

// ParseAgent classifies a User-Agent header without allocating.
func ParseAgent(header []byte) Agent {
	// botlist wants the ends marked, and its names in their own case.
	var buffers [2][maxAgentBytes + 2]byte
	sent := append(append(append(buffers[0][:0], '^'), header[:min(len(header), maxAgentBytes)]...), '$')
	text := buffers[1][:len(sent)]
	for i, c := range sent {
		text[i] = lower(c)
	}
	agent := Agent{Browser: match(Browsers, text), System: match(Systems, text), Device: device(text)}
	if isBot(agent, sent, text) {
		return Agent{Bot: true}
	}
	return agent
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// pack fits the agent in 24 bits.
func (a Agent) pack() uint32 {
	packed := uint32(a.Browser) | uint32(a.System)<<8 | uint32(a.Device)<<16
	if a.Bot {
		packed |= 1 << 23
	}
	return packed
}

func unpackAgent(packed uint32) Agent {
	return Agent{uint8(packed), uint8(packed >> 8), uint8(packed>>16) & 0x7f, packed>>23&1 != 0}
}

// Agents remembers recent agents in a fixed space, without a lock. A slot has 40 bits of the
// header's hash above the packed agent.
type Agents struct {
	seed  maphash.Seed
	slots [1 << 13]atomic.Uint64
}

// NewAgents returns an empty memory.
func NewAgents() *Agents { return &Agents{seed: maphash.MakeSeed()} }

// Parse is ParseAgent, and far quicker for a header that it has met.
func (m *Agents) Parse(header []byte) Agent { return unpackAgent(m.packed(header)) }

func (m *Agents) packed(header []byte) uint32 {
	const mask = 1<<24 - 1
	hash := maphash.Bytes(m.seed, header[:min(len(header), maxAgentBytes)])
	// With one slot each, two common agents that met would be parsed again at every turn.
	at := hash % uint64(len(m.slots))
	slot, other := &m.slots[at], &m.slots[at^1]
	known := slot.Load()
	if first := known; known&^mask != hash&^mask {
		if known = other.Load(); known&^mask != hash&^mask {
			known = hash&^mask | uint64(ParseAgent(header).pack())
			other.Store(first)
			slot.Store(known)
		}
	}
	return uint32(known & mask)
}
