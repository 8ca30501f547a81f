package faults

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// A Claim is something that Check tries to disprove.
type Claim string

// The claims.
const (
	P1 Claim = "P1 no 404 after a 201"
	P2 Claim = "P2 no code given out twice"
	P3 Claim = "P3 edits show within 1 s"
	// P4Cached and P4Rest are the halves of P4.
	P4Cached Claim = "P4 cached links outlast the store"
	P4Rest   Claim = "P4 the rest answer 503"
	// P4Saved is P4Cached at a node that has restarted during the outage.
	P4Saved Claim = "P4 saved links outlast a restart"
	P5      Claim = "P5 other nodes fail no request"
	// Linearizable is about the API's reads and writes of each link.
	Linearizable Claim = "writes are linearizable"
	// Faithful says that a visit gets only what some write gave that link.
	Faithful Claim = "visits get what was written"
	// Syncing keeps P3 from being met by nodes that always claim to lag.
	Syncing Claim = "syncs complete when nothing stops them"
	// LimitHolds and LimitHides are about every limited link. LimitExact is about those of which no fault
	// can have lost a click, and LimitLoss about the rest.
	LimitHolds Claim = "no click limit is exceeded"
	LimitHides Claim = "bots get no limited destination"
	LimitExact Claim = "no limited link closes early"
	LimitLoss  Claim = "a fault loses only the clicks in hand"
	// OthersGoOn is about the two regions that are left, from LossSettles after the third was lost.
	OthersGoOn Claim = "other regions fail no request"
	// These three are about a region that has been cut off for CutSettles.
	AloneRedirects Claim = "a lone region redirects what it holds"
	AloneGenerates Claim = "a lone region generates links"
	AloneRefuses   Claim = "a lone region answers the rest with 503"
)

// A run must put all of one list to the test.
var (
	claims       = []Claim{P1, P2, P3, P4Cached, P4Rest, P4Saved, P5, Linearizable, Faithful, Syncing, LimitHolds, LimitHides, LimitExact, LimitLoss}
	regionClaims = []Claim{
		P1, P2, P3, P5, Linearizable, Faithful, Syncing, LimitHolds, LimitHides, LimitExact, LimitLoss,
		OthersGoOn, AloneRedirects, AloneGenerates, AloneRefuses,
	}
)

const examples = 5

// A Verdict is the evidence on one claim.
type Verdict struct {
	// Checked counts the operations that could have broken it.
	Checked, Broken int
	Examples        []string
}

// A Report is the result of Check.
type Report struct {
	Claims   []Claim
	Verdicts map[Claim]*Verdict
	// Ops and Failed count requests by kind.
	Ops, Failed map[Kind]int
	// Stalest is the longest after an acknowledged change that a syncing node did not show it.
	Stalest time.Duration
	// Lagging counts the visits checked for Syncing whose node was not known to be current.
	Lagging int
	// Resumptions has an entry for each fault of regions.
	Resumptions []Resumption
}

func (r *Report) check(claim Claim, holds bool, why func() string) {
	v := r.Verdicts[claim]
	if v.Checked++; !holds {
		r.breach(claim, why)
	}
}

func (r *Report) breach(claim Claim, why func() string) {
	v := r.Verdicts[claim]
	if v.Broken++; len(v.Examples) < examples {
		v.Examples = append(v.Examples, why())
	}
}

// Err is nil if every claim was put to the test, and held.
func (r *Report) Err() (err error) {
	for _, claim := range r.Claims {
		switch v := r.Verdicts[claim]; {
		case v.Broken > 0:
			err = errors.Join(err, fmt.Errorf("%s: broken %d times:\n  %s", claim, v.Broken, strings.Join(v.Examples, "\n  ")))
		case v.Checked == 0:
			err = errors.Join(err, fmt.Errorf("%s: never exercised", claim))
		}
	}
	return err
}

func (r *Report) String() string {
	var text strings.Builder
	total := 0
	for _, kind := range []Kind{Generate, Alias, Edit, Delete, Get, Visit} {
		fmt.Fprintf(&text, "%-40s %9d sent    %7d failed\n", kind, r.Ops[kind], r.Failed[kind])
		total += r.Ops[kind]
	}
	for _, claim := range r.Claims {
		fmt.Fprintf(&text, "%-40s %9d checked %7d broken\n", claim, r.Verdicts[claim].Checked, r.Verdicts[claim].Broken)
	}
	fmt.Fprintf(&text, "%d operations; the stalest answer was %s old; %d visits found an unhindered node lagging",
		total, r.Stalest.Round(time.Millisecond), r.Lagging)
	return text.String()
}
