//go:build !linux || race

package socket

import "net"

// Lean returns c. The race detector needs the standard calls, by which it orders goroutines.
func Lean(c net.Conn) net.Conn { return c }

// Serve runs serve on c.
func Serve(c net.Conn, serve func(net.Conn)) { serve(c) }
