//go:build !linux

package quick

import (
	"errors"
	"net"
)

// Loop exists only on Linux.
type Loop struct{}

// Start fails, and leaves the listener to the usual server.
func Start(net.Listener, Config) (*Loop, error) { return nil, errors.ErrUnsupported }

// StopDeferring does nothing.
func (*Loop) StopDeferring() {}

// StopAccepting does nothing.
func (*Loop) StopAccepting() {}

// Close does nothing.
func (*Loop) Close() {}
