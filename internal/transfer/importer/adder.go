package importer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"hopring/internal/client"
	"hopring/internal/hostname"
	"hopring/internal/wire"
)

// addsAtOnce leaves the key a few of the 32 heavy requests that a node works on for an admin.
const addsAtOnce = 28

// An adder adds and restores domains side by side, since each takes a second. It changes none that exists.
type adder struct {
	run *Run
	// After a failure, the domains under way are finished and no others begun.
	ctx   context.Context
	group errgroup.Group

	mu     sync.Mutex
	failed bool
	// verdicts overrule the node's list. They and fresh may be read after wait.
	verdicts map[string]verdict
	// fresh are those that were added, or that a dry run would have.
	fresh map[string]bool
}

func newAdder(ctx context.Context, run *Run) *adder {
	a := &adder{run: run, ctx: ctx, verdicts: map[string]verdict{}, fresh: map[string]bool{}}
	a.group.SetLimit(addsAtOnce)
	return a
}

func (a *adder) wait() error { return a.group.Wait() }

func (a *adder) start(name string, work func() error) {
	a.group.Go(func() error {
		a.mu.Lock()
		failed := a.failed
		a.mu.Unlock()
		if failed {
			return nil
		}
		err := work()
		if err != nil {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.failed, err = true, fmt.Errorf("domain %s: %w", hostname.Display(name), err)
		}
		return err
	})
}

func (a *adder) settle(name string, v verdict, fresh bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.verdicts[name] = v; fresh {
		a.fresh[name] = true
	}
}

// did tells of a change, or of one that a dry run would make.
func (a *adder) did(past, verb, what string) {
	if a.run.DryRun {
		past = "Would " + verb
	}
	a.run.note(past + " " + what + ".")
}

// create adds a domain without settings.
func (a *adder) create(name string) {
	a.start(name, func() error {
		have, added, err := a.obtain(a.ctx, wire.NewDomain{Name: name})
		if err != nil {
			return err
		} else if have.State == wire.DomainRemoved {
			return errors.New("it was removed just now")
		}
		if a.settle(name, verdict{}, added); added {
			a.did("Added", "add", "the domain "+hostname.Display(name))
		}
		return nil
	})
}

// obtain returns a domain, which it adds if that is missing or half added.
func (a *adder) obtain(ctx context.Context, want wire.NewDomain) (have wire.Domain, added bool, err error) {
	c := a.run.Client
	switch have, err = c.Domain(ctx, want.Name); {
	case err == nil && have.State == wire.DomainAdding:
		want.DomainSettings = have.DomainSettings
	case wire.StatusOf(err) != http.StatusNotFound:
		return have, false, err
	}
	if a.run.DryRun {
		return wire.Domain{State: wire.DomainActive, DomainSettings: want.DomainSettings}, true, nil
	}
	have, err = c.AddDomain(ctx, want)
	if p, ok := errors.AsType[*wire.Problem](err); ok && p.Status == http.StatusConflict && p.Field == "name" { // a rival was first
		have, err = c.Domain(ctx, want.Name)
		return have, false, err
	}
	return have, err == nil, err
}

// restore gives the installation one of an export's domains.
func (a *adder) restore(d exportedDomain, isDefault bool) error {
	a.start(d.Name, func() error {
		switch {
		case isDefault && d.Removed:
			a.settle(d.Name, verdict{barred: fmt.Errorf("domain: %s is removed in the export and is the default domain here, "+
				"where its links would redirect again", hostname.Display(d.Name))}, false)
			return nil
		case isDefault:
			return a.restoreDefault(d)
		case d.Removed:
			return a.restoreRemoved(d)
		}
		have, added, err := a.obtain(a.ctx, d.NewDomain)
		if err != nil {
			return err
		} else if added {
			a.settle(d.Name, verdict{}, true)
			a.did("Added", "add", "the domain "+hostname.Display(d.Name))
		}
		return a.restoreFiles(d, have, added)
	})
	return a.ctx.Err()
}

func (a *adder) restoreDefault(d exportedDomain) error {
	d.Name = hostname.Default
	have, err := a.run.Client.Domain(a.ctx, d.Name)
	if err != nil {
		return err
	}
	var none wire.DomainSettings
	set := len(have.Files) == 0 && client.SameSettings(have.DomainSettings, none) && !client.SameSettings(d.DomainSettings, none)
	if set && !a.run.DryRun {
		if _, err := a.run.Client.EditDomain(a.ctx, d.Name, d.DomainSettings); err != nil {
			return err
		}
	}
	if set {
		a.did("Gave", "give", "the default domain the export's settings")
	}
	return a.restoreFiles(d, have, set)
}

func (a *adder) restoreRemoved(d exportedDomain) error {
	if err := a.ctx.Err(); err != nil {
		return err
	}
	// A later run could not tell a domain that was left between the two steps from an admin's own.
	ctx, name := context.WithoutCancel(a.ctx), hostname.Display(d.Name)
	have, added, err := a.obtain(ctx, d.NewDomain)
	if added && !a.run.DryRun {
		err = a.run.Client.RemoveDomain(ctx, d.Name)
	}
	switch {
	case err != nil:
		return err
	case added:
		a.settle(d.Name, verdict{}, true)
		a.did("Added", "add", "the domain "+name+" as a removed one")
	case have.State == wire.DomainRemoved:
		a.settle(d.Name, verdict{}, false)
	default:
		a.settle(d.Name, verdict{barred: fmt.Errorf("domain: %s is removed in the export and active here, where its links would redirect again; "+
			"run hopring domains remove %[1]s first", name)}, false)
		a.run.notice("%s is removed in the export, and is left active here.", name)
	}
	return nil
}

// restoreFiles uploads those that a domain lacks, if it has the export's settings. So it finishes
// what an interrupted run began, and leaves alone a domain that somebody has set up otherwise.
func (a *adder) restoreFiles(d exportedDomain, have wire.Domain, fresh bool) error {
	if !fresh && (have.State == wire.DomainRemoved || !client.SameSettings(have.DomainSettings, d.DomainSettings)) {
		a.run.notice("The %s is already there and is left as it is, without the export's settings and files.", describe(d.Name))
		return nil
	}
	uploaded := 0
	for _, file := range d.files {
		var err error
		if slices.ContainsFunc(have.Files, func(f wire.DomainFile) bool { return f.Name == file.Name }) {
			err = a.compare(d.Name, file)
		} else if uploaded++; !a.run.DryRun {
			err = a.run.Client.PutDomainFile(a.ctx, d.Name, file.Name, file.Data)
		}
		if err != nil {
			return err
		}
	}
	if uploaded > 0 {
		a.did("Uploaded", "upload", english.Plural(uploaded, "file", "")+" to the "+describe(d.Name))
	}
	return nil
}

func (a *adder) compare(name string, file wire.ExportedFile) error {
	data, err := a.run.Client.DomainFile(a.ctx, name, file.Name)
	if err == nil && !slices.Equal(data, file.Data) {
		a.run.notice("The %s has another %s, which is left as it is.", describe(name), file.Name)
	}
	return err
}

func describe(domain string) string {
	if domain == hostname.Default {
		return "default domain"
	}
	return "domain " + hostname.Display(domain)
}
