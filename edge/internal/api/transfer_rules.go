package api

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"hopring/edge/internal/policy/password"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

// finishRules does for a record whose fields are valid what a create does for a link that decides.
func (t *intake) finishRules(record jsontext.Value, in wire.Record, link *store.Link) (err error) {
	if len(in.Nearest) > 0 {
		var m members
		if err := cmp.Or(decode(record, &m), requireCoordinates(m)); err != nil {
			return err
		}
	}
	if in.Password != "" && t.dryRun {
		link.PasswordHash, err = password.Clean(in.Password) // never stored
		err = invalid("password", err)
	} else if in.Password != "" {
		link.PasswordHash, err = t.hashPassword(t.request, in.Password)
	}
	unknown := slices.ContainsFunc(link.Requires, func(name string) bool { return name != feature.Rules.Name })
	switch {
	case err != nil:
		return err
	case unknown:
		return wire.Invalidf("requires", "the link needs a feature that this version of hopring lacks")
	case feature.Lacks(*link) && link.LongURL != "":
		return wire.Invalidf("requires", "the link has rules, and the release that exported it left them out; export it with a release that has them")
	}
	return t.completeRules(link)
}
