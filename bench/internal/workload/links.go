package workload

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"hopring/internal/hostname"
	"hopring/internal/transfer/importer"
	"hopring/internal/wire"
)

// ownPrefix starts the destination of every link that the harness makes up. It edits no others.
const ownPrefix = "https://example.com/hopring-bench/"

// Link is a link that exists at the target, and one line of a links file.
type Link struct {
	Code    string `json:"code"`
	LongURL string `json:"long_url"`
	// Domain is empty in a file that is for whichever domain the run is on.
	Domain string `json:"domain,omitempty"`
	// TraceCode is what a trace calls the link, if that is not Code.
	TraceCode string `json:"trace_code,omitempty"`
}

// Destination makes up the destination of the nth link, at the length of a typical URL.
func Destination(n uint64) string {
	return fmt.Sprintf("%sarticles/%010d/a-typical-title", ownPrefix, n)
}

// Path is the link's escaped path.
func (l Link) Path() string { return (&url.URL{Path: "/" + l.Code}).EscapedPath() }

var errExport = errors.New("the file is an export")

// ReadLinks is ReadLinksOn for the default domain.
func ReadLinks(path string) ([]Link, error) { return ReadLinksOn(path, "") }

// ReadLinksOn reads one domain's links from a links file or an export. A link that is listed twice
// counts once, so a trace whose codes exist at the target is a links file too.
func ReadLinksOn(path, domain string) ([]Link, error) {
	var links []Link
	seen := map[string]bool{}
	add := func(l Link) {
		if !seen[l.Code] {
			seen[l.Code] = true
			links = append(links, l)
		}
	}
	other := "" // the domain of a link that is left out
	err := readLines(path, func(text string) error {
		var l Link
		switch err := decode(text, &l); {
		case links == nil && other == "" && (!strings.HasPrefix(text, "{") || strings.Contains(text, `"hopring_export"`)):
			return errExport
		case err != nil:
			return err
		case l.Code == "" || l.LongURL == "":
			return errors.New(`"code" and "long_url" are required`)
		}
		if name, _ := hostname.Parse(l.Domain); l.Domain == "" || name == hostname.Shown(domain) {
			add(l)
		} else {
			other = l.Domain
		}
		return nil
	})
	if err == nil && links == nil && other != "" {
		return nil, fmt.Errorf("%s has no link on the domain %s; --domain names another, such as %.100q", path, hostname.Shown(domain), other)
	}
	if !errors.Is(err, errExport) {
		return links, err
	}
	if err := readExport(path, domain, add); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if links == nil {
		return nil, fmt.Errorf("%s has no link that redirects on the domain %s; --domain names another", path, hostname.Shown(domain))
	}
	return links, nil
}

// longestRun is how long a link must have left, since its expiry would count as a false 404.
const longestRun = 12 * time.Hour

func readExport(path, domain string, add func(Link)) error {
	src, err := os.Open(path)
	if err != nil {
		return err
	}
	defer src.Close()
	reader, err := importer.NewReader(importer.Options{Partial: true, Domain: domain})
	if err != nil {
		return err
	}
	ctx, soon := context.Background(), time.Now().Add(longestRun)
	file, err := reader.Open(ctx, src)
	if err != nil {
		return err
	}
	return file.Each(ctx, func(r wire.Record) {
		if domain == "" && r.Domain != "" {
			return
		}
		if r.Code != "" && r.LongURL != "" && !r.Disabled && !r.Deleted && (r.ExpiresAt.IsZero() || r.ExpiresAt.After(soon)) {
			add(Link{Code: norm.NFC.String(r.Code), LongURL: r.LongURL})
		}
	})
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
