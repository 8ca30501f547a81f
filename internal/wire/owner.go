package wire

import "net/url"

// OwnersPath lists owners.
const OwnersPath = "/api/v1/owners"

// OwnerPath is where the API does something to all that an owner has.
func OwnerPath(owner, action string) string {
	return OwnersPath + "/" + url.PathEscape(owner) + "/" + action
}

// An Owner has keys or links, or once had.
type Owner struct {
	Owner string `json:"owner"`
	// Keys are newest first, and include revoked ones.
	Keys []Key `json:"keys"`
	// Links include expired ones, and Deleted are the others.
	Links   int `json:"links"`
	Deleted int `json:"deleted"`
}

// OwnerPage covers a part of the store. An owner may be on every page, and its keys and counts add up.
type OwnerPage struct {
	Owners     []Owner `json:"owners"`
	NextCursor string  `json:"next_cursor"`
}

// OwnerTransfer asks for a step in giving an owner's links, or those with a tag, to another.
type OwnerTransfer struct {
	To     string `json:"to"`
	Tag    string `json:"tag,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

// OwnerErasure asks for a step in erasing an owner, whose name Confirm repeats.
type OwnerErasure struct {
	Confirm string `json:"confirm"`
	Cursor  string `json:"cursor,omitempty"`
}

// The stages of an erasure. Scan and clicks may take turns.
const (
	StageKeys   = "keys"
	StageLinks  = "links"
	StageWait   = "wait"
	StageScan   = "scan"
	StageClicks = "clicks"
	StageLists  = "lists"
)

// OwnerStep is what one step did. It may be repeated, at any node.
type OwnerStep struct {
	// Links were moved or erased, and Keys revoked.
	Links int `json:"links"`
	Keys  int `json:"keys,omitempty"`
	// Refused are the links that a transfer has to leave.
	Refused []RefusedLink `json:"refused,omitempty"`
	// Stage is the one that an erasure has come to.
	Stage string `json:"stage,omitempty"`
	// NextCursor is empty once the work is done.
	NextCursor string `json:"next_cursor"`
}

// RefusedLink says why a link was left as it is.
type RefusedLink struct {
	ShortURL string   `json:"short_url"`
	Error    *Problem `json:"error"`
}
