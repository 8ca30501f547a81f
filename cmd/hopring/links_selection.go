package main

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/unicode/norm"

	"hopring/internal/client"
	"hopring/internal/hostname"
	"hopring/internal/transfer/importer"
	"hopring/internal/wire"
	"hopring/store"
)

// A selection is the links that a command is given in place of codes.
type selection struct {
	tags        []string
	host, owner string
	health      healthFlag
	// piped is set for a list on standard input.
	piped bool
}

func (s *selection) filters() bool {
	return len(s.tags) > 0 || s.host != "" || s.owner != "" || s.health != ""
}
func (s *selection) many() bool { return s.piped || s.filters() }

// read refuses an empty value, which is most often a script's unset variable and would select everything.
func (s *selection) read(cmd *cobra.Command, args []string, setsTags bool) error {
	if len(args) == 0 || !setsTags {
		for _, tag := range cmd.Flag("tag").Value.(interface{ GetSlice() []string }).GetSlice() {
			s.tags = append(s.tags, strings.TrimSpace(tag))
		}
	}
	s.piped = slices.Contains(args, "-")
	switch {
	case slices.Contains(s.tags, "") || cmd.Flag("host").Changed && strings.TrimSpace(s.host) == "" || cmd.Flag("owned-by").Changed && s.owner == "":
		return usageErrorf("--tag, --host and --owned-by choose links here, and cannot be empty")
	case len(args) == 0 && !s.filters():
		return usageErrorf("say which links: a CODE, --tag, --host, or - for a list on standard input")
	case len(args) > 0 && s.filters() || len(args) > 1 && s.piped:
		return usageErrorf("choose the links in one way: by CODE, by flags such as --tag and --host, or by -")
	}
	for _, name := range []string{"rules-file", "password-file"} {
		if flag := cmd.Flag(name); s.piped && flag != nil && flag.Value.String() == "-" {
			return usageErrorf("the list and --%s cannot both be standard input", name)
		}
	}
	return nil
}

// each visits the links that the filters choose, and shows how many it has found so far.
func (s *selection) each(cmd *cobra.Command, c *client.Client, visit func(wire.Link) error) error {
	bar := newProgress(cmd, "Counting", -1)
	defer bar.hide()
	for q := (store.ListQuery{Owner: s.owner, Limit: wire.MaxBatch}); ; {
		page, err := c.Find(cmd.Context(), client.Search{Host: s.host, Health: string(s.health)}, q, s.tags...)
		if err != nil {
			return fmt.Errorf("%w; %w", orInterrupted(cmd, err), errDeclined)
		}
		bar.hide()
		for _, link := range page.URLs {
			// A node of the first release goes by one of the tags.
			if hasTags(link, s.tags) {
				if err := visit(link); err != nil {
					return err
				}
			}
		}
		if q.Cursor = page.NextCursor; q.Cursor == "" {
			return nil
		}
		bar.add(len(page.URLs))
	}
}

func hasTags(link wire.Link, tags []string) bool {
	return !slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(link.Tags, norm.NFC.String(strings.TrimSpace(tag))) })
}

// maxRemembered bounds the links of a list whose repeats are left out of the count. Any other repeat changes nothing.
const maxRemembered = 1 << 18

// readList passes on the links of the list on standard input, and reports the lines that name none.
func (j *bulkJob) readList(c *client.Client, me wire.Me, add func(wire.Edit) error) error {
	domains, err := c.Domains(j.cmd.Context(), me.Role == wire.RoleAdmin)
	if err != nil {
		return err
	}
	hosts := map[string]bool{"": true}
	for _, d := range domains {
		hosts[d.Name] = true
	}
	seen := map[linkName]bool{}
	return importer.ReadNames(interruptible{j.cmd}, func(line importer.Name) error {
		if line.Header {
			j.cmd.PrintErrf("Line %d is taken for a header. If %q is a link, give its short URL.\n", line.Line, line.Text)
			return nil
		}
		name, err := listedName(line, me.BaseURL, j.domain, hosts)
		if err != nil {
			j.fail(fmt.Sprint("line ", line.Line), map[string]any{"line": line.Line}, err)
			return nil
		} else if seen[name] {
			return nil
		} else if len(seen) < maxRemembered {
			seen[name] = true
		}
		return add(wire.Edit{Code: name.code, Domain: name.domain})
	})
}

// listedName is more lenient than withLink, as a list's short URLs are copied from wherever they were shown.
// Hosts has the domains that the key may use.
func listedName(line importer.Name, baseURL, domain string, hosts map[string]bool) (name linkName, err error) {
	if line.Err != nil {
		return name, line.Err
	}
	short := line.Text
	if scheme, _, _ := strings.Cut(baseURL, "://"); !strings.Contains(short, "://") {
		short = scheme + "://" + short
	}
	short, _, _ = strings.Cut(short, "#")
	short, _, _ = strings.Cut(short, "?")
	name, ok := splitShortURL(baseURL, short)
	switch {
	case ok && hosts[name.domain]:
		if name.code, err = url.PathUnescape(strings.TrimSuffix(name.code, "/")); err != nil || name.code == "" {
			return name, errors.New("this short URL has no code, or a % that is not an escape")
		}
	case strings.Contains(line.Text, "://"):
		return name, fmt.Errorf("%.100s is not a short URL on %s, or on another domain that the key may use", line.Text, baseURL)
	case line.Domain == "":
		name = linkName{strings.TrimPrefix(line.Text, "/"), domain}
	default:
		name.code = strings.TrimPrefix(line.Text, "/")
		if name.domain, err = hostname.Parse(line.Domain); err != nil {
			return name, fmt.Errorf("domain: %w", err)
		}
	}
	if sameDomain(baseURL, name.domain, "") {
		name.domain = ""
	}
	if domain != "" && !sameDomain(baseURL, domain, name.domain) {
		return name, fmt.Errorf("%s is not on --domain %s", name, shownDomain(domain))
	}
	return name, nil
}

// interruptible is standard input, for a reader that Ctrl-C should end.
type interruptible struct{ cmd *cobra.Command }

func (i interruptible) Read(p []byte) (int, error) {
	size := len(p)
	text, err := interruptibly(i.cmd.Context(), func() ([]byte, error) {
		data := make([]byte, min(size, 64<<10))
		n, err := i.cmd.InOrStdin().Read(data)
		return data[:n], err
	})
	return copy(p, text), err
}
