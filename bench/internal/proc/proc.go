// Package proc runs the servers that a scenario measures, on loopback.
package proc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"hopring/internal/retry"

	"hopring/bench/internal/load"
)

// EqualShares gives each child a session of its own, as Linux shares a core evenly between sessions.
// Within one, a server with more threads starves its neighbour.
var EqualShares bool

// Process is a child in a process group of its own, so that Ctrl-C reaches only the parent.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	err  error
}

// Start runs a command whose output is appended to the file log. Of the caller's HOPRING_ variables
// it gets only those for logging in to Cassandra: HOPRING_JOIN could put it in a real ring.
func Start(log string, env []string, command ...string) (*Process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	p := &Process{cmd: exec.Command(command[0], command[1:]...), log: log, done: make(chan struct{})}
	p.cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "HOPRING_") && !strings.HasPrefix(v, "HOPRING_CASSANDRA_")
	}), env...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = out, out, attributes()
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

// Kill ends the process, which may be nil, and waits for it.
func (p *Process) Kill() {
	if p != nil {
		p.Signal(os.Kill)
		<-p.done
	}
}

// Wait returns an error unless the process exits with status 0 within the limit.
func (p *Process) Wait(ctx context.Context, limit time.Duration) error {
	select {
	case <-p.done:
		if p.err != nil {
			return p.explain(p.err)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(limit):
		return p.explain(fmt.Errorf("still running after %v", limit))
	}
}

// Stop sends SIGTERM and waits for a clean exit.
func (p *Process) Stop(ctx context.Context, limit time.Duration) error {
	p.Signal(syscall.SIGTERM)
	return p.Wait(ctx, limit)
}

// Await waits until ready returns true, for as long as the process lives.
func (p *Process) Await(ctx context.Context, limit time.Duration, ready func() bool) error {
	for deadline := time.Now().Add(limit); !ready(); {
		select {
		case <-p.done:
			return p.explain(errors.New("it exited"))
		default:
		}
		if time.Now().After(deadline) {
			return p.explain(fmt.Errorf("not ready after %v", limit))
		}
		if !retry.Sleep(ctx, 20*time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}

// AwaitReady waits until /readyz at address answers 200.
func (p *Process) AwaitReady(ctx context.Context, limit time.Duration, address string) error {
	u, err := load.ParseURL(address)
	if err != nil {
		return err
	}
	target := load.NewTarget(u, nil)
	defer target.Close()
	return p.Await(ctx, limit, func() bool {
		status, _ := target.Probe(ctx, "/readyz", time.Second)
		return status == 200
	})
}

func (p *Process) explain(err error) error {
	text, _ := os.ReadFile(p.log) // without it, err still says what happened
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return fmt.Errorf("%w; its log ends: %s", err, strings.Join(lines[max(0, len(lines)-3):], " | "))
}

// FreeAddresses returns n loopback addresses with consecutive ports. They lie below the range of
// outgoing connections, which could otherwise take a port while its server restarts.
func FreeAddresses(n int) ([]string, error) {
	var err error
	for range 100 {
		var addresses []string
		for port := 12000 + rand.IntN(20000); len(addresses) < n; port++ {
			address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
			var l net.Listener
			if l, err = net.Listen("tcp", address); err != nil {
				break
			}
			l.Close()
			addresses = append(addresses, address)
		}
		if err == nil {
			return addresses, nil
		}
	}
	return nil, fmt.Errorf("finding %d free ports: %w", n, err)
}
