package wire

// MaxHistoryPage bounds the versions of a History.
const MaxHistoryPage = 200

// A Version is a link as one write left it.
type Version struct {
	Link
	// Changed names the members that differ from the version before. It is nil if that one is not known.
	Changed []string `json:"changed,omitzero"`
	// Missing counts the versions just before this one that are not known.
	Missing int64 `json:"missing,omitempty"`
}

// History is part of a link's versions, newest first. NextCursor is empty on the last page.
type History struct {
	Versions   []Version `json:"versions"`
	NextCursor string    `json:"next_cursor"`
}

// Revert asks for a link to be as it was.
type Revert struct {
	Version int64 `json:"version"`
}
