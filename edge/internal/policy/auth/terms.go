package auth

import (
	"crypto/sha256"
	"errors"

	"github.com/go-json-experiment/json"

	"hopring/internal/wire"
	"hopring/store"
)

// A key's terms are stored as JSON after its hash. The first release would take a viewer for a user
// and knows no expiry, but finds that no token has such a hash. No store needs another column, and no
// release's backup or export can part a key from its terms.

var errTerms = errors.New("the key's hash or terms are not of a form that this release knows")

// Limited reports whether a key needs more than the first release.
func Limited(role string, terms wire.KeyTerms) bool {
	return role == wire.RoleViewer || terms != wire.KeyTerms{}
}

func storedHash(token, role string, terms wire.KeyTerms) ([]byte, error) {
	hash := sha256.Sum256([]byte(token))
	if !Limited(role, terms) {
		return hash[:], nil
	}
	text, err := json.Marshal(terms)
	return append(hash[:], text...), err
}

// TermsOf fails for a role or a term of a later release, as that may limit the key in some other way.
func TermsOf(key store.APIKey) (terms wire.KeyTerms, _ error) {
	if len(key.Hash) < sha256.Size || !wire.IsRole(key.Role) {
		return terms, errTerms
	}
	text := key.Hash[sha256.Size:]
	if len(text) > 0 && json.Unmarshal(text, &terms, json.RejectUnknownMembers(true)) != nil ||
		Limited(key.Role, terms) != (len(text) > 0) || terms.AllOwners && key.Role != wire.RoleViewer {
		return wire.KeyTerms{}, errTerms
	}
	return terms, nil
}
