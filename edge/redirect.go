package edge

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/web/visit"
	"hopring/internal/clicks"
)

// permanentMaxAge keeps browsers from holding a 301 or a 308 for ever, and so missing an edit.
const permanentMaxAge = time.Minute

// scratch is the memory that a redirect works in.
type scratch struct {
	key, lowerCase [core.MaxKey]byte
	// lookup holds a request to a peer and the longest target.
	lookup [2*core.MaxKey + core.MaxTarget]byte
	visit  decision
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// flatKey spells a key as package linkkey does. It is valid until the next call with the same scratch.
func flatKey[Name string | []byte](s *scratch, namespace Name, code []byte) []byte {
	if len(namespace) == 0 {
		return code
	}
	return append(append(append(s.key[:0], namespace...), 0), code...)
}

func (n *Node) redirect(ctx *fasthttp.RequestCtx, path, whole []byte) {
	if n.allowOrigin(ctx) || n.limitRedirect(ctx) {
		return
	}
	now, d := n.now(ctx), n.domain(ctx)
	if d == nil {
		return
	}
	buf := scratches.Get().(*scratch)
	defer scratches.Put(buf)

	m, err := n.findOn(d, path, whole, buf, now)
	if err == nil && m.absent(now) {
		// The sync that ruled the link out may have brought news of its domain (rule 1).
		if latest, _ := n.knownDomain(ctx); latest != d {
			d = latest
			m, err = n.findOn(d, path, whole, buf, now)
		}
	}
	if n.timeAnswer(ctx); err != nil {
		pageUnavailable.write(ctx)
	} else if m.target.Decides() {
		buf.visit.answer(n, ctx, d, m, now, true)
	} else {
		n.answer(ctx, d, m.key, m.target, now)
	}
}

func (n *Node) timeAnswer(ctx *fasthttp.RequestCtx) {
	if rand.Uint32()%durationSampling == 0 {
		n.responses.duration.Observe(time.Since(ctx.Time()).Seconds())
	}
}

// answer is for a link that does not decide.
func (n *Node) answer(ctx *fasthttp.RequestCtx, d *domains.Domain, key []byte, target core.Target, now time.Time) {
	switch state := target.State(now); {
	case !takesMethod(ctx, target):
		refuseMethod(ctx)
	case state == core.Absent:
		n.writeMiss(ctx, d, notFound(d))
	case state == core.Unsupported:
		pageUnavailable.write(ctx)
	case state == core.Gone:
		n.writeMiss(ctx, d, gone(d))
	case n.writeStop(ctx, target.URL()):
	default:
		writeRedirect(ctx, target, now)
		n.recordClick(ctx, key, clicks.Decided{})
	}
}

func (n *Node) now(ctx *fasthttp.RequestCtx) time.Time {
	if n.cfg.Now != nil {
		return n.cfg.Now()
	}
	return ctx.Time()
}

// takesMethod lets a request with a body through a link whose status tells clients to repeat it.
func takesMethod(ctx *fasthttp.RequestCtx, target core.Target) bool {
	if ctx.IsGet() || ctx.IsHead() {
		return true
	}
	status := target.Status()
	return status == fasthttp.StatusTemporaryRedirect || status == fasthttp.StatusPermanentRedirect
}

var (
	noStore            = []byte("no-store")
	headerLocation     = []byte(fasthttp.HeaderLocation)
	headerCacheControl = []byte(fasthttp.HeaderCacheControl)
)

func writeRedirect(ctx *fasthttp.RequestCtx, target core.Target, now time.Time) {
	location := target.URL()
	if target.ForwardQuery() {
		location = visit.Forward(location, ctx.URI().QueryString())
	}
	writeLocation(ctx, location, target, now)
}

// writeLocation answers with a link's own status, as it would any visitor.
func writeLocation(ctx *fasthttp.RequestCtx, location []byte, target core.Target, now time.Time) {
	status := target.Status()
	// RequestCtx.Redirect would normalise the destination, and so change it.
	ctx.Response.Header.SetCanonical(headerLocation, location)
	ctx.SetStatusCode(status)
	if status == fasthttp.StatusMovedPermanently || status == fasthttp.StatusPermanentRedirect {
		var buf [32]byte
		seconds := int64(target.Lifetime(now, permanentMaxAge) / time.Second)
		ctx.Response.Header.SetCanonical(headerCacheControl, strconv.AppendInt(append(buf[:0], "private, max-age="...), seconds, 10))
	} else {
		// Some CDNs keep a 302 unless they are told not to, and would hide edits and clicks.
		ctx.Response.Header.SetCanonical(headerCacheControl, noStore)
	}
}
