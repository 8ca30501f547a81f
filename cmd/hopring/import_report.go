package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/transfer/importer"
)

// importReport prints results as they come. With --json they are one object, whose totals come last.
type importReport struct {
	DryRun   bool `json:"dry_run"`
	Imported int  `json:"imported"`
	Present  int  `json:"present"`
	Refused  int  `json:"refused"`
	Skipped  int  `json:"skipped"`
	Complete bool `json:"complete"`
	// Differing counts those of Present that are not as their rows, and Noticed the rows with notices.
	Differing    int      `json:"differing"`
	Noticed      int      `json:"noticed"`
	Notices      []string `json:"notices"`
	DomainsAdded []string `json:"domains_added,omitempty"`

	cmd      *cobra.Command
	json     bool
	out      *bufio.Writer // its Flush reports any failed write
	comma    string
	progress *progress
}

func newImportReport(cmd *cobra.Command, file *importer.File, asJSON, dryRun bool) *importReport {
	r := &importReport{cmd: cmd, json: asJSON, out: bufio.NewWriter(cmd.OutOrStdout()), DryRun: dryRun, Skipped: file.Skipped, Notices: file.Notes}
	for _, note := range file.Notes {
		r.note(note)
	}
	verb := "Importing"
	if r.DryRun {
		verb = "Checking"
	}
	if r.progress = newProgress(r.cmd, verb, file.Links); r.json {
		fmt.Fprint(r.out, `{"rows":[`)
	}
	return r
}

func (r *importReport) run(ctx context.Context, c *client.Client, file *importer.File) error {
	run := importer.Run{Client: c, DryRun: r.DryRun, Report: r.add, Note: r.note}
	err := run.Import(ctx, file)
	r.Notices, r.DomainsAdded = append(r.Notices, run.Notices...), run.Added
	return err
}

func (r *importReport) note(text string) {
	r.progress.hide()
	r.cmd.PrintErrln(printable(text))
}

func (r *importReport) add(results []importer.Result) error {
	r.progress.hide()
	for _, result := range results {
		remarks := r.count(result)
		for _, remark := range remarks {
			r.note(fmt.Sprintf("%s: %s", result.Position, remark))
		}
		switch givenCode := result.Code == "" && result.ShortURL != ""; {
		case r.json && (givenCode || len(remarks) > 0):
			row, _ := json.Marshal(result) // strings and numbers always encode
			fmt.Fprintf(r.out, "%s%s", r.comma, row)
			r.comma = ","
		case givenCode:
			fmt.Fprintf(r.out, "%s\t%s\n", printable(result.ShortURL), printable(result.LongURL))
		}
	}
	defer r.progress.add(len(results))
	if r.json {
		return nil // the bar would overwrite a part of a line
	}
	return r.out.Flush()
}

// count adds a result to the totals, and returns what there is to say about it.
func (r *importReport) count(result importer.Result) (remarks []string) {
	switch result.Outcome {
	case importer.Imported:
		r.Imported++
	case importer.Present:
		r.Present++
	case importer.Refused:
		r.Refused++
		return []string{result.Reason}
	}
	if len(result.Differs) > 0 {
		r.Differing++
		remarks = append(remarks, fmt.Sprintf("%q is already there and is left as it is, but differs in: %s",
			cmp.Or(result.Code, result.ShortURL), strings.Join(result.Differs, ", ")))
	}
	if len(result.Notices) > 0 {
		r.Noticed++
	}
	return append(remarks, result.Notices...)
}

func (r *importReport) end(failure error) error {
	r.progress.end()
	if r.Complete = failure == nil; r.json {
		totals, _ := json.Marshal(r) // as above
		fmt.Fprintf(r.out, "],%s\n", totals[1:])
	} else {
		fmt.Fprintln(r.out, r.summary())
	}
	switch err := r.out.Flush(); {
	case failure != nil:
		return fmt.Errorf("the %s stopped, and running it again goes on without duplicates: %w", r.cmd.Name(), failure)
	case err == nil && r.Refused > 0:
		return fmt.Errorf("%d of %d links refused", r.Refused, r.Imported+r.Present+r.Refused)
	default:
		return err
	}
}

func (r *importReport) summary() string {
	text := fmt.Sprintf("%d imported, %d already there, %d refused", r.Imported, r.Present, r.Refused)
	if r.Skipped > 0 {
		text += fmt.Sprintf(", %d on other domains", r.Skipped)
	}
	if len(r.DomainsAdded) > 0 {
		text += "; " + english.Plural(len(r.DomainsAdded), "domain", "") + " added"
	}
	if r.Differing > 0 {
		text += fmt.Sprintf("; %d already there but different", r.Differing)
	}
	if r.Noticed > 0 {
		text += fmt.Sprintf("; %d with a notice", r.Noticed)
	}
	if r.DryRun {
		text += " (dry run: nothing was stored)"
	}
	return text
}
