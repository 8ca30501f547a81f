package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/bench/internal/workload"
	"hopring/store"
	"hopring/store/embedded"
)

// largeCode is what wrk.lua asks for too.
func largeCode(i int) string { return fmt.Sprintf("b%07d", i) }

// largeStore returns an embedded store of n named links, which is kept for later runs. Codes in
// order, written straight to the store, go in many times faster than through the API. A node must
// then answer rightly for each before anything is measured.
func (s *suite) largeStore(n int) (dir string, err error) {
	dir = filepath.Join(s.root, "out", "bench", fmt.Sprintf("links-%d", n))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	log.Printf("%s: writing %d links to %s, once", s.row, n, dir)
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	db, err := embedded.Open(partial)
	if err != nil {
		return "", err
	}
	origin := time.Now().UTC().Truncate(time.Second).Add(-24 * time.Hour)
	err = inParallel(n, func(i int) error {
		at := origin.Add(time.Duration(i) * time.Millisecond)
		return db.Put(s.ctx, store.Link{
			Key: store.Key{Code: largeCode(i)}, Owner: "admin", LongURL: workload.Destination(uint64(i)),
			CreatedAt: at, UpdatedAt: at, RedirectStatus: 302, Version: 1, CreateNonce: 1,
		})
	})
	const rowLinks = 1000
	if err == nil {
		err = inParallel((n+rowLinks-1)/rowLinks, func(seq int) error {
			_, err := db.Append(s.ctx, store.JournalRow{Seq: int64(seq), Nonce: 1, Data: journalRow(seq*rowLinks, min(n, (seq+1)*rowLinks))})
			return err
		})
	}
	if err := errors.Join(err, db.Close()); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}

// journalRow announces some links in the journal's stored format 1. `store reindex` would do it
// too, but with a disk sync for every few links.
func journalRow(from, to int) []byte {
	const format, codeEntry, version = 1, 2, 1
	row := []byte{format}
	for i := from; i < to; i++ {
		code := largeCode(i)
		row = append(append(row, codeEntry, byte(2+len(code)), version, byte(len(code))), code...)
	}
	return row
}

// inParallel has enough writes waiting to fill the store's group commits.
func inParallel(n int, write func(i int) error) error {
	var writers errgroup.Group
	var next atomic.Int64
	for range 2048 {
		writers.Go(func() (err error) {
			for i := int(next.Add(1) - 1); i < n && err == nil; i = int(next.Add(1) - 1) {
				err = write(i)
			}
			return err
		})
	}
	return writers.Wait()
}
