package safebrowsing

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

// listsFile has the snapshot's JSON on a line, and then each list's prefixes. It is not synced: one that
// a power cut has damaged fails its checksums, and is downloaded again.
const listsFile = "safe-browsing.lists"

func (c *Checker) loadLists() *snapshot {
	empty := emptySnapshot(c.cfg.URL)
	if c.cfg.Dir == "" {
		return empty
	}
	lists, err := readLists(filepath.Join(c.cfg.Dir, listsFile), empty)
	if err == nil {
		return lists
	}
	if !errors.Is(err, fs.ErrNotExist) {
		c.log.Warn("ignoring the saved Safe Browsing lists", "reason", err)
	}
	return empty
}

func readLists(path string, empty *snapshot) (*snapshot, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lists := new(snapshot)
	description, rest, _ := bytes.Cut(data, []byte("\n"))
	if err := json.Unmarshal(description, lists); err != nil {
		return nil, err
	}
	in := bytes.NewReader(rest)
	return lists, lists.fill(empty, func(l list) ([]byte, error) {
		prefixes := make([]byte, l.Size)
		if _, err := io.ReadFull(in, prefixes); err != nil {
			return nil, fmt.Errorf("%s is cut short", l.Name)
		}
		return prefixes, nil
	})
}

func (c *Checker) saveLists(lists *snapshot) {
	if c.cfg.Dir == "" {
		return
	}
	data, err := json.Marshal(lists)
	data = append(data, '\n')
	for _, l := range lists.Lists {
		data = append(data, l.prefixes...)
	}
	if err == nil {
		err = writeFile(c.cfg.Dir, listsFile, data)
	}
	if err != nil {
		c.log.Warn("could not save the Safe Browsing lists in --data-dir, so the next start downloads them", "error", err)
	}
}

func writeFile(dir, name string, data []byte) error {
	path := filepath.Join(dir, name)
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = os.WriteFile(path+".new", data, 0o600)
	}
	if err != nil {
		_ = os.Remove(path + ".new") // it may have filled the disk
		return err
	}
	return os.Rename(path+".new", path)
}
