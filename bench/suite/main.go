// Command suite measures hopring beside its baselines, for docs/performance.md. It needs Linux, two
// cores, wrk, nginx, redis-server and openssl, and Cassandra for the rows about a ring.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"hopring/bench/internal/proc"
)

// A row measures one or more figures.
type row struct {
	name    string
	measure func(*suite) error
}

var rows = []row{
	{"control", (*suite).control},
	{"nginx", (*suite).nginx},
	{"visit", (*suite).visit},
	{"tls", (*suite).tls},
	{"latency", (*suite).latency},
	{"idle", (*suite).idle},
	{"unknown", (*suite).unknown},
	{"domains", (*suite).domains},
	{"plain", (*suite).plain},
	{"rules", (*suite).rules},
	{"fasthttp", (*suite).fasthttp},
	{"redis", (*suite).redis},
	{"harness", (*suite).harness},
	{"peer", (*suite).peer},
	{"ring", (*suite).ring},
	{"viral", (*suite).viral},
	{"flood", (*suite).flood},
	{"limit", (*suite).limit},
	{"first", (*suite).first},
	{"restart", (*suite).restart},
	{"load", (*suite).bulk},
	{"creates", (*suite).creates},
	{"batches", (*suite).batches},
	{"search", (*suite).search},
	{"keyed", (*suite).keyed},
	{"webhook", (*suite).webhook},
	{"edit", (*suite).edit},
	{"block", (*suite).block},
	{"fair", (*suite).fair},
	{"pays", (*suite).pays},
	{"totals", (*suite).totals},
	{"memory", (*suite).memory},
	{"scale", (*suite).scale},
	{"startup", (*suite).startup},
	{"loaded-embedded", (*suite).loadedEmbedded},
	{"loaded-cassandra", (*suite).loadedCassandra},
}

type options struct {
	rows      []string
	cassandra string
	binary    string
	released  string
	before    string
	window    time.Duration
	shrink    int
	docs      bool
	profile   string
}

func main() {
	log.SetFlags(0)
	if len(os.Args) > 2 && os.Args[1] == "baseline" {
		log.Fatal(serveBaseline(os.Args[2], os.Args[3:]))
	}
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	var opts options
	chosen := flag.String("rows", strings.Join(names, ","), "the rows to measure")
	flag.StringVar(&opts.cassandra, "cassandra", os.Getenv("HOPRING_TEST_CASSANDRA"), "`hosts` of a three-node Cassandra; scripts/cassandra run provides them")
	flag.StringVar(&opts.binary, "binary", "", "the hopring to measure (default a build of this checkout)")
	flag.StringVar(&opts.released, "released", "b16e9fb", "the `commit` whose ring this one's is set against")
	flag.StringVar(&opts.before, "before", "", "the `commit` whose plain link this one's is set against (default that of -released)")
	flag.DurationVar(&opts.window, "window", 10*time.Second, "length of a side-by-side comparison, in whole seconds; it should span a flush of the clicks")
	flag.IntVar(&opts.shrink, "shrink", 1, "divide the numbers of links by this, for a quick look")
	flag.BoolVar(&opts.docs, "docs", false, "put the figures in docs/performance.md and redraw its plot")
	flag.StringVar(&opts.profile, "profile", "", "save each node's CPU profile of each comparison in this `directory`")
	flag.Parse()
	opts.rows = strings.Split(*chosen, ",")
	for _, name := range opts.rows {
		if !slices.Contains(names, name) {
			log.Fatalf("-rows: there is no row %q, only %s", name, strings.Join(names, ","))
		}
	}
	if flag.NArg() > 0 || opts.window < time.Second || opts.shrink < 1 || opts.shrink > 25 || opts.docs && opts.shrink > 1 {
		log.Fatal("-window must be 1s or more, and -shrink from 1 to 25, or 1 with -docs; there are no arguments")
	}
	if err := run(opts); err != nil {
		log.Fatal(err)
	}
}

// run fails if a row could not be measured. A missed target is a result, and shows in the table.
func run(opts options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	proc.EqualShares = true
	s, err := newSuite(ctx, opts)
	if err != nil {
		return err
	}
	defer s.close()
	var failed []error
	for _, r := range rows {
		if !slices.Contains(opts.rows, r.name) || ctx.Err() != nil {
			continue
		}
		began, first := time.Now(), len(s.figures)
		s.row = r.name
		if err := r.measure(s); err != nil {
			failed = append(failed, fmt.Errorf("row %s was not measured: %w", r.name, err))
			log.Printf("%s: %v", r.name, err)
		}
		s.endRow()
		for _, f := range s.figures[first:] {
			log.Printf("%s (%.0f s): %s: %s %s", r.name, time.Since(began).Seconds(), f.name, f.measured, f.result)
		}
	}
	printTable(os.Stdout, s.figures)
	if opts.docs {
		failed = append(failed, s.updateDocs())
	}
	return errors.Join(append(failed, ctx.Err())...)
}
