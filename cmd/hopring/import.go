package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"hopring/internal/transfer/importer"
	"hopring/internal/wire"
)

func init() { register(newImportCommand) }

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Bring in links from another shortener, or from an export",
		Long: `Bring in links from CSV, JSON, JSON Lines, a list of URLs, a dump of YOURLS's database, a _redirects
file or an nginx map; - is standard input.

Files from Shlink, YOURLS, Kutt, Dub, Bitly, Rebrandly, Short.io, golink and hopring are recognised.
Links keep their codes, dates, titles, tags and click totals. A link without a code is given one,
and printed with its destination. A row is refused if its link would not do what it did, as with a
password. Refused rows are reported by line, the rest go in, and the exit status is 1. An import
never changes a link that exists, so it is safe to run again.`,
		Example: `  hopring import shlink.csv --dry-run
  hopring import yourls.csv --timezone Europe/Berlin
  hopring import yourls.sql --status 301
  hopring import other.csv --map code=Slug --map long_url=Target`,
		Args: cobra.ExactArgs(1),
	}
	f, flags := addClientFlags(cmd), cmd.Flags()
	var opts importer.Options
	dryRun := flags.Bool("dry-run", false, "report what would happen, and store nothing")
	flags.StringArrayVar(&opts.Map, "map", nil, "`FIELD=COLUMN`, by header or number from 1; FIELD= leaves a field out. "+
		"Fields include long_url, code, short_url, title, tags, created_at, expires_at and clicks")
	flags.StringVar(&opts.Domain, "domain", "", "keep only the links on this short `domain`; \"default\" stands for rows that name none")
	flags.StringVar(&opts.Owner, "owner", "", "give the links to this `owner` (admins only)")
	flags.StringVar(&opts.Format, "format", "", "csv, json, jsonl, urls, sql, redirects or nginx, where the content leaves it open")
	flags.StringVar(&opts.Encoding, "encoding", "", "`name` such as windows-1252, for a file that is not UTF-8 and has no byte order mark")
	flags.StringVar(&opts.DateOrder, "date-order", "", "dmy, mdy or ymd, for dates such as 01/02/2024")
	flags.StringVar(&opts.Timezone, "timezone", "", "`zone` of times that have none, as Europe/Berlin or +02:00 (default UTC)")
	flags.IntVar(&opts.Status, "status", 0, "redirect `status` of links whose rows have none: 301, 302, 307 or 308 (default 302, but 301 in a _redirects file)")
	forward := flags.Bool("forward-query", false, "whether links whose rows do not say add the visitor's query to the destination (default as in the file's product)")
	flags.StringVar(&opts.Table, "table", "", "`name` of the table that has the links, in a dump of a database (default YOURLS's)")
	flags.StringVar(&opts.Site, "site", "", "`URL` to put before destinations that are only a path, in a _redirects file or an nginx map")
	flags.BoolVar(&opts.Partial, "partial", false, "accept a JSON Lines export that is truncated, or has had lines removed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if flags.Changed("forward-query") {
			opts.ForwardQuery = forward
		}
		reader, err := importer.NewReader(opts)
		if err != nil {
			return usageErrorf("%w", err)
		}
		c, err := f.client(cmd)
		if err != nil {
			return err
		}
		findTempDir(f.dataDir)
		src, err := openImport(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		defer src.Close()
		file, err := reader.Open(cmd.Context(), src)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		me, err := c.Me(cmd.Context())
		if err != nil {
			return err
		}
		if opts.Owner != "" && opts.Owner != me.Owner && me.Role != wire.RoleAdmin {
			return errors.New("--owner needs an admin's key")
		}
		report := &importReport{cmd: cmd, json: f.json, out: bufio.NewWriter(cmd.OutOrStdout()), DryRun: *dryRun, Skipped: file.Skipped}
		report.begin(file)
		run := importer.Run{Client: c, DryRun: *dryRun, Report: report.add, Note: report.note}
		return report.end(run.Import(cmd.Context(), file))
	}
	return cmd
}

// openImport lets Ctrl-C end the wait for a pipe or a terminal.
func openImport(ctx context.Context, name string) (*os.File, error) {
	var src *os.File
	opened := make(chan error, 1)
	go func() {
		var err error
		if src = os.Stdin; name != "-" {
			src, err = os.Open(name)
		}
		if err == nil {
			src, err = importer.Seekable(src)
		}
		opened <- err
	}()
	select {
	case err := <-opened:
		return src, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// importReport prints results as they come. With --json they are one object, whose totals come last.
type importReport struct {
	DryRun   bool `json:"dry_run"`
	Imported int  `json:"imported"`
	Present  int  `json:"present"`
	Refused  int  `json:"refused"`
	Skipped  int  `json:"skipped"`
	Complete bool `json:"complete"`
	// Differing counts those of Present that are not as their rows, and Noticed the rows with notices.
	Differing int      `json:"differing"`
	Noticed   int      `json:"noticed"`
	Notices   []string `json:"notices"`

	cmd      *cobra.Command
	json     bool
	out      *bufio.Writer // its Flush reports any failed write
	comma    string
	progress *progress
}

func (r *importReport) begin(file *importer.File) {
	r.Notices = file.Notes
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
		return fmt.Errorf("the import stopped, and running it again goes on without duplicates: %w", failure)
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
