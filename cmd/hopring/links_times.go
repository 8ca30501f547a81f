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

	"hopring/internal/wire"
)

// A duration such as --expires 30d means a later time at each run, so a job that is resumed would change
// its links again. Until it ends, a note in the user's cache has the times that it began with.
type timeNote struct {
	path  string
	times map[string]json.RawMessage
}

// recallTimes gives a patch the times of the last day's unfinished run of this command, if there was one.
func recallTimes(cmd *cobra.Command, me wire.Me, patch map[string]any) timeNote {
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	name := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", me.BaseURL, me.Owner, jobArguments(os.Args[1:])))
	note := timeNote{filepath.Join(dir, "hopring", fmt.Sprintf("unfinished-%x.json", name[:12])), map[string]json.RawMessage{}}
	var earlier map[string]json.RawMessage
	if info, err := os.Stat(note.path); err == nil && time.Since(info.ModTime()) < oneDay {
		var expiry time.Time
		data, _ := os.ReadFile(note.path)
		if json.Unmarshal(data, &earlier) != nil || json.Unmarshal(earlier["expires_at"], &expiry) == nil && !expiry.IsZero() && time.Until(expiry) <= 0 {
			earlier = nil
		}
	}
	for _, o := range []option{{flag: "expires", field: "expires_at"}, {flag: "starts", field: "starts_at"}, {flag: "rule", field: "rules"}} {
		if !cmd.Flags().Changed(o.flag) {
			continue
		}
		note.times[o.field], _ = json.Marshal(patch[o.field]) // text and times always encode
		if was := earlier[o.field]; was != nil && !bytes.Equal(was, note.times[o.field]) {
			cmd.PrintErrf("--%s counts from the start of the unfinished run of this command.\n", o.flag)
			patch[o.field], note.times[o.field] = was, was
		}
	}
	return note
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

func (n timeNote) keep(cmd *cobra.Command) {
	if len(n.times) == 0 {
		return
	}
	data, err := json.Marshal(n.times)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(n.path), 0o700), os.WriteFile(n.path, data, 0o600)); err != nil {
		cmd.PrintErrf("If this has to be run again, any duration will count from then: %s\n", printable(err.Error()))
	}
}

func (n timeNote) forget() { _ = os.Remove(n.path) } // most jobs have none
