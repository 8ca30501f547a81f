package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
)

// A jobNote has what counting again would not tell a job that is resumed. It lies in the user's cache
// until the job ends, and counts for a day.
type jobNote struct {
	path string
	// Times are the patch's. A duration such as --expires 30d would mean a later one at each run.
	Times map[string]json.RawMessage
	// Unsure are the links that were sent and got no answer.
	Unsure []wire.Edit
}

func readJobNote(me wire.Me) *jobNote {
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	name := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", me.BaseURL, me.Owner, jobArguments(os.Args[1:])))
	note := &jobNote{path: filepath.Join(dir, "hopring", fmt.Sprintf("unfinished-%x.json", name[:12]))}
	if info, err := os.Stat(note.path); err == nil && time.Since(info.ModTime()) < oneDay {
		if data, err := os.ReadFile(note.path); err != nil || json.Unmarshal(data, note) != nil {
			return &jobNote{path: note.path}
		}
	}
	return note
}

// pinTimes gives a patch the times of the unfinished run, unless its expiry has passed.
func (n *jobNote) pinTimes(cmd *cobra.Command, patch map[string]any) {
	var expiry time.Time
	earlier := n.Times
	if json.Unmarshal(earlier["expires_at"], &expiry) == nil && !expiry.IsZero() && time.Until(expiry) <= 0 {
		earlier = nil
	}
	n.Times = map[string]json.RawMessage{}
	for _, o := range []option{{flag: "expires", field: "expires_at"}, {flag: "starts", field: "starts_at"}, {flag: "rule", field: "rules"}} {
		if !cmd.Flags().Changed(o.flag) {
			continue
		}
		n.Times[o.field], _ = json.Marshal(patch[o.field]) // text and times always encode
		if was := earlier[o.field]; was != nil && !bytes.Equal(was, n.Times[o.field]) {
			cmd.PrintErrf("--%s counts from the start of the unfinished run of this command.\n", o.flag)
			patch[o.field], n.Times[o.field] = was, was
		}
	}
}

// settle is for a node that died between a link's write and its journal entry. The link then looks done,
// while other nodes serve their copies. A refused edit has it journalled (rule 9), and changes nothing.
func (n *jobNote) settle(cmd *cobra.Command, c *client.Client) error {
	if len(n.Unsure) == 0 {
		return nil
	}
	cmd.PrintErrf("Checking %s that the unfinished run left in doubt.\n", linkCount(len(n.Unsure)))
	err := c.EditAll(cmd.Context(), 1, func(yield func(wire.Edit, error) bool) {
		for _, link := range n.Unsure {
			if !yield(wire.Edit{Code: link.Code, Domain: link.Domain, Patch: []byte("{}"), Version: noSuchVersion}, nil) {
				return
			}
		}
	}, func(wire.Edit, wire.Result) {})
	n.Unsure = nil
	return err
}

// jobArguments leaves out those that may differ when a job is resumed.
func jobArguments(args []string) (kept []string) {
	for i := 0; i < len(args); i++ {
		switch name, _, joined := strings.Cut(args[i], "="); name {
		case "--server", "--key":
			if !joined {
				i++
			}
		case "--yes", "-y", "--dry-run", "--json":
		default:
			kept = append(kept, args[i])
		}
	}
	return kept
}

func (n *jobNote) keep(cmd *cobra.Command) {
	if len(n.Times)+len(n.Unsure) == 0 {
		return
	}
	data, err := json.Marshal(n)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(n.path), 0o700), os.WriteFile(n.path, data, 0o600)); err != nil {
		cmd.PrintErrf("Another run of this command will not know of this one: %s\n", printable(err.Error()))
	}
}

func (n *jobNote) forget() { _ = os.Remove(n.path) } // most jobs have none
