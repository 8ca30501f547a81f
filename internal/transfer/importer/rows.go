package importer

import (
	"context"
	"slices"

	"hopring/internal/wire"
)

// A Row is a link of a file, on the domain that an import would give it, or the reason why a line is none.
type Row struct {
	Position
	Link    wire.Record
	Err     error
	Notices []string
}

// Rows reads a whole file into memory, for a caller that decides by itself what to store.
func (r *Run) Rows(ctx context.Context, f *File) (all []Row, err error) {
	r.size = wire.MaxBatch
	if r.router, err = newRouter(ctx, r, f); err != nil {
		return nil, err
	}
	var rows []row
	if _, err := f.read(ctx, func(next row) error { rows = append(rows, next); return nil }, nil); err != nil {
		return nil, err
	}
	if err := r.router.route(ctx, rows); err != nil {
		return nil, err
	}
	for _, each := range rows {
		all = append(all, Row{each.Position, each.link, each.err, each.notices})
	}
	return all, nil
}

// Submit imports records after Rows, or only tries them. With an error, it returns the results before it.
func (r *Run) Submit(ctx context.Context, records []wire.Record, dryRun bool) (results []wire.ImportResult, _ error) {
	for len(results) < len(records) {
		batch, weight, passwords := wire.ImportBatch{DryRun: dryRun}, 0, 0
		for _, record := range records[len(results):] {
			batch.Links, weight = append(batch.Links, record), weight+len(record.Code)+len(record.Domain)+len(record.Fingerprint())
			if record.Password != "" && !dryRun {
				passwords++
			}
			if len(batch.Links) == r.size || weight >= batchBytes || passwords == batchPasswords {
				break
			}
		}
		answers, err := r.submit(ctx, batch)
		if results = append(results, answers...); err != nil {
			return results, err
		}
	}
	return results, nil
}

// stating has the fields whose columns speak for each member of a wire.Record.
var stating = map[string][]field{
	"title": {title}, "tags": {tags}, "expires_at": {expiresAt}, "disabled": {disabled, enabled}, "redirect_status": {redirectStatus},
	"forward_query": {forwardQuery, dropQuery}, "forward_path": {forwardPath}, "password": {password}, "starts_at": {startsAt},
	"max_clicks": {maxClicks}, "rules": {rules, targets}, "split": {split}, "nearest": {nearest}, "fallback_url": {fallbackURL},
}

// States reports whether the file has a column for a member of a wire.Record, so that a row without
// a value asks for none. An export has them all. Rows are those of the file.
func (f *File) States(member string, rows []Row) bool {
	if member == "disabled" && f.found[status] && (f.found[redirectStatus] || f.reader.opts.Status != 0 ||
		!slices.ContainsFunc(rows, func(r Row) bool { return r.Link.RedirectStatus != 0 })) {
		return true // that column holds states, and not 301 or 302
	}
	return f.export || slices.ContainsFunc(stating[member], func(each field) bool { return f.found[each] })
}
