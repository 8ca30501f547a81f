package wire

import "time"

// The routes of the blocklist.
const (
	BlocklistPath = "/api/v1/blocklist"
	OverrulesPath = BlocklistPath + "/overrules"
)

// MaxHostsBody bounds a request that blocks or unblocks hosts.
const MaxHostsBody = 16 << 20

// Blocked says why visitors are not sent to a destination. It has either a Host or Threats.
type Blocked struct {
	// URL is the destination, or the first such one of a link that has several.
	URL string `json:"url"`
	// Host is the blocklist's entry, and Threats are as Safe Browsing names them.
	Host    string   `json:"host,omitempty"`
	Threats []string `json:"threats,omitempty"`
	// Partly is set if the link has other destinations, which visitors still get.
	Partly bool `json:"partly,omitempty"`
}

// Hosts asks to block hosts, or to unblock them.
type Hosts struct {
	Hosts []string `json:"hosts"`
	Note  string   `json:"note,omitempty"`
}

// Blocking says what blocking some hosts has done, or in a dry run would do.
type Blocking struct {
	// Added and Existing count the hosts that were not on the list, and those that were.
	Added    int `json:"added"`
	Existing int `json:"existing"`
	// Links lead to any of the hosts. There may be more unless Exact is set.
	Links int  `json:"links"`
	Exact bool `json:"exact"`
	// Examples are the short URLs of a few of them.
	Examples []string `json:"examples"`
}

// Unblocking says what unblocking some hosts has done.
type Unblocking struct {
	Removed int `json:"removed"`
	Absent  int `json:"absent"`
	// StillBlocked has the first of those that another entry covers.
	StillBlocked []Cover `json:"still_blocked"`
}

// A Cover is the entry By which a Host is blocked.
type Cover struct {
	Host string `json:"host"`
	By   string `json:"by"`
	// InFile is set for an entry of the node's --blocklist.
	InFile bool `json:"in_file,omitempty"`
}

// A BlocklistEntry is a blocked Host, or a URL whose verdict is overruled.
type BlocklistEntry struct {
	Host      string    `json:"host,omitempty"`
	URL       string    `json:"url,omitempty"`
	Note      string    `json:"note"`
	By        string    `json:"by"`
	ByName    string    `json:"by_name,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}

// A BlocklistPage is part of either list, newest first.
type BlocklistPage struct {
	Entries    []BlocklistEntry `json:"entries"`
	NextCursor string           `json:"next_cursor"`
	// Total counts the entries that match, on all pages.
	Total int `json:"total"`
	// InFile counts the hosts of the node's --blocklist, and Flagged the destinations with a verdict.
	InFile  int `json:"in_file"`
	Flagged int `json:"flagged"`
}

// An Overrule asks that visitors be sent to exactly this URL, whatever Safe Browsing says of it.
type Overrule struct {
	URL  string `json:"url"`
	Note string `json:"note,omitempty"`
}
