package workload

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"hopring/internal/wire"
)

// ownPrefix starts the destination of every link that the harness makes up. It edits no others.
const ownPrefix = "https://example.com/hopring-bench/"

// Link is a link that exists at the target, and one line of a links file.
type Link struct {
	Code    string `json:"code"`
	LongURL string `json:"long_url"`
	// TraceCode is what a trace calls the link, if that is not Code.
	TraceCode string `json:"trace_code,omitempty"`
}

// Destination makes up the destination of the nth link, at the length of a typical URL.
func Destination(n uint64) string {
	return fmt.Sprintf("%sarticles/%010d/a-typical-title", ownPrefix, n)
}

// Path is the link's escaped path.
func (l Link) Path() string { return (&url.URL{Path: "/" + l.Code}).EscapedPath() }

// ReadLinks reads a links file or an export. A link that is listed twice counts once, so a trace
// whose codes exist at the target is a links file too.
func ReadLinks(path string) ([]Link, error) {
	var links []Link
	seen, isExport, soon := map[string]bool{}, false, time.Now().Add(longestRun)
	err := readLines(path, func(text string) error {
		var line struct {
			wire.ExportLine
			TraceCode string `json:"trace_code"`
		}
		if err := decode(text, &line); err != nil {
			return err
		}
		if beyond := line.Beyond(); beyond != "" {
			return fmt.Errorf("this export has %s, and needs a newer hopring", beyond)
		}
		if isExport = isExport || line.Format > 0; isExport && (!line.IsLink() || !redirectsUntil(line.Record, soon)) {
			return nil
		}
		if line.Code == "" || line.LongURL == "" {
			return errors.New(`"code" and "long_url" are required`)
		}
		if !seen[line.Code] {
			seen[line.Code] = true
			links = append(links, Link{line.Code, line.LongURL, line.TraceCode})
		}
		return nil
	})
	if err == nil && links == nil {
		err = fmt.Errorf("%s has no link that redirects", path)
	}
	return links, err
}

// longestRun is how long a link must have left, since its expiry would count as a false 404.
const longestRun = 12 * time.Hour

func redirectsUntil(r wire.Record, t time.Time) bool {
	return !r.Disabled && !r.Deleted && r.LongURL != "" && (r.ExpiresAt.IsZero() || r.ExpiresAt.After(t))
}

// WriteLinks writes what ReadLinks reads.
func WriteLinks(w io.Writer, links []Link) error {
	out := bufio.NewWriter(w)
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	for _, l := range links {
		if err := enc.Encode(l); err != nil {
			return err
		}
	}
	return out.Flush()
}
