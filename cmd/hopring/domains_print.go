package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hopring/internal/hostname"
	"hopring/internal/wire"
)

// isAdded takes a link's domain, which the first release leaves empty.
func isAdded(domain string) bool { return hostname.Namespace(domain) != "" }

func shownDomain(name string) string { return printable(hostname.Display(hostname.Shown(name))) }

func printDomainTable(cmd *cobra.Command, domains []wire.Domain) error {
	columns := []struct {
		title string
		cell  func(wire.Domain) string
	}{
		{"DOMAIN", func(d wire.Domain) string { return shownDomain(d.Name) }},
		{"STATE", func(d wire.Domain) string { return d.State }},
		{"SHORT URLS", func(d wire.Domain) string { return d.BaseURL + "/" }},
		{"CERTIFICATE", func(d wire.Domain) string { return certificateState(d.Certificate) }},
		{"FILES", func(d wire.Domain) string { return fileList(d, false) }},
		{"DNS RECORD", func(d wire.Domain) string { return dnsLine(d.DNS) }},
	}
	rows := make([][]string, len(domains)+1)
	for i, column := range columns {
		// A user's key is told none of the later ones, and a node without automatic HTTPS has no certificates.
		if i > 2 && !slices.ContainsFunc(domains, func(d wire.Domain) bool { return column.cell(d) != "" }) {
			continue
		}
		rows[0] = append(rows[0], column.title)
		for n, d := range domains {
			rows[n+1] = append(rows[n+1], cmp.Or(printable(column.cell(d)), "-"))
		}
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

func printDomain(cmd *cobra.Command, asJSON bool, d wire.Domain) error {
	if asJSON {
		return printJSON(cmd, d)
	}
	state, certificate := d.State, cmp.Or(d.Certificate, new(wire.Certificate))
	if state == wire.DomainAdding {
		state += "; if that lasts, add it again"
	}
	nextOrder := ""
	if !certificate.NextOrderAt.IsZero() {
		nextOrder = certificate.NextOrderAt.UTC().Format(time.RFC3339)
	}
	return printDetails(cmd, shownDomain(d.Name), [][2]string{
		{"Short URLs", d.BaseURL + "/"}, {"State", state}, {"Root", d.RootURL}, {"Not found", d.NotFoundURL}, {"Gone", d.GoneURL},
		{"Ignore case", fmt.Sprint(d.IgnoreCase)}, {"Owners", cmp.Or(strings.Join(d.Owners, ", "), "(everyone)")}, {"Files", fileList(d, true)},
		{"Certificate", certificateState(d.Certificate)}, {"Issuer", certificate.Issuer}, {"Next order", nextOrder}, {"Last error", certificate.Error},
		{"DNS record", dnsLine(d.DNS)},
	})
}

func fileList(d wire.Domain, sizes bool) string {
	var names []string
	for _, file := range d.Files {
		if sizes {
			file.Name += " (" + humanize.IBytes(uint64(file.Bytes)) + ")"
		}
		names = append(names, file.Name)
	}
	return strings.Join(names, ", ")
}

func certificateState(c *wire.Certificate) string {
	switch {
	case c == nil:
		return ""
	case c.ExpiresAt.IsZero():
		return c.State
	}
	return c.State + ", ends " + c.ExpiresAt.UTC().Format(time.DateOnly)
}

func dnsLine(record *wire.DNSRecord) string {
	if record == nil {
		return ""
	}
	return record.Name + " " + record.Type + " " + record.Value
}
