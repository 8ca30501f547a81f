package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"hopring/edge/internal/core/stops"
	"hopring/edge/internal/maintain/blocked"
	"hopring/edge/internal/policy/blocklist"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	blockTimeout = 45 * time.Second
	// A count of stopped links ends at whichever of these it reaches first.
	maxCounted, countTimeout = 100_000, 5 * time.Second
	maxExamples, maxCovers   = 5, 100
)

func (s *Server) mountBlocklist() {
	s.cfg.Core.GuardStops(func(ctx context.Context) error { return allow(ctx, feature.Catalog{feature.Blocklist}, s.gate.Use) })
	paging := []string{"q", "limit", "cursor"}
	s.add(
		route{method: http.MethodGet, path: wire.BlocklistPath, class: ClassRead, query: paging, handle: s.listEntries(stops.Hosts)},
		route{
			method: http.MethodPost, path: wire.BlocklistPath, class: ClassAdmin, query: []string{"dry_run", "note"},
			maxBody: wire.MaxHostsBody, timeout: blockTimeout, handle: s.block,
		},
		route{
			method: http.MethodDelete, path: wire.BlocklistPath, class: ClassAdmin, query: []string{"host"}, repeats: "host",
			maxBody: wire.MaxHostsBody, timeout: blockTimeout, handle: s.unblock,
		},
		route{method: http.MethodGet, path: wire.OverrulesPath, class: ClassRead, query: paging, handle: s.listEntries(stops.Overrules)},
		route{method: http.MethodPost, path: wire.OverrulesPath, class: ClassAdmin, handle: s.overrule},
		route{method: http.MethodDelete, path: wire.OverrulesPath, class: ClassAdmin, query: []string{"url"}, handle: s.withdrawOverrule},
	)
}

// readHosts returns those of a request, sorted and each once, from its query, a text file or JSON.
func readHosts(r *Request) (in wire.Hosts, err error) {
	body := r.HTTP.PostBody()
	switch named := r.HTTP.QueryArgs().PeekMulti("host"); {
	case len(named) > 0 && len(body) > 0:
		return in, wire.Invalidf("host", "give the hosts either here or in the body")
	case len(named) > 0 || len(body) == 0:
		for _, name := range named {
			in.Hosts = append(in.Hosts, string(name))
		}
	case bytes.HasPrefix(bytes.ToLower(r.HTTP.Request.Header.ContentType()), []byte("text/plain")):
		err = invalid("hosts", blocklist.Hosts(body, func(host []byte) { in.Hosts = append(in.Hosts, string(host)) }))
	default:
		err = r.decode(&in)
	}
	if err != nil {
		return in, err
	} else if len(in.Hosts) == 0 {
		return in, wire.Invalidf("hosts", "name at least one, such as example.com")
	}
	for i, name := range in.Hosts {
		if in.Hosts[i], err = blocklist.Host(name); err != nil {
			return in, invalid(fmt.Sprint("hosts/", i), err)
		}
	}
	slices.Sort(in.Hosts)
	in.Hosts, in.Note = slices.Compact(in.Hosts), cmp.Or(in.Note, r.query("note"))
	return in, nil
}

func (s *Server) originOf(r *Request, note string) (stops.Origin, error) {
	note, err := validate.Title(note)
	return stops.Origin{Note: note, By: r.Caller.ID, ByName: r.Caller.Name, At: s.cfg.Core.Now()}, invalid("note", err)
}

func (s *Server) block(r *Request) error {
	dryRun, err := strconv.ParseBool(cmp.Or(r.query("dry_run"), "false"))
	if err != nil || r.HTTP.QueryArgs().Has("dry_run") && r.query("dry_run") == "" {
		return wire.Invalidf("dry_run", "must be true or false")
	}
	in, err := readHosts(r)
	if err != nil {
		return err
	}
	origin, err := s.originOf(r, in.Note)
	if err != nil {
		return err
	}
	// A webhook may have been added at another node just now.
	set := s.currentStops()
	origin.Tell = s.events != nil && s.events.On()
	change := stops.Change{Table: stops.Hosts}
	for _, host := range in.Hosts {
		change.Add = append(change.Add, stops.Entry{Name: host, Origin: origin})
	}
	// A list that does not fit is refused whole.
	added, err := set.Try(change)
	switch {
	case err != nil:
		return refuseFull(err)
	case dryRun:
		err = allow(r.Ctx, feature.Catalog{feature.Blocklist}, s.gate.Check)
	default:
		added, err = s.changeStops(r, change, "blocklist.add", in)
	}
	if err != nil {
		return err
	}
	out := s.countStopped(r.Ctx, in.Hosts)
	out.Added, out.Existing = len(added), len(in.Hosts)-len(added)
	return r.reply(http.StatusOK, out)
}

// countStopped never fails, since the hosts may have been blocked already. It says that it fell short.
func (s *Server) countStopped(ctx context.Context, hosts []string) wire.Blocking {
	ctx, cancel := context.WithTimeout(ctx, countTimeout)
	defer cancel()
	out, seen := wire.Blocking{Examples: []string{}}, map[store.Key]bool{}
	finder, indexed := blocked.NewFinder(s.cfg.Core, hosts), s.searchIndexed(ctx)
	var at blocked.Place
	for !at.Done && len(seen) < maxCounted && ctx.Err() == nil {
		links, next, err := finder.Step(ctx, at, indexed)
		if err != nil {
			break
		}
		for _, link := range links {
			if !seen[link.Key] && len(out.Examples) < maxExamples {
				out.Examples = append(out.Examples, s.shortURL(link.Key))
			}
			seen[link.Key] = true
		}
		at = next
	}
	out.Links, out.Exact = len(seen), at.Done
	return out
}

func (s *Server) unblock(r *Request) error {
	in, err := readHosts(r)
	if err != nil {
		return err
	}
	removed, err := s.changeStops(r, stops.Change{Table: stops.Hosts, Remove: in.Hosts}, "blocklist.remove", in)
	if err != nil {
		return err
	}
	out := wire.Unblocking{Removed: len(removed), Absent: len(in.Hosts) - len(removed), StillBlocked: []wire.Cover{}}
	for _, host := range in.Hosts {
		if len(out.StillBlocked) == maxCovers {
			break
		}
		if by := s.blocklistFile().Blocker(blocklist.URLOf(host)); by != "" {
			out.StillBlocked = append(out.StillBlocked, wire.Cover{Host: host, By: by, InFile: true})
		} else if by, covered := s.cfg.Core.Stops().Blocker(blocklist.URLOf(host)); covered && by.Name != host {
			out.StillBlocked = append(out.StillBlocked, wire.Cover{Host: host, By: by.Name})
		}
	}
	return r.reply(http.StatusOK, out)
}

// changeStops makes a change, and puts it in the log unless it has changed nothing.
func (s *Server) changeStops(r *Request, change stops.Change, action string, asked wire.Hosts) ([]string, error) {
	changed, err := s.cfg.Core.ChangeStops(r.Ctx, change)
	outcome, names := refuseFull(err), asked.Hosts
	if err == nil || errors.Is(err, stops.ErrFull) {
		if outcome, names = nil, slices.Sorted(slices.Values(changed)); len(changed) == 0 {
			return nil, refuseFull(err)
		}
	}
	target, detail := names[0], asked.Note
	if len(names) > 1 {
		target = fmt.Sprintf("%d hosts", len(names))
		detail = strings.TrimPrefix(detail+": "+strings.Join(names[:min(len(names), maxDetail)], ", "), ": ")
	}
	_ = s.audit(r, outcome, action, target, detail)
	return changed, refuseFull(err)
}

func refuseFull(err error) error {
	if errors.Is(err, stops.ErrFull) {
		return wire.Problemf(http.StatusConflict, "%v; remove some entries, or keep a long list of hosts in the file of --blocklist", err)
	}
	return err
}

// currentStops has what another node has just acknowledged, or in an outage what this one stops.
func (s *Server) currentStops() *stops.Set {
	_ = s.cfg.Core.Sync()
	return s.cfg.Core.Stops()
}
