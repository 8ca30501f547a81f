package wire

import "strings"

// The states of a member.
const (
	StateJoining = "joining"
	StateActive  = "active"
	StateLeaving = "leaving"
	StateDead    = "dead"
	StateLeft    = "left"
)

// Ring is the ring as the node that answers sees it.
type Ring struct {
	// Node is the name of the node that answers.
	Node string `json:"node"`
	// Checksum is equal on nodes that place every slot alike.
	Checksum string `json:"checksum"`
	// Agreed is false while a member reports another checksum. It says nothing of settings.
	Agreed  bool         `json:"agreed"`
	Members []RingMember `json:"members"`
	// Dead lists members that vanished without leaving, until they return or are forgotten.
	Dead []RingMember `json:"dead"`
	// Left lists members that have drained and gone in the last minutes.
	Left []RingMember `json:"left"`
	// HitRatio is that of the whole ring. It is nil if no link was asked for, or if a member's
	// release does not report enough.
	HitRatio *float64 `json:"hit_ratio"`
	// DifferingSettings is nil only from a release that does not compare settings.
	DifferingSettings []RingSetting `json:"differing_settings"`
	// SettingsUnknown names the members whose settings could not be compared.
	SettingsUnknown []string `json:"settings_unknown"`
	// Features are those that a member has or the store has in use, by name.
	Features []RingFeature `json:"features"`
	// Region is that of the node and its ring, and Regions has all of them in the order of --regions.
	// Both are empty without that flag.
	Region  string       `json:"region,omitempty"`
	Regions []RingRegion `json:"regions,omitempty"`
	// Owners has, for each slot, an index into Members, or -1 while no member is active. It is
	// sent only on request.
	Owners []int `json:"owners,omitempty"`
}

// RingSetting is a setting that must be the same on every member, and is not.
type RingSetting struct {
	// Name is the flag's, without its leading dashes.
	Name string `json:"name"`
	// Groups has, for each value, the members that have it. The largest comes first.
	Groups [][]string `json:"groups"`
	// Odd names the members outside the largest group. It is empty if the largest are tied.
	Odd []string `json:"odd"`
}

// Who says in words which members differ.
func (s RingSetting) Who() string {
	switch len(s.Odd) {
	case 0:
		var groups []string
		for _, group := range s.Groups {
			groups = append(groups, strings.Join(group, ", "))
		}
		return "one value on " + strings.Join(groups, "; another on ")
	case 1:
		return s.Odd[0] + " differs from the other nodes"
	}
	return strings.Join(s.Odd, ", ") + " differ from the other nodes"
}

// RingFeature is something that not every release can do.
type RingFeature struct {
	Name string `json:"name"`
	// HeldBackBy names the members, dead ones too, whose release lacks it.
	HeldBackBy []string `json:"held_back_by"`
	// InUse is nil if the store did not answer.
	InUse *bool `json:"in_use"`
	// Final is set if its use locks the releases that lack it out of the store.
	Final bool `json:"final"`
}

// RingMember is one node of a ring.
type RingMember struct {
	Name    string `json:"name"`
	State   string `json:"state"`
	Address string `json:"address"`
	Version string `json:"version"`
	Weight  int    `json:"weight"`
	// NextWeight is set while an active member changes its weight.
	NextWeight int     `json:"next_weight,omitempty"`
	Slots      int     `json:"slots"`
	Share      float64 `json:"share"`
	// LastHandover is how its latest change ended. It is nil during a change, and from the first release.
	LastHandover *Handover `json:"last_handover,omitempty"`
	// Report is what the member says of itself. It is nil if the member did not answer.
	Report *RingReport `json:"report"`
}

// RingReport is a member's own account. Rates cover the last few seconds.
type RingReport struct {
	Checksum    string  `json:"checksum"`
	RequestRate float64 `json:"request_rate"`
	// AnswerRate counts the lookups of clients and peers that the member answered itself.
	AnswerRate float64 `json:"answer_rate"`
	// HitRatio is a part of AnswerRate, and nil if no link was asked for.
	HitRatio      *float64 `json:"hit_ratio"`
	CachedLinks   int64    `json:"cached_links"`
	CacheBytes    int64    `json:"cache_bytes"`
	CacheCapacity int64    `json:"cache_capacity"`
	JournalLag    float64  `json:"journal_lag_seconds"`
	// Silent names the peers that miss this member's pings.
	Silent []string `json:"silent,omitempty"`
	// Handover is set while this member joins, leaves or changes its weight.
	Handover *Handover `json:"handover,omitempty"`
	// URL is where the member itself serves the API and the console.
	URL string `json:"url,omitempty"`
	// UnreachedSeeds has entries of its --join that lead to no member.
	UnreachedSeeds []RingSeed `json:"unreached_seeds,omitempty"`
}

// RingSeed is a seed that a member cannot join.
type RingSeed struct {
	Address string `json:"address"`
	Error   string `json:"error"`
}

// Handover is the progress of one member's change, over all the nodes that gain slots by it.
type Handover struct {
	// WaitingFor names the member whose change comes first.
	WaitingFor string `json:"waiting_for,omitempty"`
	Links      int64  `json:"links"`
	Total      int64  `json:"total"`
}

// RingOwner says where a code is cached.
type RingOwner struct {
	Code  string `json:"code"`
	Slot  int    `json:"slot"`
	Owner string `json:"owner"`
}

// RingChange is a resize to plan.
type RingChange struct {
	Add    []string `json:"add,omitempty"`
	Remove []string `json:"remove,omitempty"`
	// Weights may name members that Add brings in, whose weight is otherwise 1.
	Weights map[string]int `json:"weights,omitempty"`
}

// RingPlan is what a resize would do.
type RingPlan struct {
	Members    []PlanMember `json:"members"`
	MovedSlots int          `json:"moved_slots"`
	// IdealSlots is what would move if shares were exact before and after. They are not, so it can
	// exceed MovedSlots. LeastSlots, the least that gives every member its real share, cannot.
	IdealSlots float64 `json:"ideal_slots"`
	LeastSlots int     `json:"least_slots"`
	// MovedLinks and Fits are estimates, and nil where cache use is not known.
	MovedLinks *int64 `json:"moved_links"`
	Fits       *bool  `json:"fits"`
	// Owners has, for each slot after the resize, an index into Members.
	Owners []int `json:"owners,omitempty"`
}

// PlanMember is a node before and after a resize. Its weight is 0 where it is not in the ring.
type PlanMember struct {
	Name   string    `json:"name"`
	Before PlanShare `json:"before"`
	After  PlanShare `json:"after"`
	// CacheCapacity is taken, for a new node, from the smallest present one.
	CacheCapacity int64 `json:"cache_capacity"`
}

// PlanShare is what a node holds.
type PlanShare struct {
	Weight     int     `json:"weight"`
	Slots      int     `json:"slots"`
	Share      float64 `json:"share"`
	CacheBytes int64   `json:"cache_bytes"`
}

// RingWeight asks a member to take a new weight.
type RingWeight struct {
	Weight int `json:"weight"`
}
