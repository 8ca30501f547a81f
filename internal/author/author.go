// Package author has the stored form of who wrote a link. It names the version that was written, since
// an earlier release edits a row without touching the fields that it does not know.
package author

import (
	"strconv"
	"strings"

	"hopring/store"
)

// Pack puts the stored form in UpdatedBy.
func Pack(link *store.Link) {
	if link.UpdatedBy != "" {
		link.UpdatedBy = stamp(*link) + link.UpdatedBy + "\n" + link.UpdatedByName
	}
	link.UpdatedByName = ""
}

// Unpack reverses Pack. It leaves no author where the row has that of another version.
func Unpack(link *store.Link) {
	if link.UpdatedBy == "" {
		return
	}
	who, current := strings.CutPrefix(link.UpdatedBy, stamp(*link))
	if !current {
		who = ""
	}
	link.UpdatedBy, link.UpdatedByName, _ = strings.Cut(who, "\n")
}

func stamp(link store.Link) string { return strconv.FormatInt(link.Version, 10) + "\n" }
