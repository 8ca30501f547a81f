package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"hopring/internal/wire"
)

// outageLag is a journal lag that no healthy node has, as it syncs five times a second.
const outageLag = 3 * time.Second

func printRing(out io.Writer, status wire.Ring) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "NAME\tSTATE\tADDRESS\tVERSION\tWEIGHT\tSHARE\tREQ/S\tHITS\tLINKS\tCACHE\tLAG")
	for _, m := range slices.Concat(status.Members, status.Dead) {
		weight, load := strconv.Itoa(m.Weight), "-\t-\t-\t-\t-"
		if m.NextWeight != 0 {
			weight += " → " + strconv.Itoa(m.NextWeight)
		}
		if r := m.Report; r != nil {
			hits := "-"
			if r.HitRatio != nil {
				hits = sharePercent(*r.HitRatio)
			}
			load = fmt.Sprintf("%s\t%s\t%s\t%s\t%v", perSecond(r.RequestRate), hits, humanize.Comma(r.CachedLinks),
				cacheUse(r.CacheBytes, r.CacheCapacity), shownTime(r.JournalLag))
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", printable(m.Name), printable(shownState(m)), printable(cmp.Or(m.Address, "-")),
			printable(m.Version), weight, sharePercent(m.Share), load)
	}
	fmt.Fprintf(w, "\n%s\n", ringTotals(status))
	for _, note := range ringNotes(status) {
		fmt.Fprintln(w, printable(note))
	}
	if len(status.Regions) > 0 {
		printRegions(w, status)
	}
	return w.Flush()
}

// shownState does not take a member's last word for its state while it gives no answer.
func shownState(m wire.RingMember) string {
	if m.Report == nil && m.State != wire.StateDead {
		return "silent"
	}
	return m.State
}

func ringTotals(status wire.Ring) string {
	active := 0
	for _, m := range status.Members {
		if shownState(m) == wire.StateActive {
			active++
		}
	}
	totals := fmt.Sprintf("Active nodes: %d of %d.", active, len(status.Members)+len(status.Dead))
	if status.HitRatio != nil {
		totals += fmt.Sprintf(" Hits in the whole ring: %s.", sharePercent(*status.HitRatio))
	}
	return totals
}

// ringNotes says in words what an operator should know, ending with whether the nodes agree.
func ringNotes(status wire.Ring) (notes []string) {
	for _, m := range status.Members {
		notes = append(notes, memberNotes(m, status)...)
	}
	for _, m := range status.Left {
		notes = append(notes, describeDeparture(m))
	}
	for _, m := range status.Dead {
		notes = append(notes, fmt.Sprintf("%[1]s is dead, or cut off by the network. Start it again, or run: hopring ring forget %[1]s", m.Name))
	}
	return slices.Concat(notes, featureNotes(status.Features), settingNotes(status), agreementNotes(status))
}

func memberNotes(m wire.RingMember, status wire.Ring) (notes []string) {
	r, asked := m.Report, status.Node
	if r == nil {
		return []string{fmt.Sprintf("%s does not answer %s, which reads its links from the store.", m.Name, asked)}
	}
	if m.State != wire.StateActive || m.NextWeight != 0 {
		notes = append(notes, describeChange(m)+".")
	}
	switch {
	case r.JournalLag <= outageLag.Seconds():
	case status.Region != "":
		// A region that is cut off still reaches its own replicas.
		notes = append(notes, m.Name+" cannot reach a majority of the store's replicas, or they are very slow, so it hears of no edits.")
	default:
		notes = append(notes, m.Name+" cannot reach the store, or it is very slow. Cached links keep redirecting, and anything else may fail.")
	}
	if len(r.Silent) > 0 && m.Name != asked {
		notes = append(notes, fmt.Sprintf("%s cannot reach %s.", m.Name, strings.Join(r.Silent, ", ")))
	}
	for _, seed := range r.UnreachedSeeds {
		notes = append(notes, fmt.Sprintf("%s cannot join %s, which its --join names: %s.", m.Name, seed.Address, seed.Error))
	}
	return notes
}

func settingNotes(status wire.Ring) (notes []string) {
	if status.DifferingSettings == nil && len(status.Members) > 1 {
		notes = append(notes, fmt.Sprintf("Settings were not compared, because %s runs a release that cannot do it.", status.Node))
	}
	if len(status.SettingsUnknown) > 0 {
		notes = append(notes, fmt.Sprintf("The settings of %s were not compared. That takes an answer, from a release that reports them.",
			strings.Join(status.SettingsUnknown, ", ")))
	}
	for _, s := range status.DifferingSettings {
		notes = append(notes, fmt.Sprintf("--%s must be the same on every node, and is not: %s.", s.Name, s.Who()))
	}
	return notes
}

func agreementNotes(status wire.Ring) []string {
	var dissent []string
	for _, m := range status.Members {
		if m.Report != nil && m.Report.Checksum != status.Checksum {
			dissent = append(dissent, m.Name+" has "+m.Report.Checksum)
		}
	}
	switch {
	case len(dissent) > 0:
		return []string{
			fmt.Sprintf("The nodes disagree about the ring: %s has checksum %s, but %s.", status.Node, status.Checksum, strings.Join(dissent, ", ")),
			"That costs cache hits, never a wrong answer. If it lasts, check the gossip ports between them.",
		}
	case len(status.DifferingSettings) > 0:
		return []string{fmt.Sprintf("The nodes place slots alike (checksum %s), but their settings differ, so a request's result can depend on which node gets it.", status.Checksum)}
	case !slices.ContainsFunc(status.Members, func(m wire.RingMember) bool { return m.Slots > 0 }):
		return []string{status.Node + " is in no ring that has an active node."}
	}
	return []string{fmt.Sprintf("Every node that answers agrees on the ring (checksum %s).", status.Checksum)}
}

// featureNotes says what an upgrade has yet to allow, and what stands in the way of a rollback.
func featureNotes(features []wire.RingFeature) (notes []string) {
	for _, f := range features {
		if len(f.HeldBackBy) > 0 {
			notes = append(notes, fmt.Sprintf("%s is held back by %s, until every node is upgraded.", f.Name, strings.Join(f.HeldBackBy, ", ")))
		}
		switch {
		case f.InUse == nil:
		case *f.InUse && f.Final:
			notes = append(notes, fmt.Sprintf("%s is in use, so a release without it can no longer open the store.", f.Name))
		case *f.InUse:
			notes = append(notes, fmt.Sprintf("%s is in use. A release without it can still open the store.", f.Name))
		case f.Final:
			notes = append(notes, fmt.Sprintf("Using %s rules out a rollback to a release without it, so back up first.", f.Name))
		}
	}
	if slices.ContainsFunc(features, func(f wire.RingFeature) bool { return f.InUse == nil }) {
		notes = append(notes, "The store did not say in time which features are in use. Ask again before a rollback.")
	}
	return notes
}

func describeChange(m wire.RingMember) string {
	switch r := m.Report; {
	case r == nil:
		return m.Name + " does not answer"
	case r.Handover != nil && r.Handover.WaitingFor != "":
		return fmt.Sprintf("%s is waiting for the hand-over of %s", m.Name, r.Handover.WaitingFor)
	case r.Handover != nil && r.Handover.Total > 0:
		return m.Name + ": " + handedOver(*r.Handover)
	case m.State == wire.StateLeaving && m.Slots == 0 && m.LastHandover != nil:
		return fmt.Sprintf("%s has no slots left (%s), and is finishing its requests", m.Name, handedOver(*m.LastHandover))
	case m.State == wire.StateLeaving && m.Slots == 0:
		return m.Name + " has no slots left, and is finishing its requests"
	case m.State == wire.StateJoining && r.Handover == nil:
		return m.Name + " is waiting to join a ring"
	}
	return m.Name + " is starting its hand-over"
}

func describeDeparture(m wire.RingMember) string {
	if m.LastHandover == nil {
		return m.Name + " has left the ring."
	}
	return fmt.Sprintf("%s has left the ring, with %s.", m.Name, handedOver(*m.LastHandover))
}

func handedOver(h wire.Handover) string {
	if h.Total == 0 {
		return "no cached links handed over"
	}
	return fmt.Sprintf("%s of %s cached links handed over", humanize.Comma(h.Links), humanize.Comma(h.Total))
}

func perSecond(rate float64) string { return humanize.Comma(int64(rate + 0.5)) }

func shownTime(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
}

func sharePercent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func cacheUse(used, capacity int64) string {
	return humanize.IBytes(uint64(used)) + " of " + humanize.IBytes(uint64(capacity))
}
