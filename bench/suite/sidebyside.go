package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"hopring/bench"
	"hopring/bench/internal/proc"
	"hopring/bench/internal/workload"
)

//go:embed wrk.lua
var wrkScript []byte

// side is one of two servers that are compared.
type side struct {
	name string
	// Each address gets a wrk of its own, and the CPU of all the processes counts.
	addresses []string
	processes []*proc.Process
	// script holds the arguments of wrk.lua.
	script []string
	// harness, if set, holds the arguments of a hopring bench that takes wrk's place.
	harness []string
	// ops is where a profile can be had, if anywhere.
	ops string
}

func nodeSide(name string, script []string, loaded int, nodes ...*proc.Node) side {
	out := side{name: name, script: script, ops: nodes[0].Ops}
	for i, n := range nodes {
		if out.processes = append(out.processes, n.Process); i < loaded {
			out.addresses = append(out.addresses, n.Listen)
		}
	}
	return out
}

// pair is the CPU of two sides, in microseconds a request.
type pair [2]float64

// pairScan reads what String writes.
const pairScan = "%f (%f µs against %f)"

func (p pair) ratio() float64 { return p[0] / p[1] }

func (p pair) String() string {
	return fmt.Sprintf("%.2f (%.1f µs against %.1f)", p.ratio(), p[0], p[1])
}

func (s *suite) addPair(name string, t target, p pair) { s.add(name, t, p.ratio(), "%s", p) }

// compare loads two servers that share a core at the same time, from another core. A machine's speed
// drifts by a third from one run to the next, but then it drifts for both.
func (s *suite) compare(window time.Duration, a, b side) (pair, error) {
	if _, err := s.loadBoth(2*time.Second, a, b); err != nil {
		return pair{}, err
	}
	var profile errgroup.Group
	s.comparisons++
	for letter, node := range map[string]side{"a": a, "b": b} {
		if s.profile == "" || node.ops == "" {
			continue
		}
		profile.Go(func() error {
			data, err := get(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", node.ops, int(window.Seconds())))
			if err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(s.profile, fmt.Sprintf("%s-%d%s.prof", s.row, s.comparisons, letter)), data, 0o644)
		})
	}
	p, err := s.loadBoth(window, a, b)
	return p, errors.Join(err, profile.Wait())
}

// rounds are several measurements of one pair, in order of their ratios.
type rounds []pair

const usualRounds = 5

func measureRounds(count int, measure func() (pair, error)) (r rounds, _ error) {
	for range count {
		p, err := measure()
		if err != nil {
			return nil, err
		}
		r = append(r, p)
	}
	slices.SortFunc(r, func(a, b pair) int { return cmp.Compare(a.ratio(), b.ratio()) })
	return r, nil
}

func (s *suite) compareRounds(count int, a, b side) (rounds, error) {
	return measureRounds(count, func() (pair, error) { return s.compare(s.window, a, b) })
}

func (r rounds) middle() pair { return r[len(r)/2] }

func (r rounds) spread() string {
	return fmt.Sprintf("rounds from %.2f to %.2f", r[0].ratio(), r[len(r)-1].ratio())
}

func (r rounds) String() string { return fmt.Sprintf("%s; %s", r.middle(), r.spread()) }

func (s *suite) loadBoth(d time.Duration, sides ...side) (p pair, err error) {
	var both errgroup.Group
	for i, side := range sides {
		both.Go(func() error {
			before, err := cpuSeconds(side.processes...)
			if err != nil {
				return err
			}
			var each errgroup.Group
			var requests atomic.Int64
			for _, address := range side.addresses {
				each.Go(func() error {
					n, err := s.drive(side, address, d)
					requests.Add(n)
					return err
				})
			}
			if err := each.Wait(); err != nil {
				return fmt.Errorf("%s: %w", side.name, err)
			}
			after, err := cpuSeconds(side.processes...)
			p[i] = 1e6 * (after - before) / float64(requests.Load())
			return err
		})
	}
	err = both.Wait()
	return p, err
}

func (s *suite) drive(to side, address string, d time.Duration) (requests int64, _ error) {
	if to.harness != nil {
		report, err := s.pinnedHarness(address, d, slices.Concat(browserFlags(), to.harness)...)
		return report.Counts.Requests, err
	}
	result, err := s.wrk(s.onLoadCore, d, "http://"+address, "", to.script...)
	return result.requests, err
}

// browserHeaders are those of a click in Chrome. With Host and the agent they make ten.
var browserHeaders = []string{
	"User-Agent: " + workload.BrowserAgent,
	"Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7",
	"Accept-Encoding: gzip, deflate, br, zstd",
	"Accept-Language: en-US,en;q=0.9",
	"Referer: https://t.co/",
	"Sec-Fetch-Dest: document",
	"Sec-Fetch-Mode: navigate",
	"Sec-Fetch-Site: cross-site",
	"Upgrade-Insecure-Requests: 1",
}

// browserFlags suit both wrk and the harness.
func browserFlags() (flags []string) {
	for _, header := range browserHeaders {
		flags = append(flags, "-H", header)
	}
	return flags
}

// pinnedHarness runs hopring bench on the load's core, and fails unless every answer is right.
func (s *suite) pinnedHarness(address string, d time.Duration, args ...string) (report bench.Report, _ error) {
	// nginx's OpenSSL may lack the post-quantum key exchange, and both sides must do the same work.
	out, err := s.output(slices.Concat(s.onLoadCore, []string{"env", "GODEBUG=tlsmlkem=0", s.harnessBinary, "bench", "--server", address,
		"--warmup", "0", "--duration", d.String(), "--timeout", "20s", "--quiet", "--json"}, args)...)
	if err != nil {
		return report, err
	}
	return report, json.Unmarshal([]byte(out), &report)
}

func cpuSeconds(processes ...*proc.Process) (sum float64, err error) {
	for _, p := range processes {
		found, err := procfs.NewProc(p.PID())
		if err != nil {
			return 0, err
		}
		stat, err := found.Stat()
		if err != nil {
			return 0, err
		}
		sum += stat.CPUTime()
	}
	return sum, nil
}

type wrkResult struct {
	requests int64
	rate     float64
	cpu      time.Duration
}

var wrkSummary = regexp.MustCompile(`(?s)(\d+) requests in.*Requests/sec:\s*([\d.]+)`)

// wrk sends a browser's requests over 64 connections, and fails on any error or refusal.
func (s *suite) wrk(pin []string, d time.Duration, url, key string, script ...string) (wrkResult, error) {
	command := slices.Concat(pin, []string{"wrk", "-t1", "-c64", "--timeout", "20s", fmt.Sprintf("-d%d", int(d.Seconds())), url}, browserFlags())
	if key != "" {
		command = append(command, "-H", "Authorization: Bearer "+key)
	}
	if script != nil {
		command = slices.Concat(command, []string{"-s", filepath.Join(s.dir, "wrk.lua"), "--"}, script)
	}
	cmd := exec.CommandContext(s.ctx, command[0], command[1:]...)
	out, err := cmd.CombinedOutput()
	match := wrkSummary.FindStringSubmatch(string(out))
	if err != nil || match == nil || match[1] == "0" || strings.Contains(string(out), "Non-2xx") || strings.Contains(string(out), "Socket errors") {
		return wrkResult{}, errors.Join(err, fmt.Errorf("wrk did not run cleanly:\n%s", out))
	}
	result := wrkResult{cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	result.requests, _ = strconv.ParseInt(match[1], 10, 64) // digits
	result.rate, err = strconv.ParseFloat(match[2], 64)
	return result, err
}

// listScript returns arguments for wrk.lua that ask for these links in the given order.
func (s *suite) listScript(order string, links []workload.Link) ([]string, error) {
	var paths strings.Builder
	for _, l := range links {
		paths.WriteString(l.Path() + "\n")
	}
	return s.pathScript(order, paths.String())
}

func (s *suite) pathScript(order, lines string) ([]string, error) {
	name, err := s.tempFile(strings.NewReader(lines))
	return []string{order, name}, err
}
