package api

import (
	"cmp"
	"errors"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/plan"
	"hopring/edge/internal/decide"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/clicks"
	"hopring/internal/linkkey"
	"hopring/internal/wire"
	"hopring/store"
)

// The code is a parameter, as a path below a link's would take a code such as docs/preview from scripts.
func (s *Server) mountPreview() {
	s.add(route{method: http.MethodGet, path: "/api/v1/preview", access: anyKey, class: ClassRead, load: light, handle: s.preview, query: []string{
		"code", "domain", "country", "language", "system", "device", "lat", "lon", "query", "path", "at", "address", "user_agent",
	}})
}

func (s *Server) preview(r *Request) error {
	sketch, err := readSketch(r)
	if err != nil {
		return err
	}
	at := s.cfg.Core.Now()
	if text := r.query("at"); text != "" {
		if at, err = validate.Time(strings.ReplaceAll(text, " ", "+")); err != nil {
			return invalid("at", err)
		}
	}
	if r.params = map[string]string{"code": r.query("code")}; r.param("code") == "" {
		return wire.Invalidf("code", "is required")
	}
	link, err := s.ownLink(r)
	if err != nil {
		return err
	}
	rest := strings.TrimLeft(r.query("path"), "/")
	if rest != "" {
		if rest = "/" + rest; !link.ForwardPath {
			return wire.Invalidf("path", "this link does not forward paths")
		}
	}
	visitor := s.cfg.Senses.Imagine(sketch, []byte(linkkey.Flatten(link.Key)))
	way, err := s.routeOf(r, s.visible(link), visitor, rest, at)
	if err != nil {
		return err
	}
	out := wire.Preview{
		Outcome: way.Outcome, LongURL: string(way.Location), ChosenBy: way.By, Visitor: visitor.Describe(),
		AsksPassword: link.PasswordHash != "" && way.Outcome == wire.OutcomeRedirect,
	}
	if len(way.Stopped) > 0 {
		out.Blocked = s.whyStopped(string(way.Stopped))
	}
	if way.By == plan.ByRules || way.By == plan.BySplit || way.By == plan.ByNearest {
		out.Index = &way.Index
	}
	return r.reply(http.StatusOK, out)
}

func (s *Server) routeOf(r *Request, link store.Link, visitor *decide.Visitor, rest string, at time.Time) (decide.Route, error) {
	target := core.TargetOf(link)
	if link.Disabled || s.cfg.Core.Domains().IsRemoved([]byte(link.Namespace)) {
		return decide.Route{Outcome: wire.OutcomeDisabled}, nil
	}
	// A plain link has no plan in the cache, and is routed as one would be.
	var p plan.Plan
	if target.State(at) == core.Unsupported || !target.ReadPlan(&p) && !p.Read(plan.Append(nil, store.Link{LongURL: link.LongURL})) {
		return decide.Route{}, wire.Problemf(http.StatusConflict, "the link needs a feature that this node lacks, and answers 503 here")
	}
	way := visitor.Route(target, &p, []byte(rest), at)
	left, err := s.clicksLeft(r, link)
	if way.Outcome == wire.OutcomeRedirect && left != nil && *left == 0 {
		way = visitor.Closed(&p, wire.OutcomeUsedUp)
	}
	return way, err
}

func readSketch(r *Request) (sketch decide.Sketch, err error) {
	sketch = decide.Sketch{UserAgent: r.query("user_agent"), Query: strings.TrimPrefix(r.query("query"), "?")}
	optional := func(name string, into *string, check func(string) (string, error)) (err error) {
		if raw := r.query(name); raw != "" {
			*into, err = check(raw)
		}
		return invalid(name, err)
	}
	err = cmp.Or(optional("country", &sketch.Country, validate.Country), optional("language", &sketch.AcceptLanguage, validate.Language),
		optional("system", &sketch.System, validate.System), optional("device", &sketch.Device, validate.Device))
	if sketch.AcceptLanguage == clicks.Unknown {
		sketch.AcceptLanguage = ""
	}
	if lat, lon := r.query("lat"), r.query("lon"); lat+lon != "" {
		if sketch.Position = clicks.PositionOf(lat, lon); !sketch.Position.Placed {
			err = cmp.Or(err, invalid("lat", errors.New("goes with lon; they are degrees from -90 to 90, and from -180 to 180")))
		}
	}
	if raw := r.query("address"); raw != "" {
		address, malformed := netip.ParseAddr(raw)
		if sketch.Address = address.Unmap().WithZone(""); malformed != nil {
			err = cmp.Or(err, invalid("address", errors.New("must be an IP address")))
		}
	}
	return sketch, err
}
