package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hopring/bench/internal/http1"
	"hopring/bench/internal/proc"
)

// besideNginx returns a node and an nginx with the same links, which the harness will ask for.
func (s *suite) besideNginx(f *fixture, listen string) (sides [2]side, err error) {
	sides[0] = nodeSide("hopring", nil, 1, f.All...)
	if sides[1], err = s.startNginxWith(f, listen); err != nil {
		return sides, err
	}
	file := filepath.Join(s.dir, s.row+".jsonl")
	sides[0].harness, sides[1].harness = []string{"--links-file", file}, []string{"--links-file", file}
	return sides, saveLinks(file, caseless(f.links))
}

func (s *suite) loneBesideNginx() (*fixture, [2]side, error) {
	f, err := s.lone()
	if err != nil {
		return nil, [2]side{}, err
	}
	sides, err := s.besideNginx(f, "")
	return f, sides, err
}

func (s *suite) newConnections(name string, limit float64, window time.Duration, sides [2]side, args ...string) error {
	for i := range sides {
		sides[i].harness = append(append([]string{"--new-connections"}, sides[i].harness...), args...)
	}
	p, err := s.compare(window, sides[0], sides[1])
	if err == nil {
		s.addPair(name, atMost(limit), p)
	}
	return err
}

// visit has the harness in place of wrk. Without Connection: close, the client closes after the answer.
func (s *suite) visit() error {
	_, sides, err := s.loneBesideNginx()
	if err != nil {
		return err
	}
	const name = "CPU for a visit on a new connection %s, against nginx"
	return errors.Join(
		s.newConnections(fmt.Sprintf(name, "with `Connection: close`"), 0.95, closeWindows*s.window, sides, "-H", "Connection: close"),
		s.newConnections(fmt.Sprintf(name, "that the server must keep open"), 0.95, closeWindows*s.window, sides))
}

// tls is visit with TLS 1.3, a P-256 certificate, X25519 and no resumption.
func (s *suite) tls() error {
	cert, key := filepath.Join(s.dir, "cert.pem"), filepath.Join(s.dir, "key.pem")
	_, err := s.output("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
		"-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key)
	if err := errors.Join(err, os.Setenv("SSL_CERT_FILE", cert)); err != nil {
		return err
	}
	defer os.Unsetenv("SSL_CERT_FILE")
	f, err := s.newNodes(1, false, "--tls-cert", cert, "--tls-key", key)
	if err != nil {
		return err
	}
	f.All[0].Listen = "https://" + f.All[0].Listen
	if err := s.startSeeded(&s.ofRow, f); err != nil {
		return err
	}
	sides, err := s.besideNginx(f, fmt.Sprintf(" ssl; ssl_protocols TLSv1.3; ssl_certificate %s; ssl_certificate_key %s", cert, key))
	if err != nil {
		return err
	}
	sides[1].addresses[0] = "https://" + sides[1].addresses[0]
	return s.newConnections("CPU for a visit over a new TLS connection, against nginx", 0.8, s.window, sides)
}

// latency takes turns, as a server that shared its core would wait for the other.
// wrk finds nginx's top rate, and each gets five turns of an open loop at half of it.
func (s *suite) latency() error {
	f, sides, err := s.loneBesideNginx()
	if err != nil {
		return err
	}
	script, err := s.listScript("zipf", f.links)
	if err != nil {
		return err
	}
	top, err := s.wrk(s.onLoadCore, s.window, "http://"+sides[1].addresses[0], "", script...)
	if err != nil {
		return err
	}
	const rounds = 5
	var p99 [2][]float64
	for range rounds {
		for i, side := range sides {
			r, err := s.pinnedHarness(side.addresses[0], s.window, append(append(browserFlags(), side.harness...), "--rate", fmt.Sprint(top.rate/2))...)
			if err != nil {
				return err
			}
			p99[i] = append(p99[i], r.Reads.P99)
		}
	}
	ours, theirs := median(p99[0]), median(p99[1])
	s.add("p99 at half of nginx's top rate, against nginx's", atMost(1.2), ours/theirs, "%.2f (%.2f ms against %.2f, at %s/s)", ours/theirs, ours, theirs, commas(top.rate/2))
	return nil
}

// idle uses a node of its own, since one that has served other rows has free memory to hide them in.
// It is the growth of RssAnon, without the kernel's memory for sockets.
func (s *suite) idle() error {
	f, err := s.newNodes(1, false)
	if err == nil {
		err = s.start(&s.ofRow, f.All...)
	}
	if err == nil {
		err = s.seed(f, 1)
	}
	if err != nil {
		return err
	}
	node, count := f.All[0], 10_000/s.shrink
	before, err := anonymous(node)
	if err != nil {
		return err
	}
	request := fmt.Sprintf("GET %s HTTP/1.1\r\nHost: %s\r\n%s\r\n\r\n", f.links[0].Path(), node.Listen, strings.Join(browserHeaders, "\r\n"))
	for range count {
		conn, err := net.Dial("tcp", node.Listen)
		if err != nil {
			return err
		}
		defer conn.Close()
		if err := askOnce(conn, request, f.links[0].LongURL); err != nil {
			return err
		}
	}
	after, errAfter := anonymous(node)
	open, errOpen := metric(node, "hopring_connections")
	if err := errors.Join(errAfter, errOpen); err != nil || open < float64(count) {
		return errors.Join(err, fmt.Errorf("%.0f of %d connections are open", open, count))
	}
	each := (after - before) / float64(count) / 1024
	s.add("Resident KiB for each idle plain connection", atMost(2), each, "%.1f (%s connections)", each, commas(open))
	return nil
}

func askOnce(conn net.Conn, request, location string) error {
	_, err := fmt.Fprint(conn, request)
	var resp http1.Response
	if err := errors.Join(err, conn.SetDeadline(time.Now().Add(proc.Patience)), http1.NewReader(conn).Read(&resp)); err != nil {
		return err
	}
	if string(resp.Location) != location {
		return fmt.Errorf("the answer was %d %q", resp.Status, resp.Location)
	}
	return nil
}

// unknown asks on one connection, for links and for random codes by turns.
func (s *suite) unknown() error {
	f, err := s.lone()
	if err != nil {
		return err
	}
	const rounds = 3
	var p50 [2][]float64
	for range rounds {
		for i, workload := range []string{"flood", "uniform"} {
			r, err := s.pinnedHarness(f.All[0].Listen, s.window/10, append(browserFlags(), "--links-file", f.linksFile, "--workload", workload, "-c", "1")...)
			if err != nil {
				return err
			}
			p50[i] = append(p50[i], 1000*r.Reads.P50)
		}
	}
	s.addPair("Time for a 404 on the embedded store, against a hit", atMost(1.5), pair{median(p50[0]), median(p50[1])})
	return nil
}
