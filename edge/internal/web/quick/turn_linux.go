package quick

import (
	"bufio"
	"bytes"
	"errors"
	"sync"

	"github.com/valyala/fasthttp"
	"golang.org/x/sys/unix"
)

// A reader has the buffers that connections take turns to use.
type reader struct {
	// raw stays as it came, since the parser may write in its own buffer.
	raw    []byte
	source bytes.Reader
	parsed *bufio.Reader
	*exchange
}

func newReader(size int) *reader {
	return &reader{raw: make([]byte, size), parsed: bufio.NewReaderSize(nil, size), exchange: exchanges.Get().(*exchange)}
}

// turn takes one request from a connection that the caller holds. It never waits.
func (c *conn) turn(r *reader) {
	c.state.Store(held)
	if c.readsEnded.Load() {
		if c.answered {
			c.Close()
		} else {
			go c.lend(nil) // which says that the request took too long
		}
		return
	}
	n, err := recv(c.fd, r.raw)
	if errors.Is(err, unix.EAGAIN) {
		if c.keep() {
			c.park()
		}
		return
	}
	if n == 0 {
		c.Close()
		return
	}
	switch verdict := r.try(c, r.raw[:n]); {
	case verdict == Answered:
		r.reply(c)
	case !c.keep():
	case verdict == Waits:
		c.keeper.Work()
		c.loop.waiters.answer(waiting{r.exchange, c})
		r.exchange = exchanges.Get().(*exchange)
	default:
		c.keeper.Work() // or it could be evicted as silent, and its request run with no answer
		go c.lend(bytes.Clone(r.raw[:n]))
	}
}

// try leaves out whatever fasthttp's server has a step of its own for.
func (r *reader) try(c *conn, request []byte) Verdict {
	// A full buffer may have left more in the socket.
	if len(request) == len(r.raw) || !bytes.HasPrefix(request, []byte("GET /")) && !bytes.HasPrefix(request, []byte("HEAD /")) {
		return Pass
	}
	ctx := &r.ctx
	ctx.Request.Reset()
	ctx.Response.Reset()
	r.source.Reset(request)
	r.parsed.Reset(&r.source)
	const noBody = -2
	in := &ctx.Request.Header
	if in.Read(r.parsed) != nil || r.parsed.Buffered() > 0 || in.ContentLength() != noBody || ctx.Request.MayContinue() ||
		len(in.Host()) == 0 || bytes.IndexByte(in.Host(), '@') >= 0 {
		return Pass
	}
	if _, path := Target(ctx); len(path) == 0 {
		return Pass
	}
	ctx.Init2(c, nil, false)
	ctx.Response.Header.SetNoDefaultContentType(true)
	return c.loop.cfg.Try(ctx)
}

// lend hands the connection, and what was read from it, to the usual server.
func (c *conn) lend(read []byte) {
	c.unread = read
	open := c.keeper.Serve()
	if c.unread, c.answered = nil, true; !open {
		c.Close()
		return
	}
	c.keeper.Rest(true)
	c.loop.serve(c)
}

// An exchange is one request and its answer.
type exchange struct {
	ctx    fasthttp.RequestCtx
	answer bytes.Buffer
	writer *bufio.Writer
}

var exchanges = sync.Pool{New: func() any {
	e := new(exchange)
	e.writer = bufio.NewWriterSize(&e.answer, 1<<10)
	return e
}}

func (e *exchange) handle(c *conn) {
	c.loop.cfg.Handle(&e.ctx)
	e.reply(c)
	exchanges.Put(e)
}

// reply sends the answer and lets go of the connection. It never waits.
func (e *exchange) reply(c *conn) {
	in, response, flags := &e.ctx.Request.Header, &e.ctx.Response, 0
	last := in.ConnectionClose() || response.ConnectionClose()
	if response.SkipBody = in.IsHead(); last {
		response.SetConnectionClose()
		flags = unix.MSG_MORE // the end of the stream shares the answer's packet
	} else if !in.IsHTTP11() {
		response.Header.Set(fasthttp.HeaderConnection, "keep-alive")
	}
	e.answer.Reset()
	_, _ = response.Write(e.writer), e.writer.Flush() // memory takes it all
	n, err := send(c.fd, e.answer.Bytes(), flags)
	switch c.answered = true; {
	case err != nil && !errors.Is(err, unix.EAGAIN), last && n == e.answer.Len():
		_ = c.CloseWrite() // Close alone would drop the answer if more bytes have come
		c.Close()
	case !c.keep():
	case n < e.answer.Len():
		go c.finish(bytes.Clone(e.answer.Bytes()[n:]), last)
	default:
		if c.keeper.Rest(true); c.ending.Load() {
			c.state.Store(poked)
		}
		c.park()
	}
}

// finish waits for a client to take the rest of an answer.
func (c *conn) finish(rest []byte, last bool) {
	if _, err := c.keeper.Write(rest); err != nil || last {
		c.Close()
		return
	}
	c.keeper.Rest(true)
	c.loop.serve(c)
}
