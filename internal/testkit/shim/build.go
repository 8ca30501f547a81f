package shim

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"hopring/internal/testkit/testenv"
)

// Each patch renames a function of the standard library and puts a hook in its place. That reaches
// the Cassandra driver and the gossip too, and leaves the product without a flag for tests.
var patches = []struct{ file, old, renamed, hook string }{
	{"time/time.go", "func Now() Time {", "func trueNow() Time {", `
var Skew = func() int64 { return 0 }

func Now() Time {
	t := trueNow()
	t.addSec(Skew())
	return t
}`},
	{"net/dial.go", "func (d *Dialer) DialContext(", "func (d *Dialer) trueDial(", `
var DialHook func(context.Context, string, func() (Conn, error)) (Conn, error)

func (d *Dialer) DialContext(ctx context.Context, network, address string) (Conn, error) {
	if deadline := d.deadline(ctx, time.Now()); !deadline.IsZero() {
		var cancel func()
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	return DialHook(ctx, address, func() (Conn, error) { return d.trueDial(ctx, network, address) })
}`},
	{"net/udpsock.go", "func (c *UDPConn) WriteTo(", "func (c *UDPConn) trueWriteTo(", `
var DropHook func(string) bool

func (c *UDPConn) WriteTo(b []byte, addr Addr) (int, error) {
	if DropHook(addr.String()) {
		return len(b), nil
	}
	return c.trueWriteTo(b, addr)
}`},
}

const wiring = `package main

import (
	"net"
	"sync/atomic"
	"time"

	"hopring/internal/testkit/shim"
)

func init() {
	dir, skew := shim.Own(), new(atomic.Int64)
	net.DialHook, net.DropHook, time.Skew = dir.Dial, dir.IsCut, skew.Load
	dir.FollowSkew(skew.Store)
}`

// Build compiles the checkout with the shim, and returns the binary's path.
func Build() (string, error) {
	root := testenv.Root()
	out := filepath.Join(root, "out")
	if err := os.MkdirAll(out, 0o750); err != nil {
		return "", err
	}
	found, err := exec.Command("go", "env", "GOROOT", "GOMODCACHE").Output()
	if err != nil {
		return "", err
	}
	// Go refuses to overlay a toolchain that it downloaded, unless that goes by another name.
	goroot, downloads, _ := strings.Cut(strings.TrimSpace(string(found)), "\n")
	if alias := filepath.Join(out, "_goroot"); strings.HasPrefix(goroot, downloads) {
		_ = os.Remove(alias)
		if err := os.Symlink(goroot, alias); err != nil {
			return "", err
		}
		goroot = alias
	}

	sources := map[string]string{filepath.Join(root, "cmd", "hopring", "shim.go"): wiring}
	for _, p := range patches {
		path := filepath.Join(goroot, "src", p.file)
		source, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		if strings.Count(string(source), p.old) != 1 {
			return "", fmt.Errorf("this Go has no %q in %s: update the shim's patches", p.old, p.file)
		}
		sources[path] = strings.Replace(string(source), p.old, p.renamed, 1) + p.hook
	}
	return testenv.Build{Name: "hopring-shim", Race: testenv.RaceNodes(), Files: sources, GOROOT: goroot}.Run()
}
