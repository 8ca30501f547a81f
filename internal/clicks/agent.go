package clicks

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"
)

// Agent is what a User-Agent header tells. The numbers index Browsers, Systems and Devices, where 0
// is unknown. They are never stored, so the tables may change.
type Agent struct {
	Browser, System, Device uint8
	Bot                     bool
}

// A Family is a name, and the lower-case marks of which any one gives it away.
type Family struct {
	Name  string
	marks [][]byte
}

func family(name string, marks ...string) Family {
	f := Family{Name: name}
	for _, mark := range marks {
		f.marks = append(f.marks, []byte(mark))
	}
	return f
}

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
		family("Tablet", "android"), // Android says "Mobile" on phones alone
		family("Desktop", "windows", "macintosh", "x11"),
	}
	bots = []Family{{}, family("",
		// Crawlers and monitors say so, or leave an address.
		"bot", "crawl", "spider", "slurp", "scrap", "fetch", "scan", "monitor", "check", "headless",
		"lighthouse", "http:", "https:", "www.", "google-", "googleother", "-google", "pingdom",
		// Previews in chat, mail and social apps.
		"preview", "externalhit", "whatsapp/", "embedly", "iframely", "vkshare", "imageproxy", "ms-office",
	)}
)

func match(families []Family, text []byte) uint8 {
	for i, f := range families {
		for _, mark := range f.marks {
			if bytes.Contains(text, mark) {
				return uint8(i)
			}
		}
	}
	return 0
}

const maxAgentBytes = 512

// ParseAgent classifies a User-Agent header without allocating.
func ParseAgent(header []byte) Agent {
	var buffer [maxAgentBytes]byte
	text := buffer[:copy(buffer[:], header)]
	for i, c := range text {
		text[i] = lower(c)
	}
	if at := bytes.Index(text, []byte("cubot")); at >= 0 {
		text[at+2] = ' ' // a maker of phones
	}
	if match(bots, text) != 0 {
		return Agent{Bot: true}
	}
	agent := Agent{Browser: match(Browsers, text), System: match(Systems, text), Device: match(Devices, text)}
	// Scripts and libraries are too many to list, but unlike browsers they name no platform.
	agent.Bot = agent == Agent{}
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

// agentMemo remembers recent agents in a fixed space, without a lock. A slot has 40 bits of the
// header's hash above the packed agent.
type agentMemo struct {
	seed  maphash.Seed
	slots [1 << 13]atomic.Uint64
}

func (m *agentMemo) packed(header []byte) uint32 {
	const mask = 1<<24 - 1
	hash := maphash.Bytes(m.seed, header[:min(len(header), maxAgentBytes)])
	slot := &m.slots[hash%uint64(len(m.slots))]
	known := slot.Load()
	if known&^mask != hash&^mask {
		known = hash&^mask | uint64(ParseAgent(header).pack())
		slot.Store(known)
	}
	return uint32(known & mask)
}
