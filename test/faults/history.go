package faults

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// A History is one run. Its times count from the run's start, on one monotonic clock.
type History struct {
	Ops    []Op
	Faults []Fault
	Syncs  []Sync
	// Regions has each node's region, and is empty if there is only one.
	Regions map[string]string
}

// Kind is what a client asks for.
type Kind string

// The kinds of Op.
const (
	Generate Kind = "generate"
	Alias    Kind = "alias"
	Edit     Kind = "edit"
	Delete   Kind = "delete"
	Get      Kind = "get"
	Visit    Kind = "visit"
)

// A Visitor is who makes a Visit.
type Visitor string

// The kinds of Visitor. Only a person may spend a click of a limited link.
const (
	Person Visitor = ""
	Bot    Visitor = "bot"
	Head   Visitor = "HEAD"
)

// An Op is one request, sent once.
type Op struct {
	Kind Kind
	// Code is empty for a Generate that failed.
	Node, Code string
	Start, End time.Duration
	// Status is 0 if there was no answer.
	Status int
	// Cause is what is known of a failure.
	Cause string
	// URL and Disabled are what a write sets, or what a read saw. No two writes have the same URL.
	URL      string
	Disabled bool
	// Expires marks a create whose link may answer 410 at any time, as clocks differ.
	Expires bool
	// IfVersion is a write's condition, if it is not 0. Version is from the answer.
	IfVersion, Version int64
	// Limit is a create's max_clicks, or 0. Such a link is never edited, and is read only once the nodes
	// have given back its clicks. Left is the clicks_left of that read.
	Limit, Left int64
	By          Visitor
}

func (o *Op) String() string {
	return fmt.Sprintf("%.3f-%.3f %s %s at %s: %d url=%q disabled=%t if=%d version=%d limit=%d left=%d %s %s",
		o.Start.Seconds(), o.End.Seconds(), o.Kind, o.Code, o.Node, o.Status, o.URL, o.Disabled, o.IfVersion, o.Version, o.Limit, o.Left, o.By, o.Cause)
}

// Failed reports whether the client learned nothing. Such a write may take effect at any later
// time, or never.
func (o *Op) Failed() bool { return o.Status == 0 || o.Status >= http.StatusInternalServerError }

// shown reports whether a visit got what a link has to give: a redirect, a 410, or a limited link's button.
func (o *Op) shown() bool {
	return o.Kind == Visit && (o.Status == http.StatusFound || o.Status == http.StatusGone || o.Status == http.StatusOK)
}

func (o *Op) succeeded() bool { return o.Status/100 == 2 }
func (o *Op) changes() bool   { return o.Kind == Edit || o.Kind == Delete }
func (o *Op) writes() bool    { return o.Kind != Get && o.Kind != Visit }

// FaultKind is what was done to the tier.
type FaultKind string

// The kinds of Fault.
const (
	Join   FaultKind = "join"
	Drain  FaultKind = "drain"
	Weight FaultKind = "change weight"
	Kill   FaultKind = "kill edge"
	// Restart is a clean exit and a start. It is in force once the node is ready again.
	Restart FaultKind = "restart edge"
	Freeze  FaultKind = "freeze edge"
	Cut     FaultKind = "cut between edges"
	Skew    FaultKind = "skew clock"
	// KillReplica and FreezeReplica leave the store a quorum.
	KillReplica   FaultKind = "kill replica"
	FreezeReplica FaultKind = "freeze replica"
	// CutOff takes the store from one node, and Outage from all.
	CutOff FaultKind = "cut off from store"
	Outage FaultKind = "store outage"
	// Isolate cuts a region from both the others, and Outlast does so for longer than hints are kept.
	Isolate FaultKind = "cut off region"
	Outlast FaultKind = "cut without hints"
	CutPair FaultKind = "cut two regions"
	// KillRegion and FreezeRegion hit a region's replica and all its edge nodes.
	KillRegion   FaultKind = "kill region"
	FreezeRegion FaultKind = "freeze region"
)

// A Fault may have had an effect from Start to End, which is when the tier had recovered. It was
// surely in force from From to Until.
type Fault struct {
	Kind FaultKind
	// Node is the edge node that it was done to, if any.
	Node string
	// Regions are the one that it was done to, or the two that it parted.
	Regions                 []string
	Start, From, Until, End time.Duration
}

func (f Fault) overlaps(start, end time.Duration) bool { return f.Start <= end && start <= f.End }

func (f Fault) is(kinds ...FaultKind) bool { return slices.Contains(kinds, f.Kind) }
func (f Fault) hitsRing() bool             { return f.is(Join, Drain, Weight, Kill, Restart, Freeze, Cut) }
func (f Fault) losesRegion() bool          { return f.is(Isolate, Outlast, KillRegion, FreezeRegion) }
func (f Fault) hitsRegions() bool          { return f.losesRegion() || f.is(CutPair) }

func (f Fault) hitsStore() bool {
	return f.is(KillReplica, FreezeReplica, CutOff, Outage) || f.hitsRegions()
}

// A Sync is a node's word, given by At, that it had completed a sync which began at Began or later.
type Sync struct {
	Node      string
	Began, At time.Duration
}
