package linkkey

import (
	"slices"

	"hopring/store"
)

// A Selection is the links of a list that have every one of some tags.
type Selection struct {
	// Of List, only the owner and the namespaces count.
	List store.ListQuery
	Tags []string
	// Pristine is true for a generated link that was never edited. A store whose lists keep stale
	// entries need not check the row of such a link.
	Pristine func(flat []byte) bool
}

// ListTags returns the tags whose lists have the links in common. The empty one stands for any.
func (s Selection) ListTags() []string {
	if len(s.Tags) == 0 {
		return []string{""}
	}
	return s.Tags
}

// HasTags reports whether a link has every tag.
func (s Selection) HasTags(link store.Link) bool {
	return !slices.ContainsFunc(s.Tags, func(tag string) bool { return !slices.Contains(link.Tags, tag) })
}
