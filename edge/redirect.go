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

func (n *Node) redirect(ctx *fasthttp.RequestCtx, path, whole []byte) {
	if n.allowOrigin(ctx) || n.limitRedirect(ctx) {
		return
	}
	now := n.now(ctx)
	buf := scratches.Get().(*scratch)
	defer scratches.Put(buf)

	code, target, err := n.find(path, buf[:0], now)
	if err == nil && len(whole) > len(path) && target.State(now) == core.Absent {
		code, target, err = n.find(whole, buf[:0], now) // it may be too new for unprefix to have known
	}
	n.answer(ctx, code, target, err, now)
}

func (n *Node) answer(ctx *fasthttp.RequestCtx, code []byte, target core.Target, err error, now time.Time) {
	if rand.Uint32()%durationSampling == 0 {
		n.responses.duration.Observe(time.Since(ctx.Time()).Seconds())
	}
	if err != nil {
		pageUnavailable.write(ctx)
		return
	}
	switch state := target.State(now); {
	case !takesMethod(ctx, target):
		refuseMethod(ctx)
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

func (n *Node) now(ctx *fasthttp.RequestCtx) time.Time {
	if n.cfg.Now != nil {
		return n.cfg.Now()
	}
	return ctx.Time()
}

// find looks up the first of the codes that a path may mean which has a link.
func (n *Node) find(path, buf []byte, now time.Time) (code []byte, target core.Target, err error) {
	codes, synced := visit.Codes(make([][]byte, 0, visit.MaxCodes), path[1:]), false
	for i, code := range codes {
		if i < len(codes)-1 && !n.core.MayHave(code, now) {
			// One sync rules all of them out (rule 1). If it fails, the last is still served (P4).
			if !synced {
				synced, _ = true, n.core.Sync()
			}
			if !n.core.MayHave(code, now) {
				continue
			}
		}
		if target, err = n.core.Lookup(code, buf, now); err != nil || target.State(now) != core.Absent {
			return code, target, err
		}
	}
	return nil, core.NoTarget, nil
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
	} else {
		// Some CDNs keep a 302 unless they are told not to, and would hide edits and clicks.
		ctx.Response.Header.SetCanonical(headerCacheControl, noStore)
	}
}
