// Package decide works out where a link sends a visitor, for a visit and for a preview alike.
package decide

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"sync"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/valyala/fasthttp"

	"hopring/edge/internal/web/clientip"
	"hopring/edge/internal/web/visit"
	"hopring/internal/clicks"
)

// agents is made at the first visit that needs it.
var agents = sync.OnceValue(clicks.NewAgents)

// Senses are a node's means to tell where a visitor is, and what it needs to know of itself.
type Senses struct {
	Proxies clientip.Proxies
	// Geo returns the database in force, or nil.
	Geo func() *clicks.Geo
	// These are believed from Proxies, in preference to Geo.
	CountryHeader, LatitudeHeader, LongitudeHeader string
	// Secret keys splits. It is the same at every node.
	Secret  func() [32]byte
	Blocked func(destination []byte) bool
}

// Countries reports whether the node can tell a visitor's country.
func (s *Senses) Countries() bool { return s.CountryHeader != "" || s.Geo() != nil }

// Positions reports whether the node can tell a visitor's position.
func (s *Senses) Positions() bool {
	geo := s.Geo()
	return s.LatitudeHeader != "" || geo != nil && geo.HasPositions()
}

// A Visitor finds each thing out when it is first asked, and allocates nothing for a usual request.
type Visitor struct {
	senses *Senses
	ctx    *fasthttp.RequestCtx
	link   []byte

	// found has a bit for each of the fields below that is set.
	found          uint8
	address        netip.Addr
	agent          clicks.Agent
	system, device string
	language       []byte
	country        [2]byte
	position       clicks.Location
}

const (
	foundAddress = 1 << iota
	foundAgent
	foundLanguage
	foundCountry
	foundPosition
)

// Reset makes v the sender of a request for the link with a flat key.
func (v *Visitor) Reset(s *Senses, ctx *fasthttp.RequestCtx, link []byte) {
	v.senses, v.ctx, v.link, v.found, v.country = s, ctx, link, 0, [2]byte{}
}

func (v *Visitor) first(bit uint8) bool {
	was := v.found
	v.found |= bit
	return was&bit == 0
}

// Address is the client's, behind any trusted proxies.
func (v *Visitor) Address() netip.Addr {
	if v.first(foundAddress) {
		v.address = v.senses.Proxies.Client(v.ctx)
	}
	return v.address
}

func (v *Visitor) readAgent() {
	if v.first(foundAgent) {
		v.agent = agents().Parse(v.ctx.UserAgent())
		v.system, v.device = clicks.Systems[v.agent.System].Name, clicks.Devices[v.agent.Device].Name
	}
}

// Bot reports whether the statistics would count the visitor as one.
func (v *Visitor) Bot() bool { v.readAgent(); return v.agent.Bot }

// System implements plan.Visitor.
func (v *Visitor) System() string { v.readAgent(); return v.system }

// Device implements plan.Visitor.
func (v *Visitor) Device() string { v.readAgent(); return v.device }

var acceptLanguage = []byte(fasthttp.HeaderAcceptLanguage)

// Language implements plan.Visitor.
func (v *Visitor) Language() []byte {
	if v.first(foundLanguage) {
		v.language = visit.Language(v.ctx.Request.Header.PeekBytes(acceptLanguage))
	}
	return v.language
}

// HasParameter implements plan.Visitor.
func (v *Visitor) HasParameter(name, value []byte) bool {
	return visit.HasParameter(v.ctx, name, value)
}

// Country implements plan.Visitor.
func (v *Visitor) Country() []byte {
	if v.first(foundCountry) {
		v.country = clicks.CountryCode(v.fromProxy(v.senses.CountryHeader))
		if geo := v.senses.Geo(); v.country[0] == 0 && geo != nil && v.Address().IsValid() {
			v.country = geo.Country(v.address)
		}
	}
	if v.country[0] == 0 {
		return nil
	}
	return v.country[:]
}

// Found returns what a click can take over.
func (v *Visitor) Found() clicks.Decided {
	return clicks.Decided{Country: v.country, CountryKnown: v.found&foundCountry != 0, Agent: v.agent, AgentKnown: v.found&foundAgent != 0}
}

// Position implements plan.Visitor.
func (v *Visitor) Position() (lat, lon float64, known bool) {
	if v.first(foundPosition) {
		v.position = clicks.PositionOf(v.fromProxy(v.senses.LatitudeHeader), v.fromProxy(v.senses.LongitudeHeader))
		if geo := v.senses.Geo(); !v.position.Placed && geo != nil && v.Address().IsValid() {
			v.position = geo.Locate(v.address)
		}
	}
	return v.position.Lat, v.position.Lon, v.position.Placed
}

// fromProxy takes the last of several lines, as the statistics do. The text is the request's own memory.
func (v *Visitor) fromProxy(header string) string {
	if header == "" || !v.senses.Proxies.Trusts(clientip.Peer(v.ctx)) {
		return ""
	}
	lines := v.ctx.Request.Header.PeekAll(header)
	if len(lines) == 0 {
		return ""
	}
	value := lines[len(lines)-1]
	return unsafe.String(unsafe.SliceData(value), len(value))
}

// Lot implements plan.Visitor. The link is part of it, so that two splits do not divide visitors alike.
// It must never change, or an upgrade would move visitors to other sides.
func (v *Visitor) Lot() uint64 {
	secret, subscriber := v.senses.Secret(), clientip.Subscriber(v.Address())
	text := append(append(append(make([]byte, 0, 72), "split"...), secret[:]...), subscriber[:]...)
	text = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(text, xxhash.Sum64(v.link)), xxhash.Sum64(v.ctx.UserAgent()))
	sum := sha256.Sum256(text)
	return binary.LittleEndian.Uint64(sum[:])
}
