package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/hostname"
	"hopring/internal/wire"
)

const (
	defaultServer  = "http://127.0.0.1:8080"
	defaultDataDir = "./hopring-data"
)

// clientFlags are those of every command that calls the API.
type clientFlags struct {
	server, key, dataDir string
	json                 bool
	// domain is set only by the commands that have addDomainFlag.
	domain string
}

// addClientFlags gives the flags to cmd and its subcommands.
func addClientFlags(cmd *cobra.Command) *clientFlags {
	f, flags := new(clientFlags), cmd.PersistentFlags()
	flags.StringVar(&f.server, "server", defaultServer, "`URL` of a node (HOPRING_SERVER)")
	flags.StringVar(&f.key, "key", "", "API key (HOPRING_KEY); for a node on this machine, the admin key in --data-dir by default")
	flags.StringVar(&f.dataDir, "data-dir", defaultDataDir, "`directory` in which a local node keeps the admin key that it made")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return f
}

// addDomainFlag puts the client of cmd and its subcommands on a domain.
func (f *clientFlags) addDomainFlag(cmd *cobra.Command, usage string) {
	cmd.PersistentFlags().Func("domain", usage, func(text string) (err error) {
		if f.domain = ""; text != "" {
			f.domain, err = hostname.Parse(text)
		}
		return err
	})
}

// apiKey returns the key for server. The local admin key never leaves the machine unasked.
func (f *clientFlags) apiKey(server string) (string, error) {
	probe, err := client.New(server, "")
	if err != nil {
		return "", usageErrorf("--server: %w", err)
	}
	if f.key != "" || !probe.Loopback() {
		return f.key, nil
	}
	return readAdminKey(f.dataDir)
}

func (f *clientFlags) client(cmd *cobra.Command) (*client.Client, error) {
	key, err := f.apiKey(f.server)
	if err != nil {
		return nil, err
	}
	c, err := client.New(f.server, key)
	if err != nil {
		return nil, err
	}
	c.OnWait = func(cause *wire.Problem, wait time.Duration) {
		cmd.PrintErrf("%s; trying again in %v\n", printable(cause.Error()), wait)
	}
	return c.On(f.domain), nil
}

// run turns a function that needs a client into a command's RunE.
func (f *clientFlags) run(do func(*cobra.Command, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := f.client(cmd)
		if err != nil {
			return err
		}
		return do(cmd, c, args)
	}
}

// printJSON writes v to standard output, on one line.
func printJSON(cmd *cobra.Command, v any) error { return writeJSON(cmd.OutOrStdout(), v) }

func writeJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// printDetails writes a title, and below it the rows that have a value.
func printDetails(cmd *cobra.Command, title string, rows [][2]string) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, printable(title))
	for _, row := range rows {
		if row[1] != "" {
			fmt.Fprintf(table, "  %s\t%s\n", row[0], printable(row[1]))
		}
	}
	return table.Flush()
}

// printable keeps other people's text from steering the terminal or breaking a table.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
