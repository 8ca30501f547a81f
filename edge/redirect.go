package edge

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/core"
	"hopring/edge/internal/policy/validate"
	"hopring/edge/internal/web/visit"
)

// permanentMaxAge keeps browsers from holding a 301 or a 308 for ever, and so missing an edit.
const permanentMaxAge = time.Minute

// scratch holds a lookup's request to a peer and the longest target.
type scratch [2*core.MaxKey + validate.MaxDestination]byte

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (n *Node) redirect(ctx *fasthttp.RequestCtx, path []byte) {
	if n.limitRedirect(ctx) {
		return
	}
	code, ok := visit.Code(path)
	if !ok {
		pageNotFound.write(ctx)
		return
	}
	now := ctx.Time()
	if n.cfg.Now != nil {
		now = n.cfg.Now()
	}
	buf := scratches.Get().(*scratch)
	defer scratches.Put(buf)

	target, err := n.core.Lookup(code, buf[:0], now)
	if rand.Uint32()%durationSampling == 0 {
		n.responses.duration.Observe(time.Since(ctx.Time()).Seconds())
	}
	if err != nil {
		pageUnavailable.write(ctx)
		return
	}
	switch state := target.State(now); {
	case state == core.Absent:
		pageNotFound.write(ctx)
	case state == core.Unsupported:
		pageUnavailable.write(ctx)
	case state == core.Gone || n.blocked(target.URL()):
		pageGone.write(ctx)
	default:
		writeRedirect(ctx, target, now)
		n.recordClick(ctx, code)
	}
}

var (
	headerLocation     = []byte(fasthttp.HeaderLocation)
	headerCacheControl = []byte(fasthttp.HeaderCacheControl)
)

func writeRedirect(ctx *fasthttp.RequestCtx, target core.Target, now time.Time) {
	location, status := target.URL(), target.Status()
	if target.ForwardQuery() {
		location = visit.Forward(location, ctx.URI().QueryString())
	}
	// RequestCtx.Redirect would normalise the destination, and so change it.
	ctx.Response.Header.SetCanonical(headerLocation, location)
	ctx.SetStatusCode(status)
	if status == fasthttp.StatusMovedPermanently || status == fasthttp.StatusPermanentRedirect {
		var buf [32]byte
		seconds := int64(target.Lifetime(now, permanentMaxAge) / time.Second)
		ctx.Response.Header.SetCanonical(headerCacheControl, strconv.AppendInt(append(buf[:0], "private, max-age="...), seconds, 10))
	}
}
