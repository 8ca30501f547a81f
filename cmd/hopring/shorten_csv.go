package main

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"path/filepath"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hopring/internal/transfer/importer"
	"hopring/internal/wire"
)

const csvHelp = `With --csv, print the same table with the columns short_url and error added, and a link of its own
for each row. A row that has a short_url already is left alone, so the output can be mended and fed
back. For 24 hours the same command on the same file gives the same links, unless --new-links is given.
For that, give --expires as a date, since a duration ends at another time in each run.`

// csvFlags are those of shorten --csv.
type csvFlags struct {
	file, column, encoding string
	newLinks               bool
}

func addCSVFlags(cmd *cobra.Command) *csvFlags {
	f, flags := new(csvFlags), cmd.Flags()
	flags.StringVar(&f.file, "csv", "", "`file` with a table, or - for standard input")
	flags.StringVar(&f.column, "column", "", "`name` or number from 1 of the table's column of URLs (default one named url, link or the like)")
	flags.StringVar(&f.encoding, "encoding", "", "`name` such as windows-1252, for a table that is not UTF-8 and has no byte order mark")
	flags.BoolVar(&f.newLinks, "new-links", false, "make new links for a table that was shortened in the last 24 hours")
	return f
}

func (f *csvFlags) check(strategy string, json bool) error {
	switch {
	case f.file == "" && (f.column != "" || f.encoding != "" || f.newLinks):
		return usageErrorf("--column, --encoding and --new-links go with --csv")
	case f.file != "" && json:
		return usageErrorf("--csv prints a table, and so cannot print --json")
	case f.file != "" && strategy == "hash":
		return usageErrorf("--csv gives each row a link of its own, and --strategy hash would give equal URLs the same")
	}
	return nil
}

// A sheetShortener is shorten --csv.
type sheetShortener struct {
	*shortener
	sheet *importer.Sheet
	// job has heard the file's name and every row so far. So a rerun sends the same keys, and no other table does.
	job            hash.Hash
	kept, replayed int
}

func (s *shortener) table(f *csvFlags) error {
	reader, err := importer.NewReader(importer.Options{Encoding: f.encoding})
	if err != nil {
		return usageErrorf("%w", err)
	}
	in, done, err := s.open(f.file, func(whole io.Reader) (rows int) {
		sheet, err := reader.OpenSheet(whole, f.column, io.Discard)
		for ; err == nil; rows++ { // the second reading reports any error
			_, err = sheet.Next()
		}
		return max(rows-1, 0)
	})
	if err != nil {
		return err
	}
	defer done()
	t := sheetShortener{shortener: s, job: sha256.New()}
	if t.sheet, err = reader.OpenSheet(in, f.column, s.cmd.OutOrStdout()); err != nil {
		return fmt.Errorf("%s: %w", f.file, err)
	}
	job := rand.Text()
	if !f.newLinks {
		if job, err = filepath.Abs(f.file); err != nil {
			return err
		}
	}
	fmt.Fprintf(t.job, "%q", job)
	err = t.run()
	s.progress.end()
	if t.kept > 0 {
		s.cmd.PrintErrf("Left alone, with a short_url already: %s.\n", english.Plural(t.kept, "row", ""))
	}
	if t.replayed > 0 {
		s.cmd.PrintErrf("Given the same links as in an earlier run: %s. --new-links makes new ones.\n", english.Plural(t.replayed, "row", ""))
	}
	if err == nil && s.refused > 0 {
		return fmt.Errorf("%d of %d rows refused; the column error says why", s.refused, s.refused+s.made+t.kept)
	}
	return err
}

func (t *sheetShortener) run() error {
	var batch []importer.SheetRow
	for {
		row, err := t.sheet.Next()
		if err == nil {
			batch = append(batch, row)
		}
		if err == nil && len(batch) < shortenBatch {
			continue
		}
		// A part of a batch would have another key than the rerun's whole one.
		if err == nil || errors.Is(err, io.EOF) {
			if err := t.send(batch); err != nil {
				return err
			}
		}
		if batch = batch[:0]; errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the table is incomplete: %w", err)
		}
	}
}

func (t *sheetShortener) send(batch []importer.SheetRow) error {
	var links []wire.NewLink
	for _, row := range batch {
		if fmt.Fprintf(t.job, "%q", row.Raw); row.URL != "" {
			links = append(links, t.template)
			links[len(links)-1].LongURL = row.URL
		}
	}
	results, replayed, failure := t.client.CreateOnce(t.cmd.Context(), string(t.job.Sum(nil)), links)
	t.replayed += replayed
	stop := func(line int, cause error) error {
		return errors.Join(fmt.Errorf("the table is incomplete from line %d: %w", line, cause), t.sheet.Flush())
	}
	t.progress.hide()
	madeBefore, unavailable := t.made, false
	for _, row := range batch {
		var result wire.Result
		if row.URL != "" && len(results) == 0 {
			return stop(row.Line, failure)
		} else if row.URL != "" {
			result, results = results[0], results[1:]
		}
		unavailable = unavailable || result.Status == http.StatusServiceUnavailable
		if err := t.write(row, result); err != nil {
			return err
		}
	}
	if t.progress.add(len(batch)); unavailable && t.made == madeBefore {
		return stop(batch[0].Line, errors.New("the store is unavailable"))
	}
	return t.sheet.Flush()
}

func (t *sheetShortener) write(row importer.SheetRow, result wire.Result) error {
	var fault string
	switch link := result.Link; {
	case row.Kept:
		t.kept++
	case row.Err != nil:
		fault = row.Err.Error()
	case result.Error != nil:
		fault = result.Error.Detail
	case link != nil && link.LongURL == "":
		fault = fmt.Sprintf("an earlier run made %s, which has since ended or changed hands; --new-links makes new ones", link.ShortURL)
	case link != nil:
		t.made++
		return t.sheet.Write(row, link.ShortURL, "")
	}
	if fault = printable(fault); fault != "" {
		t.refused++
		t.cmd.PrintErrf("line %d: %s\n", row.Line, fault)
	}
	return t.sheet.Write(row, "", fault)
}
