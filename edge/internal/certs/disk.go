package certs

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
)

// tempPrefix starts no record's name.
const tempPrefix = ".new-"

// A disk has a file for each record, with an envelope in it. No failure of it stops the node.
type disk struct {
	dir      string
	keys     keyring
	log      *slog.Logger
	failures prometheus.Counter
	complain rate.Sometimes
}

// load visits the records that it can open, and brings them under the first key.
func (d *disk) load(visit func(name string, r *record)) {
	if d.complain.Interval = time.Minute; d.dir == "" {
		return
	}
	files, err := os.ReadDir(d.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.log.Warn("could not read the certificates in --data-dir", "error", err)
	}
	unreadable := 0
	for _, file := range files {
		name, path := file.Name(), filepath.Join(d.dir, file.Name())
		if strings.HasPrefix(name, tempPrefix) {
			_ = os.Remove(path) // a crash left it
			continue
		}
		data, _ := os.ReadFile(path) // nothing opens as no record
		r, oldKey := d.keys.open(name, data)
		if r == nil {
			unreadable++
			continue
		}
		if visit(name, r); oldKey {
			d.save(name, r)
		}
	}
	if unreadable > 0 {
		d.log.Warn("ignoring certificates in --data-dir that are damaged, or encrypted under another secret", "files", unreadable)
	}
}

func (d *disk) save(name string, r *record) bool {
	if d.dir == "" {
		return true
	}
	err := d.write(name, r)
	if err != nil {
		d.failures.Inc()
		d.complain.Do(func() { d.log.Warn("could not save a certificate in --data-dir", "error", err) })
	}
	return err == nil
}

// write does not sync. After a crash a node waits for the store, which has the record too.
func (d *disk) write(name string, r *record) error {
	if !filepath.IsLocal(name) {
		return fs.ErrInvalid
	}
	data, err := d.keys.seal(name, nil, r)
	if err == nil {
		err = os.MkdirAll(d.dir, 0o700)
	}
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(d.dir, tempPrefix) // with mode 0600
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), filepath.Join(d.dir, name))
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
