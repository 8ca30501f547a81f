package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"hopring/internal/client"
	"hopring/internal/hostname"
	"hopring/internal/wire"
)

// A verdict is what the installation makes of a domain's name. The zero one is a domain that takes links.
type verdict struct {
	// missing is set if there is no such domain, and unfit says why there could be none.
	missing bool
	unfit   error
	// barred is why a domain that exists takes no links from this import.
	barred error
}

// A router decides which of the installation's domains each row goes to.
type router struct {
	run    *Run
	census *census
	create bool

	admin     bool
	host      string // of the base URL
	oneDomain bool   // the node is of the first release
	adder     *adder

	planned bool
	// verdicts has the domains of the census and all that the node lists. Any others are asked about batch by batch.
	verdicts map[string]verdict
}

// newRouter asks the node nothing about a file without domains.
func newRouter(ctx context.Context, run *Run, f *File) (*router, error) {
	r := &router{run: run, census: f.domains, create: f.reader.opts.CreateDomains, adder: newAdder(ctx, run), verdicts: map[string]verdict{}}
	r.planned = !r.create && !r.census.overflowed && !slices.ContainsFunc(r.census.all, func(t *tally) bool {
		return t.defined || t.rows > 0 && t.name != hostname.Default
	})
	if r.planned {
		return r, nil
	}
	me, err := run.Client.Me(ctx)
	if err != nil {
		return r, err
	}
	r.admin, r.host = me.Role == wire.RoleAdmin, domainOf(me.BaseURL)
	err = run.Client.CheckDomains(ctx)
	if r.oneDomain = errors.Is(err, client.ErrOneDomain); r.oneDomain && r.create {
		return r, fmt.Errorf("--create-domains: %w", err)
	} else if r.oneDomain {
		return r, nil
	}
	return r, err
}

func (r *router) isDefault(name string) bool { return name == hostname.Default || name == r.host }

// restore takes one of an export's domains, and may return before it is done.
func (r *router) restore(d exportedDomain) error {
	switch {
	case r.oneDomain:
		r.run.notice("The export's domains, with their settings and files, are left out: %v.", client.ErrOneDomain)
	case !r.admin:
		r.run.notice("This key is not an admin's, so the export's domains, with their settings and files, are left out.")
	case d.Name == hostname.Default && r.census.defines(r.host) && !r.census.byName[r.host].removed:
		r.run.notice("The export's %s is the default domain here, so the settings and files of the export's default domain are left out.", hostname.Display(r.host))
	default:
		return r.adder.restore(d, r.isDefault(d.Name))
	}
	return nil
}

// route gives each row its domain, or refuses it. The first call adds the domains that are to be added.
func (r *router) route(ctx context.Context, rows []row) error {
	if err := r.adder.wait(); err != nil {
		return err
	}
	if !r.planned {
		if err := r.plan(ctx); err != nil {
			return err
		}
		r.planned = true
	}
	strangers := map[string]verdict{}
	for _, row := range rows {
		if _, judged := r.verdicts[row.domain]; row.err == nil && !judged && !r.isDefault(row.domain) {
			strangers[row.domain] = verdict{}
		}
	}
	if err := r.judge(ctx, slices.Collect(maps.Keys(strangers)), strangers); err != nil {
		return err
	}
	for i := range rows {
		if row := &rows[i]; row.err == nil {
			r.place(row, cmp.Or(r.verdicts[row.domain], strangers[row.domain]))
		}
	}
	return nil
}

// place leaves a row that falls back to the default domain its own name, which tells it from that domain's own rows.
func (r *router) place(row *row, v verdict) {
	switch {
	case v.barred != nil:
		row.err = v.barred
	case r.isDefault(row.domain):
		row.domain = hostname.Default
	case !v.missing:
		row.link.Domain = row.domain
	case row.bond == exported && v.unfit != nil:
		row.err = fmt.Errorf("domain: %w", v.unfit)
	case row.bond == exported:
		row.err = fmt.Errorf("domain: %s is not one of this service's domains; %s", hostname.Display(row.domain), r.remedy())
	}
}

func (r *router) remedy() string {
	switch {
	case r.oneDomain:
		return "once the node is upgraded, --create-domains adds it"
	case !r.admin:
		return "an admin can add it, as --create-domains does"
	}
	return "--create-domains adds it"
}

func (r *router) plan(ctx context.Context) error {
	if err := r.readList(ctx); err != nil {
		return err
	}
	maps.Copy(r.verdicts, r.adder.verdicts)
	var unlisted []string
	for _, t := range r.census.all {
		if _, judged := r.verdicts[t.name]; t.rows > 0 && !judged && !r.isDefault(t.name) {
			unlisted = append(unlisted, t.name)
		}
	}
	if err := r.judge(ctx, unlisted, r.verdicts); err != nil {
		return err
	}
	for _, name := range unlisted {
		// One that is barred to an admin, and not listed as removed, is half added.
		if v := r.verdicts[name]; r.create && (v.barred != nil || v.missing && v.unfit == nil && r.census.byName[name].bond != wasDefault) {
			r.adder.create(name)
		}
	}
	if err := r.adder.wait(); err != nil {
		return err
	}
	maps.Copy(r.verdicts, r.adder.verdicts)
	r.explain()
	return nil
}

// readList is the only way to learn that a domain is removed, as a node lets an admin import there.
func (r *router) readList(ctx context.Context) error {
	if r.oneDomain {
		return nil
	}
	listed, err := r.run.Client.Domains(ctx, true)
	for _, d := range listed {
		switch {
		case r.isDefault(d.Name):
		case d.State == wire.DomainActive:
			r.verdicts[d.Name] = verdict{}
		case d.State == wire.DomainRemoved:
			r.verdicts[d.Name] = verdict{barred: fmt.Errorf("domain: %s was removed; hopring domains add %[1]s brings it back", d.DisplayName)}
		}
	}
	return err
}

// judge asks by a dry run. A list proves no absence: it hides what the key may not use, and is stale
// while the store is down.
func (r *router) judge(ctx context.Context, names []string, into map[string]verdict) error {
	var probes []wire.Record
	for _, name := range names {
		_, unfit := hostname.Parse(name)
		if into[name] = (verdict{missing: true, unfit: unfit}); unfit == nil && !r.oneDomain {
			probes = append(probes, wire.Record{Domain: name})
		}
	}
	for len(probes) > 0 {
		answers, err := r.run.submit(ctx, wire.ImportBatch{DryRun: true, Links: probes[:min(len(probes), r.run.size)]})
		if err != nil {
			return err
		}
		for i, answer := range answers {
			switch p := answer.Error; {
			case answer.Status >= http.StatusInternalServerError:
				return fmt.Errorf("asking about %s: %w", hostname.Display(probes[i].Domain), p)
			case p == nil || p.Field != "domain": // it lacks only a destination
				into[probes[i].Domain] = verdict{}
			case answer.Status != http.StatusBadRequest:
				into[probes[i].Domain] = verdict{barred: errors.New(p.Detail)}
			}
		}
		probes = probes[len(answers):]
	}
	return nil
}

// explain says where each domain's rows go, unless all are the default domain's.
func (r *router) explain() {
	const most = 20
	used := slices.DeleteFunc(slices.Clone(r.census.all), func(t *tally) bool { return t.rows == 0 })
	if !slices.ContainsFunc(used, func(t *tally) bool { return !r.isDefault(t.name) }) {
		return
	}
	rest, sharing := map[string]int{}, 0
	for i, t := range used {
		fate, why := r.fate(t)
		if i < most {
			r.run.notice("%s (%s): %s%s.", hostname.Display(t.name), english.Plural(t.rows, "row", ""), fate, why)
		} else {
			rest[fate]++
		}
		if fate == toDefault {
			sharing++
		}
	}
	for _, fate := range slices.Sorted(maps.Keys(rest)) {
		r.run.notice("%s: %s.", english.Plural(rest[fate], "more domain", ""), fate)
	}
	if sharing > 1 {
		r.run.notice("Several of the file's domains share the default one, where a code is imported only once; --domain keeps only one's rows.")
	}
}

const (
	toOwn     = "to that domain"
	toDefault = "to the default domain"
	toNone    = "refused"
)

func (r *router) fate(t *tally) (fate, why string) {
	switch v := r.verdicts[t.name]; {
	case v.barred != nil:
		return toNone, ", as " + strings.TrimPrefix(v.barred.Error(), "domain: ")
	case t.name == hostname.Default:
		return toDefault, ""
	case t.name == r.host:
		return toDefault, ", whose name that is"
	case !v.missing:
		return toOwn, ""
	case v.unfit != nil && t.bond == exported:
		return toNone, ", as " + v.unfit.Error()
	case v.unfit != nil && t.bond == wasDefault:
		return toDefault, ", as it was the default one where the file was made"
	case v.unfit != nil:
		return toDefault, ", as " + v.unfit.Error()
	case t.bond == exported:
		return toNone, ", as it is not a domain here; " + r.remedy()
	case t.bond == wasDefault:
		return toDefault, ", as it was the default one where the file was made. Visits to that name reach them there; " +
			"to keep them apart, add it with hopring domains add before the import"
	}
	return toDefault, ", as it is not a domain here; " + r.remedy()
}
