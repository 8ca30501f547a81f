package workload

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"unicode"

	"hopring/internal/lines"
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

// ReadLinks reads a links file. A link that is listed twice counts once, so a trace whose codes
// exist at the target is a links file too.
func ReadLinks(path string) ([]Link, error) {
	var links []Link
	seen := map[string]bool{}
	err := readLines(path, func(l Link) error {
		if l.Code == "" || l.LongURL == "" {
			return errors.New(`"code" and "long_url" are required`)
		}
		if !seen[l.Code] {
			seen[l.Code] = true
			links = append(links, l)
		}
		return nil
	})
	return links, err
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

// Click is one line of a trace.
type Click struct {
	// Time is in seconds from any origin.
	Time      float64 `json:"time"`
	Code      string  `json:"code"`
	LongURL   string  `json:"long_url"`
	UserAgent string  `json:"user_agent"`
	Referrer  string  `json:"referrer"`
}

// ReadTrace reads a trace of clicks.
func ReadTrace(path string) ([]Click, error) {
	var trace []Click
	err := readLines(path, func(c Click) error {
		if c.Code == "" {
			return errors.New(`"code" is required`)
		}
		if strings.ContainsFunc(c.UserAgent+c.Referrer, func(r rune) bool { return r != '\t' && r <= unicode.MaxASCII && unicode.IsControl(r) }) {
			return errors.New("a header cannot carry the control character in the user agent or referrer")
		}
		trace = append(trace, c)
		return nil
	})
	return trace, err
}

// TraceLinks lists the links that a trace needs, without codes, as they are yet to be created.
func TraceLinks(trace []Click) []Link {
	var links []Link
	seen := map[string]bool{}
	for _, c := range trace {
		if !seen[c.Code] {
			seen[c.Code] = true
			links = append(links, Link{TraceCode: c.Code, LongURL: cmp.Or(c.LongURL, Destination(uint64(len(links))))})
		}
	}
	return links
}

// readLines decodes a JSON Lines file that has at least one record.
func readLines[T any](path string, visit func(T) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	in, empty := lines.NewReader(f, nil, 1<<20), true
	for line := range in.All() {
		if line.TooLong {
			return fmt.Errorf("%s, line %d: longer than 1 MiB", path, line.Number)
		}
		var record T
		if err := json.Unmarshal([]byte(line.Text), &record); err != nil {
			return fmt.Errorf("%s, line %d: expected one JSON object a line: %w", path, line.Number, err)
		}
		if err := visit(record); err != nil {
			return fmt.Errorf("%s, line %d: %w", path, line.Number, err)
		}
		empty = false
	}
	if err := in.Err(); err != nil {
		return fmt.Errorf("%s, line %d: %w", path, in.Number(), err)
	}
	if empty {
		return fmt.Errorf("%s is empty", path)
	}
	return nil
}
