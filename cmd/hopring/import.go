package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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
Links keep their codes, dates, titles, tags and click totals, and whatever rules, splits, starts,
limits and passwords the file holds. A link without a code is given one, and printed with its
destination. A row is refused if its link would not do what it did, as when the file says that it has
a password and does not hold it. Refused rows are reported by line, the rest go in, and the exit
status is 1. An import never changes a link that exists, so it is safe to run again.

Rows on a domain that the installation has go there. Those on other domains go to the default one,
unless --create-domains adds theirs. An admin's JSON Lines export brings its domains with it,
and leaves the settings of those that exist. Its default domain becomes this one's. To merge it in as
an added domain instead, add its host and import its CSV. Do not import into a restored backup of the
same store, which can refuse the generated codes that it lacks.

A row may take 128 KiB, and each link takes 144 bytes in TMPDIR. A user's import waits for its rate
limit. Hashing a password is slow, so rows that already hold a bcrypt hash go in much faster.

The fields of --map are:
  long_url, code, domain, title, owner, redirect_status
  short_url, custom_url            a whole short link; for custom_url, several
  tags                             a JSON array, or joined by | or else by , or ;
  created_at, starts_at, expires_at
  clicks                           the total so far
  status                           a word such as active or disabled, or a redirect status
  disabled, deleted                true or false, or the date since which it is so
  enabled, forward_query, drop_query, forward_path
  password                         the password, or its bcrypt hash with a cost of up to 12
  max_clicks, spent_clicks         the limit, and what is used of it (default the total)
  rules, split, nearest            JSON as in the API, or Shlink's rules and Dub's tests
  targets                          destinations by system or country, as in Dub's ios and geo
  fallback_url
  cloaking, regex                  what hopring lacks; such a row is refused unless you leave the field out

` + locksOut,
		Example: `  hopring import shlink.csv --dry-run
  hopring import shlink.csv --create-domains
  hopring import yourls.csv --timezone Europe/Berlin
  hopring import yourls.sql --status 301
  hopring import other.csv --map code=Slug --map long_url=Target`,
		Args: cobra.ExactArgs(1),
	}
	conn, f := addClientFlags(cmd), addImportFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		reader, err := f.reader()
		if err != nil {
			return err
		}
		c, err := conn.client(cmd)
		if err != nil {
			return err
		}
		findTempDir(conn.dataDir)
		file, done, err := openImport(cmd.Context(), reader, args[0])
		if err != nil {
			return err
		}
		defer done()
		me, err := c.Me(cmd.Context())
		if err != nil {
			return err
		}
		if f.opts.Owner != "" && f.opts.Owner != me.Owner && me.Role != wire.RoleAdmin {
			return errors.New("--owner needs an admin's key")
		}
		if f.opts.CreateDomains && me.Role != wire.RoleAdmin {
			return errors.New("--create-domains needs an admin's key")
		}
		report := newImportReport(cmd, file, conn.json, f.dryRun)
		return report.end(report.run(cmd.Context(), c, file))
	}
	return cmd
}

// importFlags are those that import and store load share.
type importFlags struct {
	set             *pflag.FlagSet
	opts            importer.Options
	dryRun, forward bool
}

func addImportFlags(flags *pflag.FlagSet) *importFlags {
	f := &importFlags{set: flags}
	flags.BoolVar(&f.dryRun, "dry-run", false, "report what would happen, and store nothing")
	flags.StringArrayVar(&f.opts.Map, "map", nil, "`FIELD=COLUMN`, by header or number from 1; FIELD= leaves a field out. "+
		"Fields include long_url, code, short_url, title, tags, created_at, expires_at, clicks, password, starts_at and max_clicks")
	flags.StringVar(&f.opts.Domain, "domain", "", "keep only the links on this short `domain`; \"default\" stands for rows that name none")
	flags.BoolVar(&f.opts.CreateDomains, "create-domains", false, "first add the short domains that the file names and the installation lacks (admins only)")
	flags.StringVar(&f.opts.Owner, "owner", "", "give the links to this `owner` (admins only)")
	flags.StringVar(&f.opts.Format, "format", "", "csv, json, jsonl, urls, sql, redirects or nginx, where the content leaves it open")
	flags.StringVar(&f.opts.Encoding, "encoding", "", "`name` such as windows-1252, for a file that is not UTF-8 and has no byte order mark")
	flags.StringVar(&f.opts.DateOrder, "date-order", "", "dmy, mdy or ymd, for dates such as 01/02/2024")
	flags.StringVar(&f.opts.Timezone, "timezone", "", "`zone` of times that have none, as Europe/Berlin or +02:00 (default UTC)")
	flags.IntVar(&f.opts.Status, "status", 0, "redirect `status` of links whose rows have none: 301, 302, 307 or 308 (default 302, but 301 in a _redirects file)")
	flags.BoolVar(&f.forward, "forward-query", false, "whether links whose rows do not say add the visitor's query to the destination (default as in the file's product)")
	flags.StringVar(&f.opts.Table, "table", "", "`name` of the table that has the links, in a dump of a database (default YOURLS's)")
	flags.StringVar(&f.opts.Site, "site", "", "`URL` to put before destinations that are only a path, in a _redirects file or an nginx map")
	flags.BoolVar(&f.opts.Partial, "partial", false, "accept a JSON Lines export that is truncated, or has had lines removed")
	return f
}

func (f *importFlags) reader() (*importer.Reader, error) {
	if f.set.Changed("forward-query") {
		f.opts.ForwardQuery = &f.forward
	}
	reader, err := importer.NewReader(f.opts)
	if err != nil {
		return nil, usageErrorf("%w", err)
	}
	return reader, nil
}

// openImport reads a file through once, so that what is wrong with all of it shows before any link is stored.
func openImport(ctx context.Context, reader *importer.Reader, name string) (_ *importer.File, done func(), _ error) {
	src, err := openSeekable(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	file, err := reader.Open(ctx, src)
	if err != nil {
		src.Close()
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	return file, func() { src.Close() }, nil
}

// openSeekable lets Ctrl-C end the wait for a pipe or a terminal.
func openSeekable(ctx context.Context, name string) (*os.File, error) {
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
