package membership

import (
	"fmt"
	"net/netip"

	"hopring/internal/wire"
)

// Member is a node, as it describes itself. All of it travels in gossip, in at most 512 bytes.
type Member struct {
	Name string `json:"name"`
	// Addr is for gossip.
	Addr    netip.AddrPort `json:"addr"`
	Version string         `json:"version"`
	// Features has their names, with spaces between. The first release has none, and ignores them.
	Features string `json:"features,omitempty"`
	// Boot tells one run of a node from another, and Rev counts that run's changes.
	Boot uint64 `json:"boot"`
	Rev  uint64 `json:"rev"`
	// Weight is what placement goes by, and 0 for a member without slots. Target is the weight that
	// the member is on its way to, since the Unix millisecond Since.
	Weight int   `json:"weight"`
	Target int   `json:"target"`
	Since  int64 `json:"since"`
	// Handed is "LINKS/TOTAL" of the hand-over that led to Weight. The first release has none.
	Handed string `json:"handed,omitempty"`
}

// Arrive ends a change. Its count goes with the new weight, so whoever hears of one has both, even
// if the member then exits.
func (m *Member) Arrive(weight int, moved wire.Handover) {
	m.Weight, m.Handed = weight, fmt.Sprintf("%d/%d", moved.Links, moved.Total)
}

// LastHandover is nil if the member has told of none.
func (m Member) LastHandover() *wire.Handover {
	var h wire.Handover
	if _, err := fmt.Sscanf(m.Handed, "%d/%d", &h.Links, &h.Total); err != nil {
		return nil
	}
	return &h
}

// State names the member's stage. It only ever goes from joining to active to leaving, or from
// joining straight to leaving.
func (m Member) State() string {
	switch {
	case m.Target == 0:
		return wire.StateLeaving
	case m.Weight == 0:
		return wire.StateJoining
	}
	return wire.StateActive
}

// Changing reports whether the member has yet to reach its target.
func (m Member) Changing() bool { return m.Weight != m.Target }

// PeerAddr returns where the node that gossips at addr answers calls.
func PeerAddr(addr netip.AddrPort) string {
	return netip.AddrPortFrom(addr.Addr(), addr.Port()+1).String()
}
