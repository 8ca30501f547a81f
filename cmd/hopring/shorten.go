package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/transfer/urllist"
	"hopring/internal/wire"
)

func init() { register(newShortenCommand) }

// shortenBatch is small enough for progress to look steady, and for an interruption to cost little.
const shortenBatch = 250

func newShortenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shorten {URL... | --file FILE | --csv FILE}",
		Short: "Make short links",
		Long: `Make short links, and print them one a line, in input order.

A refused URL prints nothing there: it is reported on standard error, the rest go on, and the exit
status is 1. With --json, every URL gets a line that holds its number and its link or error.

` + csvHelp + "\n\n" + decidingHelp,
		Example: `  hopring shorten https://example.com/a/long/address
  hopring shorten https://example.com/sale --alias spring --expires 720h --tag print
  hopring shorten https://example.com/sale --alias spring --domain go.example.com
  hopring shorten https://example.com/ --rule 'system=iOS https://example.com/ios' --rule 'country=DE,AT https://example.com/de'
  hopring shorten https://example.com/a --split '3 https://example.com/a' --split '1 https://example.com/b'
  hopring shorten https://example.com/report --max-clicks 1 --ask-password
  hopring shorten --file urls.txt > short.txt
  hopring shorten --csv customers.csv --column Link --tag spring > with-links.csv`,
	}
	f, options := addClientFlags(cmd), addLinkFlags(cmd)
	f.addDomainFlag(cmd, "the short `domain` to make the links on (default that of the base URL)")
	file := cmd.Flags().StringP("file", "f", "", "`file` with a URL on each line, or - for standard input; # starts a comment line")
	alias := cmd.Flags().String("alias", "", "the code to use, for one URL")
	strategy := cmd.Flags().String("strategy", "", "how codes are made: range (the default), random, hash or snowflake")
	table := addCSVFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if files := *file + table.file; (len(args) == 0) == (files == "") || *file != "" && table.file != "" {
			return usageErrorf("give either URLs or --file or --csv")
		}
		if err := table.check(*strategy, f.json); err != nil {
			return err
		}
		if cmd.Flag("alias").Changed && len(args) != 1 {
			return usageErrorf("--alias goes with exactly one URL")
		}
		s := shortener{cmd: cmd, json: f.json, unit: "URL"}
		var err error
		if s.client, err = f.client(cmd); err != nil {
			return err
		}
		if s.template, err = options.newLink(cmd); err != nil {
			return err
		}
		if s.template.Strategy = *strategy; cmd.Flag("alias").Changed {
			s.template.CustomAlias = alias
		}
		if *file != "" {
			return s.file(*file)
		} else if table.file != "" {
			return s.table(table)
		}
		return s.run(func(yield func(urllist.Line, error) bool) {
			for i := 0; i < len(args) && yield(urllist.NewLine(i+1, args[i]), nil); i++ {
			}
		})
	}
	return cmd
}

type shortener struct {
	cmd      *cobra.Command
	client   *client.Client
	template wire.NewLink
	json     bool
	unit     string // what a number counts
	progress *progress

	made, refused int
}

// open starts the progress bar, whose total count finds in a file that can be read twice.
func (s *shortener) open(name string, count func(io.Reader) int) (_ io.Reader, done func(), _ error) {
	in, total := io.NopCloser(s.cmd.InOrStdin()), -1
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, nil, err
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			total = count(io.NewSectionReader(file, 0, info.Size()))
		}
		in = file
	}
	// Through a pipe, Ctrl-C can end a read that is waiting for the terminal.
	pr, pw := io.Pipe()
	go func() {
		_, err := io.Copy(pw, in)
		pw.CloseWithError(err)
	}()
	stop := context.AfterFunc(s.cmd.Context(), func() { pw.CloseWithError(errors.New("interrupted")) })
	s.unit, s.progress = "line", newProgress(s.cmd, "Shortening", total)
	return pr, func() { stop(); pr.Close(); in.Close() }, nil
}

func (s *shortener) file(name string) error {
	in, done, err := s.open(name, func(whole io.Reader) (lines int) {
		for range urllist.Read(whole) {
			lines++
		}
		return lines
	})
	if err != nil {
		return err
	}
	defer done()
	err = s.run(urllist.Read(in))
	s.progress.end()
	if err == nil && s.made == 0 {
		return fmt.Errorf("%s holds no URLs", name)
	}
	return err
}

func (s *shortener) run(lines iter.Seq2[urllist.Line, error]) error {
	var batch []urllist.Line
	for line, err := range lines {
		if err != nil {
			return err
		}
		if batch = append(batch, line); len(batch) == shortenBatch {
			if err := s.send(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	if err := s.send(batch); err != nil {
		return err
	}
	if s.refused > 0 {
		return fmt.Errorf("%d of %d URLs refused", s.refused, s.refused+s.made)
	}
	return nil
}

// send prints every result that it gets, even if it then fails, so that no link is lost.
func (s *shortener) send(batch []urllist.Line) error {
	var links []wire.NewLink
	for _, line := range batch {
		if link := s.template; line.Err == nil {
			link.LongURL = line.URL
			links = append(links, link)
		}
	}
	results, failure := s.client.CreateAll(s.cmd.Context(), links)
	s.progress.hide()
	out, madeBefore, unavailable := bufio.NewWriter(s.cmd.OutOrStdout()), s.made, false
	for _, line := range batch {
		var result wire.Result
		switch {
		case line.Err != nil:
			result = wire.Result{Status: http.StatusBadRequest, Error: wire.Problemf(http.StatusBadRequest, "%v", line.Err)}
		case len(results) == 0:
			return errors.Join(fmt.Errorf("stopped at %s %d: %w", s.unit, line.Number, failure), out.Flush())
		default:
			result, results = results[0], results[1:]
		}
		unavailable = unavailable || result.Status == http.StatusServiceUnavailable
		s.print(out, line.Number, result)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	s.progress.add(len(batch))
	if unavailable && s.made == madeBefore {
		return fmt.Errorf("stopped after %s %d: the store is unavailable", s.unit, batch[len(batch)-1].Number)
	}
	return nil
}

// print leaves write errors for Flush to report.
func (s *shortener) print(out *bufio.Writer, number int, result wire.Result) {
	if result.Error != nil {
		s.refused++
		s.cmd.PrintErrf("%s %d: %s\n", s.unit, number, printable(result.Error.Detail))
	} else {
		s.made++
		if len(result.Link.Differs) > 0 {
			s.cmd.PrintErrf("%s %d: %s\n", s.unit, number, printable(describeRepeat(*result.Link)))
		}
	}
	if s.json {
		_ = writeJSON(out, struct {
			Line int `json:"line"`
			wire.Result
		}{number, result})
	} else if result.Link != nil {
		fmt.Fprintln(out, printable(result.Link.ShortURL))
	}
}

// describeRepeat is for a link that the hash strategy found, and that is not as it was asked for.
func describeRepeat(link wire.Link) string {
	args := linkName{link.Code, link.Domain}.args()
	if link.Disabled {
		return fmt.Sprintf("this link was there already, and is disabled; hopring links enable %s turns it on", args)
	}
	return fmt.Sprintf("this link was there already, and keeps its own %s; hopring links edit %s changes that", strings.Join(link.Differs, ", "), args)
}
