package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
)

// resolveOwners takes a key's name for its owner, as the console does, since an owner's id is seldom known.
func resolveOwners(cmd *cobra.Command, c *client.Client, given []string, revokedToo bool) (owners []string, _ error) {
	if given = slices.DeleteFunc(given, func(owner string) bool { return owner == "" }); len(given) == 0 {
		return given, nil
	}
	keys, err := c.Keys(cmd.Context())
	if err != nil {
		return nil, err
	}
	for _, text := range given {
		var named []string
		for _, key := range keys {
			if key.Name == text && (revokedToo || !key.Revoked) && !slices.Contains(named, key.Owner) {
				named = append(named, key.Owner)
			}
		}
		switch {
		case text == wire.AnonymousOwner || slices.ContainsFunc(keys, func(key wire.Key) bool { return key.Owner == text }):
		case len(named) == 0:
			cmd.PrintErrf("No key has the owner or the name %q yet. hopring keys create --owner makes one.\n", text)
		case len(named) == 1:
			text = named[0]
		default:
			return nil, usageErrorf("keys named %q have the owners %s; give those that you mean", text, printable(strings.Join(named, ", ")))
		}
		owners = append(owners, text)
	}
	return owners, nil
}
