package api

import (
	"slices"

	"hopring/edge/internal/policy/validate"
	"hopring/internal/wire"
	"hopring/store"
)

// A retagging adds and removes tags, and leaves a link's others as they are at that moment.
type retagging struct{ add, remove []string }

func readRetagging(m members) (t retagging, err error) {
	if t.add, err = readTagList(m, "add_tags"); err != nil {
		return t, err
	}
	if t.remove, err = readTagList(m, "remove_tags"); err != nil {
		return t, err
	}
	if i := slices.IndexFunc(t.remove, func(tag string) bool { return slices.Contains(t.add, tag) }); i >= 0 {
		return t, wire.Invalidf("remove_tags", "%q is in add_tags too", t.remove[i])
	}
	return t, nil
}

func readTagList(m members, name string) (tags []string, err error) {
	if m.has(name) && m.has("tags") {
		return nil, wire.Invalidf(name, "cannot go with tags, which replaces them all")
	} else if err := m.decode(name, &tags); err != nil {
		return nil, err
	}
	tags, err = validate.Tags(tags)
	return tags, invalid(name, err)
}

func (t retagging) apply(link *store.Link) (err error) {
	if len(t.add)+len(t.remove) > 0 {
		link.Tags, err = validate.Tags(slices.DeleteFunc(slices.Concat(link.Tags, t.add), func(tag string) bool { return slices.Contains(t.remove, tag) }))
	}
	return invalid("add_tags", err)
}
