package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"hopring/internal/wire"
)

// printRegions writes a table of the regions, with tabs between its cells, and notes on them.
func printRegions(w io.Writer, status wire.Ring) {
	fmt.Fprintln(w, "\nREGION\tSTATE\tACTIVE\tREQ/S\tLAG\tROUND TRIP\tAPPENDER\tURL")
	for _, r := range status.Regions {
		load, trip := "-\t-\t-", "-"
		if r.State != wire.RegionUnreachable {
			load = fmt.Sprintf("%d of %d\t%s\t%v", r.Active, r.Nodes, perSecond(r.RequestRate), shownTime(r.JournalLag))
			trip = shownTime(r.RoundTrip).String()
		}
		if r.Name == status.Region {
			trip = "here"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", printable(r.Name), printable(r.State), load, trip,
			printable(cmp.Or(r.Appender, "-")), printable(cmp.Or(r.URL, "-")))
	}
	fmt.Fprintln(w)
	for _, note := range regionNotes(status) {
		fmt.Fprintln(w, printable(note))
	}
}

// regionNotes says in words what an operator should know, ending with who appends.
func regionNotes(status wire.Ring) []string {
	notes := []string{fmt.Sprintf("The nodes above are the ring of %s. To see or resize another region's ring, give its URL to --server.", status.Region)}
	for _, r := range status.Regions {
		if note := regionTrouble(r, status); note != "" {
			notes = append(notes, note)
		}
		if len(r.DifferingSettings) > 0 {
			notes = append(notes, fmt.Sprintf("--%s must be the same in every region, but %s differs from %s.",
				strings.Join(r.DifferingSettings, ", --"), r.Name, status.Node))
		}
	}
	return append(notes, consequences(status)...)
}

func regionTrouble(r wire.RingRegion, status wire.Ring) string {
	switch {
	case r.State == wire.RegionUnreachable:
		return fmt.Sprintf("%s is down, or cut off from %s: %s.", r.Name, status.Node, strings.TrimSuffix(cmp.Or(r.Error, "no answer"), "."))
	case r.State == wire.RegionLagging:
		return r.Name + " is not keeping up with the journal: it has lost its own Cassandra, or a majority of all replicas."
	case r.Name != status.Region && r.JournalLag > outageLag.Seconds():
		// The notes on members name such a node in the ring that was asked.
		return fmt.Sprintf("A node in %s is not keeping up with the journal. The status of that ring names it.", r.Name)
	}
	return ""
}

// consequences goes by the regions' states, and not by their number, as they may have unequal shares of the replicas.
func consequences(status wire.Ring) (notes []string) {
	has := func(state string) bool {
		return slices.ContainsFunc(status.Regions, func(r wire.RingRegion) bool { return r.State == state })
	}
	if has(wire.RegionLagging) {
		notes = append(notes,
			"A lagging region redirects the links that it holds, perhaps as they were before an edit. With its own Cassandra it also generates links and counts clicks.",
			"Aliases, edits and the rest of the API get 503 there. It catches up by itself once it reaches a majority.")
	}
	if !has(wire.RegionUp) {
		return append(notes, fmt.Sprintf("No region that %s can reach has a majority of the replicas, so none of them appends to the journal.", status.Node))
	}
	if has(wire.RegionLagging) || has(wire.RegionUnreachable) {
		notes = append(notes, "The regions that are up carry on. While a region's Cassandra is out of their reach, generated links that never left it answer 503, and exports and backups fail.")
	}
	for _, r := range status.Regions {
		if r.Appender != "" {
			notes = append(notes, fmt.Sprintf("%s in %s appends to the journal for every region that reaches it.", r.Appender, r.Name))
		}
	}
	return notes
}
