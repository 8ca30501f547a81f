package cluster

import (
	"slices"
	"strings"
)

// Joined reports whether the node has met its ring. Until then it may not know every member.
func (c *Cluster) Joined() bool { return closed(c.joined) }

// Features names, in order, what any living member can do.
func (c *Cluster) Features() (names []string) {
	for _, m := range c.refresh().members {
		names = append(names, strings.Fields(m.Features)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Lacking names the members that lack a feature, in any region. The dead count until they are forgotten, since one
// that was only frozen or cut off comes back as it was.
func (c *Cluster) Lacking(feature string) (names []string) {
	// The dead are read twice, or a member that dies or returns just now could be in neither list.
	before, v := c.list.Dead(), c.refresh()
	for _, m := range slices.Concat(before, v.members, c.list.Dead()) {
		if client := v.clients[m.Name]; !has(m.Features, feature) || client != nil && client.Lacks(feature) {
			names = append(names, m.Name)
		}
	}
	for _, r := range c.far {
		for features, members := range r.news.Load().Releases {
			if !has(features, feature) {
				names = append(names, members...)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func has(features, feature string) bool { return slices.Contains(strings.Fields(features), feature) }
