package importer

import (
	"errors"
	"fmt"
	"slices"

	"hopring/internal/hostname"
	"hopring/internal/wire"
)

// maxDomainFiles is more kinds of file than a domain can have.
const maxDomainFiles = 16

// An exportedDomain is a domain's line of an export, and the lines of its files.
type exportedDomain struct {
	wire.ExportedDomain
	files []wire.ExportedFile
}

// domainLines gathers one domain at a time, so that memory does not grow with the export.
type domainLines struct {
	*pass
	current *exportedDomain
	// tooLate is set by the first link, which may have been sent before a later domain is restored.
	tooLate bool
}

// add takes the line of a domain or of a file. One that is out of place is a fault of the whole export,
// since the domain's links would go in without its owners or its removal.
func (d *domainLines) add(number int, line wire.ExportLine) error {
	var fault error
	switch {
	case d.tooLate:
		fault = errors.New("a domain and its files must come before the links")
	case line.ShortDomain == nil:
		fault = d.addFile(*line.DomainFile)
	default:
		if err := d.flush(); err != nil {
			return err
		}
		fault = d.addDomain(*line.ShortDomain)
	}
	if fault != nil {
		return fmt.Errorf("line %d: %w", number, fault)
	}
	return nil
}

func (d *domainLines) addDomain(line wire.ExportedDomain) (err error) {
	if line.Name, err = hostname.Parse(line.Name); err != nil {
		return fmt.Errorf("the domain's name: %w", err)
	}
	if d.domains.defines(line.Name) {
		return fmt.Errorf("the domain %s is in the export twice", hostname.Display(line.Name))
	}
	if d.current = (&exportedDomain{ExportedDomain: line}); d.keeps(row{domain: line.Name}) {
		t := d.domains.of(line.Name)
		t.defined, t.removed = true, line.Removed
	}
	if d.domains.overflowed {
		return fmt.Errorf("the export has more than %d domains", maxDomains-1)
	}
	return nil
}

func (d *domainLines) addFile(file wire.ExportedFile) error {
	name := domainOf(file.Domain)
	switch {
	case d.current == nil || d.current.Name != name:
		return fmt.Errorf("the file %.60q does not follow the line of its domain, %.100q; remove it, or put that line back", file.Name, file.Domain)
	case len(d.current.files) == maxDomainFiles || slices.ContainsFunc(d.current.files, func(f wire.ExportedFile) bool { return f.Name == file.Name }):
		return fmt.Errorf("the domain %s has %.60q twice, or too many files", hostname.Display(name), file.Name)
	}
	d.current.files = append(d.current.files, file)
	return nil
}

// flush hands on the domain whose lines have ended.
func (d *domainLines) flush() error {
	done := d.current
	if d.current = nil; done == nil || d.keeper == nil || !d.domains.defines(done.Name) {
		return nil
	}
	return d.keeper.restore(*done)
}
