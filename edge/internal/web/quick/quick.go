// Package quick serves plain redirects on Linux without a goroutine or a buffer for each connection.
//
// It takes a request only if that is a GET or HEAD without a body, whole and alone in one read.
// fasthttp parses it and writes the answer. Any other bytes go to the usual server as they came,
// and the connection returns once no request is under way.
//
// Most visitors connect, ask once and fall silent, and most of a redirect's CPU is system calls. So one
// goroutine waits for all connections in one epoll set, and shares them out when enough are ready. The
// kernel holds a new one back until its request has come. The answer goes out straight after accept, and
// the socket joins the set only if it stays open. A miss gets a goroutine, so it holds nobody up. Timeouts
// come from a sweep each second, not from deadlines that every request would have to move.
package quick

import (
	"io"
	"net"
	"time"

	"github.com/valyala/fasthttp"
)

// Deferral is how long the kernel holds back a connection that sends nothing.
const Deferral = time.Second

// A Verdict says who answers a request.
type Verdict int

const (
	// Pass leaves it to the usual server.
	Pass Verdict = iota
	// Answered means that the response is filled in.
	Answered
	// Waits has Config.Handle answer it, on a goroutine of its own. The answer may not be a stream.
	Waits
)

// Config is what a Loop needs.
type Config struct {
	// Try must not wait, as other connections would. Unless it answers, it must leave no trace.
	Try    func(*fasthttp.RequestCtx) Verdict
	Handle fasthttp.RequestHandler
	// Admit takes on a connection that did not end with its first answer, or refuses it with nil.
	// Only a deadline in the past works on that connection.
	Admit func(net.Conn) Keeper
	// CannotAccept hears why, and may make room.
	CannotAccept func(error)
	// HeaderBytes bounds a request.
	HeaderBytes int
}

// A Keeper holds one connection to its bounds. One goroutine calls it at a time.
type Keeper interface {
	// Write sends the rest of an answer to a client that is slow to take it.
	io.Writer
	// Rest says that the connection waits for a request: its first, unless one was answered.
	Rest(answered bool)
	// Work says that it waits for the node.
	Work()
	// Serve runs the usual server until no request is under way, and reports whether more may come.
	Serve() (open bool)
	// Release says that it is closed.
	Release()
}
