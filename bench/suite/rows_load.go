package main

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hopring/bench/internal/workload"
)

// scatteredCode has 7 letters and digits, in no order. That is the generated shape, so each such
// code also costs a claim on its block.
func scatteredCode(i int) string {
	const codes, stride = 3_521_614_606_208, 2_176_477_521_739 // 62^7, and a number prime to it
	text := big.NewInt(int64(i+1) * stride % codes).Text(62)
	return strings.Repeat("0", 7-len(text)) + text
}

// writeTable makes a CSV file of n links.
func (s *suite) writeTable(n int, code func(int) string) (string, error) {
	file, err := os.CreateTemp(s.dir, "*.csv")
	if err != nil {
		return "", err
	}
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, "code,long_url")
	for i := range n {
		fmt.Fprintf(out, "%s,%s\n", code(i), workload.Destination(uint64(i)))
	}
	return file.Name(), errors.Join(out.Flush(), file.Close())
}

// newKeyspace returns the flags of a keyspace whose tables are made.
func (s *suite) newKeyspace() ([]string, error) {
	if s.cassandra == "" {
		return nil, errNoCassandra
	}
	flags := []string{"--cassandra", s.cassandra, "--keyspace", "bench_" + strings.ToLower(rand.Text()[:8])}
	_, err := s.timeStore(flags, "migrate")
	return flags, errors.Join(err, s.awaitIdle())
}

// timeStore runs a subcommand of hopring store, and returns its seconds.
func (s *suite) timeStore(flags []string, args ...string) (float64, error) {
	began := time.Now()
	_, err := s.output(slices.Concat([]string{s.binary, "store"}, args, flags)...)
	return time.Since(began).Seconds(), err
}

// bulk takes turns with the plain driver, which writes one row for each link and nothing else.
// The codes are scattered and have 7 characters, the dearest kind, and the whole command is timed.
func (s *suite) bulk() error {
	links := s.usualLinks()
	table, err := s.writeTable(links, scatteredCode)
	if err != nil {
		return err
	}
	backup, origin := filepath.Join(s.dir, "backup"), []string{"--data-dir", filepath.Join(s.dir, "origin")}
	if _, err := s.timeStore(origin, "load", table); err != nil {
		return err
	}
	if _, err := s.timeStore(origin, "backup", backup); err != nil {
		return err
	}
	plain := func() (float64, error) {
		results, err := s.goBenchmark("hopring/store/cassandra", "^BenchmarkPut$/^row$", fmt.Sprintf("%dx", links/2))
		return results["Put/row"]["creates/s"], err
	}
	before, err := plain()
	if err != nil {
		return err
	}
	for _, step := range [][]string{{"load", table}, {"restore", backup}} {
		keyspace, err := s.newKeyspace()
		if err != nil {
			return err
		}
		seconds, errOurs := s.timeStore(keyspace, step...)
		errIdle := s.awaitIdle()
		after, errTheirs := plain()
		if err := errors.Join(errOurs, errIdle, errTheirs); err != nil {
			return err
		}
		ours, theirs := float64(links)/seconds, (before+after)/2
		s.add(fmt.Sprintf("Links a second of `store %s` into Cassandra, against plain gocql inserts", step[0]), atLeast(0.5), ours/theirs,
			"%.2f (%s against %s)", ours/theirs, commas(ours), commas(theirs))
		before = after
	}
	return nil
}

// loadedEmbedded times a start up to /readyz after store load. Then 10,000 of the links must redirect.
func (s *suite) loadedEmbedded() error {
	return s.startLoaded("the embedded store", 10_000_000/s.shrink, largeCode, []string{"--data-dir", filepath.Join(s.dir, "loaded")})
}

func (s *suite) loadedCassandra() error {
	keyspace, err := s.newKeyspace()
	if err != nil {
		return err
	}
	return s.startLoaded("Cassandra", 1_000_000/s.shrink, scatteredCode, keyspace)
}

// startLoaded starts a node after a large load.
func (s *suite) startLoaded(kind string, links int, code func(int) string, flags []string) error {
	table, err := s.writeTable(links, code)
	if err != nil {
		return err
	}
	loading, err := s.timeStore(flags, "load", table)
	if err := errors.Join(err, s.awaitIdle()); err != nil {
		return err
	}
	f, err := s.newNodes(1, false, flags...)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := s.start(&s.ofRow, f.All...); err != nil {
		return err
	}
	starting := time.Since(began).Seconds()
	resident, errResident := anonymous(f.All[0])
	filter, errFilter := metric(f.All[0], "hopring_filter_bytes")
	for i := 0; i < links; i += max(links/10_000, 1) {
		f.links = append(f.links, workload.Link{Code: code(i), LongURL: workload.Destination(uint64(i))})
	}
	if err := errors.Join(errResident, errFilter, f.use(f.links)); err != nil {
		return err
	}
	if _, err := s.visitEach(f, nil); err != nil {
		return err
	}
	s.add(fmt.Sprintf("Seconds to start after a load of %s named codes into %s", commas(float64(links)), kind), atMost(60), starting,
		"%.1f; %.0f MiB resident, of which the filter is %.1f; the load took %.0f s", starting, resident/mebibyte, filter/mebibyte, loading)
	return nil
}
