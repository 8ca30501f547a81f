package decide

import (
	"cmp"
	"net/netip"

	"github.com/valyala/fasthttp"

	"hopring/internal/clicks"
	"hopring/internal/wire"
)

// A Sketch describes a visitor who need not exist. What it leaves out is found from its address and its
// agent, as for a real one.
type Sketch struct {
	Address                          netip.Addr
	UserAgent, AcceptLanguage, Query string
	// These are named as in the statistics.
	Country, System, Device string
	Position                clicks.Location
}

// Imagine returns the visitor of a sketch, for the link with a flat key.
func (s *Senses) Imagine(sketch Sketch, link []byte) *Visitor {
	ctx, v := new(fasthttp.RequestCtx), new(Visitor)
	ctx.Request.SetRequestURI("/?" + sketch.Query)
	ctx.Request.Header.SetUserAgent(sketch.UserAgent)
	ctx.Request.Header.Set(fasthttp.HeaderAcceptLanguage, sketch.AcceptLanguage)
	v.Reset(s, ctx, link)
	v.address, v.found = sketch.Address, foundAddress
	v.readAgent()
	v.system, v.device = known(cmp.Or(sketch.System, v.system)), known(cmp.Or(sketch.Device, v.device))
	if sketch.Country != "" {
		v.country, v.found = clicks.CountryCode(sketch.Country), v.found|foundCountry
	}
	if sketch.Position.Placed {
		v.position, v.found = sketch.Position, v.found|foundPosition
	}
	return v
}

func known(name string) string {
	if name == clicks.Unknown {
		return ""
	}
	return name
}

// Describe says all that a rule could ask of the visitor.
func (v *Visitor) Describe() wire.Visitor {
	out := wire.Visitor{
		Country: cmp.Or(string(v.Country()), clicks.Unknown), Language: cmp.Or(string(v.Language()), clicks.Unknown),
		System: cmp.Or(v.System(), clicks.Unknown), Device: cmp.Or(v.Device(), clicks.Unknown),
	}
	if lat, lon, ok := v.Position(); ok {
		out.Lat, out.Lon = &lat, &lon
	}
	return out
}
