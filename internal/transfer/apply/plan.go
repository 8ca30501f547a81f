// Package apply keeps a set of aliases in step with a file. A tag says which links are the file's.
package apply

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/unicode/norm"

	"hopring/internal/client"
	"hopring/internal/hostname"
	"hopring/internal/linkkey"
	"hopring/internal/transfer/importer"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	// A file's name follows these, in the tag of its aliases and of those that it has lost.
	managedTag, removedTag = "apply:", "apply-removed:"
	// MaxName leaves room for them, in characters.
	MaxName = 50
	// maxRows bounds memory, as a plan holds the whole file.
	maxRows = 100_000
	// atOnce is within a user key's share of a node.
	atOnce = 4
)

// An Action is what becomes of an alias.
type Action string

// The actions.
const (
	Keep   Action = "keep"
	Create Action = "create"
	Change Action = "change"
	// Adopt is Change for a link that no file has managed.
	Adopt Action = "adopt"
	// Disable is for an alias that has left the file. A delete would spend its code for ever.
	Disable Action = "disable"
	Refuse  Action = "refuse"
)

// A Step is one alias of a plan.
type Step struct {
	Action Action `json:"action"`
	// Line is 0 for an alias that has left the file.
	Line    int    `json:"line,omitempty"`
	Code    string `json:"code,omitempty"`
	Domain  string `json:"domain,omitempty"`
	Changes []Diff `json:"changes,omitempty"`
	// Reason says why the row is refused, or why Run did not take the step.
	Reason string `json:"reason,omitempty"`
	Done   bool   `json:"-"`

	// record is the row, and link the alias as the plan saw it, if there was one.
	record wire.Record
	link   *wire.Link
}

func (s *Step) key() store.Key { return store.Key{Namespace: s.Domain, Code: s.Code} }

func (s *Step) refuse(format string, args ...any) {
	s.Action, s.Changes, s.Reason = Refuse, nil, fmt.Sprintf(format, args...)
}

// Config says whose aliases a file has.
type Config struct {
	Client *client.Client
	Name   string
	// NameGiven is false for one that is only taken from the file's.
	NameGiven bool
	Owner     string
	// Deputy is set if an admin acts for that owner.
	Deputy bool
	Note   func(string)
}

// A Plan has a step for each row, in the file's order, and then one for each alias that has left it.
type Plan struct {
	Config
	Steps []*Step

	importer *importer.Run
	// stated are the members that the file speaks of. A link keeps its others.
	stated []string
}

// NewPlan changes nothing.
func NewPlan(ctx context.Context, cfg Config, file *importer.File) (*Plan, error) {
	if file.Links > maxRows {
		return nil, fmt.Errorf("the file has %d links, and apply takes %d; split it, or use import", file.Links, maxRows)
	}
	p := &Plan{Config: cfg, importer: &importer.Run{Client: cfg.Client, Note: cfg.Note}}
	rows, err := p.importer.Rows(ctx, file)
	if err != nil {
		return nil, err
	}
	left, err := p.managed(ctx)
	if err != nil {
		return nil, err
	}
	p.stated = statedMembers(file, rows)
	before := len(left)
	p.match(rows, left)
	if before > 0 && len(left) == before && !cfg.NameGiven {
		return nil, fmt.Errorf("the file has none of the %d aliases that are tagged %s, so they may be those of another file of that name. "+
			"Give --name %[3]q to disable them all, or another --name to leave them alone", before, managedTag+cfg.Name, cfg.Name)
	}
	if err := p.planNew(ctx); err != nil {
		return nil, err
	}
	if err := p.planChanges(ctx); err != nil {
		return nil, err
	}
	p.planRemovals(left)
	return p, nil
}

// Count counts the steps with any of the actions.
func (p *Plan) Count(actions ...Action) int { return len(p.with(actions...)) }

func (p *Plan) with(actions ...Action) []*Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(s *Step) bool { return !slices.Contains(actions, s.Action) })
}

func (p *Plan) managed(ctx context.Context) (map[store.Key]*wire.Link, error) {
	links := map[store.Key]*wire.Link{}
	for q := (store.ListQuery{Owner: p.Owner, Tag: managedTag + p.Name, Limit: wire.MaxBatch}); ; {
		page, err := p.Client.List(ctx, q)
		if err != nil {
			return nil, err
		}
		for _, link := range page.URLs {
			links[store.Key{Namespace: hostname.Namespace(link.Domain), Code: link.Code}] = &link
		}
		if len(links) > 2*maxRows {
			return nil, fmt.Errorf("more than %d links are tagged %s", 2*maxRows, q.Tag)
		} else if q.Cursor = page.NextCursor; q.Cursor == "" {
			return links, nil
		}
	}
}

// match makes a step of each row, and takes its link out of left.
func (p *Plan) match(rows []importer.Row, left map[store.Key]*wire.Link) {
	first := map[store.Key]*Step{}
	for _, row := range rows {
		if row.Link.Deleted {
			continue // as if it were not there
		}
		for _, notice := range row.Notices {
			p.Note(fmt.Sprintf("%s: %s", row.Position, notice))
		}
		s := &Step{Action: Create, Line: row.Line, Code: norm.NFC.String(row.Link.Code), Domain: row.Link.Domain, record: row.Link}
		s.record.Owner, s.link = p.Owner, left[s.key()]
		delete(left, s.key())
		switch earlier := first[s.key()]; {
		case row.Err != nil:
			s.refuse("%v", row.Err)
		case s.Code == "":
			s.refuse("code: the row has no alias")
		case earlier == nil:
			first[s.key()] = s
		case len(diff(membersOf(earlier.record), membersOf(s.record))) == 0 && earlier.record.Password == s.record.Password:
			continue
		default:
			// Which of them is meant is not for the order of a merge to decide.
			earlier.refuse("code: %q is also on line %d, and differs there", s.Code, s.Line)
			s.refuse("code: %q is also on line %d, and differs there", s.Code, earlier.Line)
		}
		p.Steps = append(p.Steps, s)
	}
}

// taken reports whether a record that has passed every check met a link with its code.
func taken(r wire.ImportResult) bool {
	return r.Status == http.StatusOK || r.Status == http.StatusConflict && r.Error.Field == "code"
}

// submit imports a record for each step, and fails if the store gives no answer for one that is only tried.
func (p *Plan) submit(ctx context.Context, steps []*Step, dryRun bool, record func(*Step) wire.Record) ([]wire.ImportResult, error) {
	records := make([]wire.Record, len(steps))
	for i, s := range steps {
		records[i] = record(s)
	}
	results, err := p.importer.Submit(ctx, records, dryRun)
	if i := slices.IndexFunc(results, func(r wire.ImportResult) bool { return r.Status >= http.StatusInternalServerError }); i >= 0 && dryRun {
		err = fmt.Errorf("line %d: %w", steps[i].Line, results[i].Error)
	}
	return results, err
}

func (p *Plan) newRecord(s *Step) wire.Record {
	record := s.record
	record.Tags = retag(record.Tags, managedTag+p.Name)
	return record
}

// planNew tries the rows that have no tagged link, and reads the links that are in their way.
func (p *Plan) planNew(ctx context.Context) error {
	steps := slices.DeleteFunc(p.with(Create), func(s *Step) bool { return s.link != nil })
	results, err := p.submit(ctx, steps, true, p.newRecord)
	if err != nil {
		return err
	}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(atOnce)
	for i, s := range steps {
		switch result := results[i]; {
		case taken(result):
			reads.Go(func() error { return p.readRival(ctx, s) })
		case result.Error != nil:
			s.refuse("%s", result.Error.Detail)
		default:
			s.Changes = diff(nil, membersOf(s.record))
		}
	}
	return reads.Wait()
}

func (p *Plan) readRival(ctx context.Context, s *Step) error {
	link, err := p.Client.On(s.Domain).Get(ctx, s.Code)
	other := slices.IndexFunc(link.Tags, func(tag string) bool { return strings.HasPrefix(tag, managedTag) && tag != managedTag+p.Name })
	switch {
	case wire.StatusOf(err) == http.StatusNotFound || err == nil && link.Code != s.Code:
		s.refuse("code: %q is another owner's or too like one, or its link was deleted", s.Code)
	case err != nil:
		return fmt.Errorf("line %d: %w", s.Line, err)
	case link.Owner != p.Owner:
		s.refuse("code: %q belongs to %q; --owner applies the file as that owner", s.Code, link.Owner)
	case other >= 0:
		s.refuse("code: %q is managed by another file; if that is this one under an earlier name, give --name %q", s.Code, link.Tags[other][len(managedTag):])
	default:
		s.link = &link
	}
	return nil
}

// planChanges asks the node about each link that seems to differ, since only it knows how it would
// spell a destination or a rule, and whether it would take them.
func (p *Plan) planChanges(ctx context.Context) error {
	wanted := map[*Step]members{}
	for _, s := range p.with(Create) {
		if s.link == nil {
			continue
		}
		var err error
		if wanted[s], err = p.wanted(s); err != nil {
			s.refuse("%v", err)
		} else if s.Action, s.Changes = Change, diff(membersOf(recordOf(*s.link)), wanted[s]); len(s.Changes) == 0 {
			s.Action = Keep
		}
	}
	steps := p.with(Change)
	results, err := p.submit(ctx, steps, true, func(s *Step) wire.Record { return wanted[s].record(s) })
	if err != nil {
		return err
	}
	for i, s := range steps {
		if results[i].Status == http.StatusOK {
			s.Changes = slices.DeleteFunc(s.Changes, func(d Diff) bool { return !slices.Contains(results[i].Differs, d.Field) })
		}
		switch {
		case results[i].Error != nil && !taken(results[i]):
			s.refuse("%s", results[i].Error.Detail)
		case len(s.Changes) == 0:
			s.Action = Keep
		case s.link.Locked: // an admin's key could lift a takedown unawares
			s.refuse("code: an admin has locked %q; unlock it, or remove its row", s.Code)
		case !slices.Contains(s.link.Tags, managedTag+p.Name) && !slices.Contains(s.link.Tags, removedTag+p.Name):
			s.Action = Adopt
		}
	}
	if slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.link != nil && s.link.HasPassword && s.record.Password != "" }) {
		p.Note("A link's password cannot be read, so one that the file has changed is not noticed; hopring links edit --ask-password changes it.")
	}
	return nil
}

// planRemovals waits for a file without bad rows, as any of those may be an alias that seems to have left.
func (p *Plan) planRemovals(left map[store.Key]*wire.Link) {
	maps.DeleteFunc(left, func(_ store.Key, link *wire.Link) bool { return link.Locked })
	if len(left) > 0 && p.Count(Refuse) > 0 {
		p.Note(fmt.Sprintf("Aliases that are not in the file (%d) stay as they are until no row is refused.", len(left)))
		return
	}
	for _, key := range slices.SortedFunc(maps.Keys(left), func(a, b store.Key) int { return cmp.Compare(linkkey.Flatten(a), linkkey.Flatten(b)) }) {
		record := recordOf(*left[key])
		before := membersOf(record)
		record.Disabled, record.Tags = true, retag(record.Tags, removedTag+p.Name)
		p.Steps = append(p.Steps, &Step{Action: Disable, Code: key.Code, Domain: key.Namespace, Changes: diff(before, membersOf(record)), link: left[key]})
	}
}
