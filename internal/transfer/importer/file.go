// Package importer reads the files in which links move between shorteners, and sends them to a node.
//
// A file is read twice, in constant memory. The first pass finds what is wrong with the file as a
// whole before anything is stored, and learns from all its dates how they are written.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"hopring/internal/hostname"
	"hopring/internal/lines"

	"hopring/internal/wire"
)

// Position is where a link is in its file.
type Position struct {
	Line int `json:"line"`
	// Item counts the links of a JSON document, which may all be on one line.
	Item int `json:"item,omitempty"`
}

func (p Position) String() string {
	if p.Item > 0 {
		return fmt.Sprintf("line %d (item %d)", p.Line, p.Item)
	}
	return fmt.Sprintf("line %d", p.Line)
}

// A row is one link of a file, or the reason why a line is none.
type row struct {
	Position
	// link gets its Domain only once the node has been asked. Until then domain is the file's.
	link   wire.Record
	domain string
	bond   bond
	err    error
	// notices say what is lost of a link that is imported.
	notices []string
}

// File is a file that has passed its first reading.
type File struct {
	// Links counts the links to import, bad ones included, and Skipped those that --domain leaves out.
	Links, Skipped int
	// Notes tell the user how the file is read.
	Notes []string

	reader    *Reader
	src       io.ReadSeeker
	dateOrder string
	facts     facts
	domains   *census
	found     [fieldCount]bool
	export    bool
}

// facts are what both passes share. The first fills in what may stand below the rows that it concerns.
type facts struct {
	now        time.Time
	decoded    bool              // from another encoding than UTF-8
	uses       map[string]mapUse // by variable
	restricted map[restrictedLink]restriction
}

// Open reads src through once.
func (r *Reader) Open(ctx context.Context, src io.ReadSeeker) (*File, error) {
	f := &File{reader: r, src: src, dateOrder: r.opts.DateOrder}
	f.facts = facts{time.Now(), r.encoding != nil || isUTF16(src), map[string]mapUse{}, map[restrictedLink]restriction{}}
	p, err := f.read(ctx, func(row) error { f.Links++; return nil }, nil)
	if err != nil {
		return nil, err
	}
	if f.dateOrder, err = p.dates.settle(); err != nil {
		return nil, err
	}
	if p.columns == nil && p.unusable != nil {
		return nil, p.unusable
	}
	for field, column := range r.mapped {
		if p.columns != nil && column != "" && !p.found[field] {
			return nil, p.columns.check(mapping{field: column})
		}
	}
	if p.skipped > 0 && p.kept == 0 && !p.domains.defines(r.opts.Domain) {
		return nil, fmt.Errorf("--domain: no link is on %s; the file has %s", hostname.Display(r.opts.Domain), p.domains)
	}
	if p.domains.overflowed && r.opts.CreateDomains {
		return nil, fmt.Errorf("--create-domains: the file has more than %d domains, starting with %s; "+
			"if that column is not the short domain, --map domain= leaves it out", maxDomains-1, p.domains)
	}
	if p.dates.zoneless && !p.zoneStated && r.opts.Timezone == "" {
		p.note("Times without a zone are read as UTC; --timezone changes that.")
	}
	f.Skipped, f.Notes, f.domains = p.skipped, p.notes, p.domains
	f.found, f.export = p.found, p.own && p.columns == nil
	return f, nil
}

// Each visits the file's links, and stops at the first row that is none. Only those of an export's
// added domains have a Domain.
func (f *File) Each(ctx context.Context, visit func(wire.Record)) error {
	_, err := f.read(ctx, func(r row) error {
		if r.err != nil {
			return fmt.Errorf("%s: %w", r.Position, r.err)
		}
		if r.bond == exported {
			r.link.Domain = r.domain
		}
		visit(r.link)
		return nil
	}, nil)
	return err
}

// A pass is one reading of a file.
type pass struct {
	*Reader
	facts
	visit  func(row) error
	keeper *keeper // nil where only the links matter
	dates  dates

	own           bool             // the file is hopring's
	zoneStated    bool             // by the file as a whole
	columns       *columns         // the first that has a destination
	last          *columns         // those of the latest JSON object
	found         [fieldCount]bool // in any of them
	unusable      error            // why the first object without a destination has none
	domains       *census
	kept, skipped int
	notes         []string
}

func (f *File) read(ctx context.Context, visit func(row) error, keeper *keeper) (*pass, error) {
	if _, err := f.src.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	t, err := newText(f.src, f.reader.encoding)
	if err != nil {
		return nil, err
	}
	p := &pass{Reader: f.reader, facts: f.facts, keeper: keeper, dates: dates{order: f.dateOrder, zone: f.reader.zone}}
	p.domains = &census{byName: map[string]*tally{}}
	p.visit = func(r row) error { return cmp.Or(ctx.Err(), visit(r)) }
	head := t.Peek()
	switch {
	case lines.Trim(string(head)) == "" && len(head) < maxRow:
		return nil, errors.New("the file is empty")
	case isExport(head):
		return p, p.readExport(t)
	}
	return p, readers[cmp.Or(p.opts.Format, p.sniff(head))](p, t)
}

// maxNotes is far more than a file that means well has.
const maxNotes = 100

func (p *pass) note(text string) {
	if len(p.notes) < maxNotes && !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

// use announces the columns of the rows that follow.
func (p *pass) use(c *columns) error {
	for f := range fieldCount {
		p.found[f] = p.found[f] || c.has(f)
	}
	var err error
	if p.columns == nil {
		p.columns, p.own, err = c, c.own, c.checkCodes(p.mapped)
		p.note(c.describe())
	}
	for _, caveat := range c.caveats {
		p.note(caveat)
	}
	return err
}

// emit turns a row of cells into its links, unless err refuses it.
func (p *pass) emit(at Position, c *columns, cells []string, err error) error {
	if err != nil {
		return p.visit(row{Position: at, err: err})
	}
	return p.keepAll(p.convert(at, c, cells, nil))
}

func (p *pass) keepAll(rows []row) error {
	for _, r := range rows {
		if err := p.keep(r); err != nil {
			return err
		}
	}
	return nil
}

// keep applies --domain and --owner.
func (p *pass) keep(r row) error {
	if r.domain = cmp.Or(r.domain, hostname.Default); !p.keeps(r) {
		// The first few are for the message, should --domain keep nothing.
		if p.skipped++; r.link.Code != "" && len(p.domains.all) < domainsNamed {
			p.domains.of(r.domain)
		}
		return nil
	}
	p.kept++
	r.link.Owner = cmp.Or(p.opts.Owner, r.link.Owner)
	if r.err == nil {
		r.err = p.checkText(r.link)
	}
	if r.err == nil {
		t := p.domains.of(r.domain)
		t.rows, t.bond = t.rows+1, max(t.bond, r.bond)
	}
	return p.visit(r)
}
