package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"hopring/edge/internal/core/domains"
	"hopring/internal/fair"
	"hopring/internal/feature"
	"hopring/internal/region"
	"hopring/internal/retry"
	"hopring/internal/transfer/exporter"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	adminExportTime = 7 * 24 * time.Hour // billions of links
	userExportTime  = time.Hour
	blocksPerLine   = 512
)

func (s *Server) export(r *Request) error {
	format, secrets := cmp.Or(r.query("format"), "jsonl"), cmp.Or(r.query("secrets"), "false")
	switch {
	case format != "jsonl" && format != "csv":
		return wire.Invalidf("format", "must be jsonl or csv")
	case secrets != "false" && (secrets != "true" || format != "jsonl"):
		return wire.Invalidf("secrets", "must be false, or true with format jsonl")
	case secrets == "true" && !r.admin():
		return wire.Problemf(http.StatusForbidden, "only an admin may export them").In("secrets")
	}
	first, err := s.firstLine(r.Ctx, secrets == "true")
	if err != nil {
		return err
	}
	scan, timeout, done := s.cfg.Core.ScanLinks, adminExportTime, func() {}
	if !r.admin() && !r.HTTP.IsHead() {
		if done, err = s.admission.exports.Enter(r.Ctx, 1); errors.Is(err, fair.ErrFull) {
			p := wire.Problemf(http.StatusServiceUnavailable, "this node is busy with other exports")
			p.RetryAfter = 5 * time.Second
			return p
		} else if err != nil {
			return err
		}
		scan, timeout = s.scanOwner(r.Caller.Owner, r.seesAll()), userExportTime
	}
	if secrets == "true" {
		_ = s.audit(r, nil, "key.export", "all", "the hashes of the keys, and the store's secret") // it returns the nil
	}
	contentType, newWriter := "application/jsonl", exporter.JSONLines
	if format == "csv" {
		contentType, newWriter = "text/csv; charset=utf-8", func(w io.Writer) exporter.Writer { return exporter.CSV(w, s.cfg.BaseURL) }
	}
	withDomains := r.admin() && format == "jsonl" && first.Format == wire.FeaturedExport
	return s.stream(r, contentType, timeout, func(ctx context.Context, w io.Writer) error {
		defer done()
		var counts wire.ExportCounts
		out := newWriter(w)
		write := func(line wire.ExportLine) error {
			counts.Add(line)
			return out(line)
		}
		if err := s.exportHead(ctx, write, first); err != nil {
			return err
		}
		if withDomains {
			if err := s.exportDomains(ctx, write); err != nil {
				return err
			}
		}
		if err := scan(ctx, func(link store.Link) error {
			// An earlier release enables a link and leaves its lock, with no record of the feature.
			link.Locked = link.Locked && (link.Disabled || slices.Contains(first.Features, feature.Locks.Name))
			for _, f := range s.cfg.Features.UsedBy(link) {
				if !slices.Contains(first.Features, f.Name) {
					return fmt.Errorf("%s came into use during the export, whose first line does not list it", f.Name)
				}
			}
			record, err := s.record(ctx, link)
			if err != nil {
				return err
			}
			return write(wire.ExportLine{Record: record})
		}); err != nil {
			return err
		}
		return write(wire.ExportLine{End: &counts})
	})
}

// firstLine has the lowest format that holds what the store may have.
func (s *Server) firstLine(ctx context.Context, secrets bool) (wire.ExportLine, error) {
	first := wire.ExportLine{Format: wire.PlainExport}
	inUse, err := s.cfg.Core.FeaturesInUse(ctx)
	if err != nil {
		return first, err
	}
	for _, f := range feature.OfContents(slices.Clone(inUse)) {
		if s.cfg.Features.Has(f.Name) {
			first.Format, first.Features = wire.FeaturedExport, append(first.Features, f.Name)
		}
	}
	if secret := s.cfg.Core.Secret(); secrets {
		// After a rollback, it would only look like the whole installation.
		if err := s.cfg.Features.Covers(inUse); err != nil {
			return first, wire.Problemf(http.StatusConflict, "%v; export from a node that has it, or without the secrets", err)
		}
		first.Secret = secret[:]
	}
	return first, nil
}

// exportHead writes what an import must see before the links.
func (s *Server) exportHead(ctx context.Context, write exporter.Writer, first wire.ExportLine) error {
	if err := write(first); err != nil || first.Secret == nil {
		return err
	}
	var blocks wire.ExportLine
	err := s.cfg.Core.ScanBlocks(ctx, func(claim store.Claim) (err error) {
		if claim.Named {
			return nil
		}
		if len(blocks.Blocks) == blocksPerLine {
			err, blocks.Blocks = write(blocks), nil
		}
		blocks.Blocks = append(blocks.Blocks, claim.Block)
		return err
	})
	if err == nil && blocks.Blocks != nil {
		err = write(blocks)
	}
	if err != nil {
		return err
	}
	return s.cfg.Core.ScanAPIKeys(ctx, func(key store.APIKey) error {
		stored := wire.StoredKey{Identity: identityOf(key), Hash: key.Hash, CreatedAt: key.CreatedAt.UTC(), Revoked: key.Revoked}
		return write(wire.ExportLine{Installation: wire.Installation{APIKeys: []wire.StoredKey{stored}}})
	})
}

// exportDomains writes each domain that was ever stored, and then its files.
func (s *Server) exportDomains(ctx context.Context, write exporter.Writer) error {
	return s.cfg.Core.ScanDocuments(ctx, domains.Kind, func(doc store.Document) error {
		d, err := domains.Decode(doc)
		if err != nil {
			return err
		}
		settings := wire.NewDomain{Name: d.Name(), DomainSettings: settingsOf(d)}
		err = write(wire.ExportLine{ShortDomain: &wire.ExportedDomain{NewDomain: settings, Removed: d.State == domains.Removed}})
		for _, name := range slices.Sorted(maps.Keys(d.Files)) {
			if err != nil {
				break
			}
			file := wire.ExportedFile{Domain: d.Name(), Name: name}
			if file.Data, err = s.readFile(ctx, d.Namespace, name); err == nil {
				err = write(wire.ExportLine{DomainFile: &file})
			} else if errors.Is(err, store.ErrNotFound) {
				err = nil
			}
		}
		return err
	})
}

// scanOwner walks an owner's list, so that no user can make a node read the whole store. With all,
// it walks the list of every owner.
func (s *Server) scanOwner(owner string, all bool) func(context.Context, func(store.Link) error) error {
	if all {
		owner = ""
	}
	return func(ctx context.Context, visit func(store.Link) error) error {
		// An empty owner would list every link. No key has one.
		for q := s.confine(store.ListQuery{Owner: owner, Limit: wire.MaxBatch}, nil); all || owner != ""; {
			links, next, err := s.exportPage(ctx, q)
			for i := 0; err == nil && i < len(links); i++ {
				err = visit(links[i])
			}
			if q.Cursor = next; err != nil || next == "" {
				return err
			}
		}
		return nil
	}
}

// exportPage takes turns with its key's other heavy work. An export has begun to answer, so it
// cannot be refused, and waits again.
func (s *Server) exportPage(ctx context.Context, q store.ListQuery) (links []store.Link, next string, err error) {
	for {
		err = s.admission.compute(ctx, func() (err error) {
			// The deadline lets the store end a slow page early, and so give the turn up.
			ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
			defer cancel()
			links, next, err = s.cfg.Core.List(region.Within(ctx, region.Everywhere), q)
			return err
		})
		if !errors.Is(err, fair.ErrShare) && !errors.Is(err, fair.ErrFull) || !retry.Sleep(ctx, time.Second) {
			return links, next, err
		}
	}
}
