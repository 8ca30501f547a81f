package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"hopring/internal/hostname"
	"hopring/internal/lines"

	"github.com/go-json-experiment/json"

	"hopring/internal/transfer/exporter"
	"hopring/internal/wire"
)

// isExport recognises hopring's JSON Lines, even if the first line is all there is, or is cut.
func isExport(head []byte) bool {
	head = bytes.TrimSpace(head)
	return bytes.HasPrefix(head, []byte("{")) && bytes.Contains(head[:lines.End(head)], []byte(`"hopring_export"`))
}

// A keeper takes what an export holds besides links.
type keeper struct {
	adopt   func(wire.Installation) error
	restore func(exportedDomain) error
}

func exportedRow(number int, link wire.Record) row {
	r := row{Position: Position{Line: number}, link: link, bond: wasDefault}
	if r.domain, r.link.Domain = domainOf(link.Domain), ""; link.Domain != "" && r.domain != hostname.Default {
		r.domain, r.bond = cmp.Or(r.domain, link.Domain), exported
	}
	return r
}

func (p *pass) readExport(t *lines.Reader) error {
	p.note("Layout: a hopring export.")
	p.note(exporter.NoClicks)
	p.own = true
	var counts wire.ExportCounts
	var end *wire.ExportCounts
	began, domains := false, domainLines{pass: p}
	err := eachLine(t, func(number int, text string, err error) error {
		var line wire.ExportLine
		if err == nil {
			err = json.Unmarshal([]byte(text), &line)
		}
		switch first := !began; {
		case line.Beyond() != "":
			return fmt.Errorf("this export has %s, which this hopring cannot read; import it with a newer one", line.Beyond())
		case first && (err != nil || line.Format < 1):
			return errors.New("the export's first line is damaged or cut short; export again")
		case !first && line.Format != 0:
			return fmt.Errorf("line %d: another export starts here; import each from a file of its own", number)
		}
		began = true
		if err != nil {
			counts.Links++
			return p.visit(row{Position: Position{Line: number}, err: fmt.Errorf("the line is damaged: %w", err)})
		}
		if counts.Add(line); line.ShortDomain != nil || line.DomainFile != nil {
			return domains.add(number, line)
		}
		switch err := domains.flush(); {
		case err != nil:
			return err
		case line.IsLink():
			domains.tooLate = true
			return p.keep(exportedRow(number, line.Record))
		case line.End != nil:
			end = line.End
		case p.keeper != nil:
			return p.keeper.adopt(line.Installation)
		}
		return nil
	})
	if err == nil {
		err = domains.flush()
	}
	switch {
	case err != nil || p.opts.Partial:
		return err
	case end == nil:
		return fmt.Errorf("the export is truncated: it stops after %d links, without its last line. Export again, or give --partial to import what is there", counts.Links)
	case end.Domains != counts.Domains || end.Files != counts.Files:
		return fmt.Errorf("the export should have %d domains and %d files of theirs, and has %d and %d. Export again, or give --partial to import what is there",
			end.Domains, end.Files, counts.Domains, counts.Files)
	case *end != counts:
		return fmt.Errorf("the export should have %d links, %d blocks and %d keys, and has %d, %d and %d. Export again, or give --partial to import what is there",
			end.Links, end.Blocks, end.APIKeys, counts.Links, counts.Blocks, counts.APIKeys)
	}
	return nil
}
