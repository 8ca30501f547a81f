// Package role reaches what hopring's own stores do beyond their public methods. An exported method is a
// promise for ever, so a store keeps those for tuning and upkeep on a type of its own.
package role

// A Pocket holds that type's value. A store embeds it, and so does whatever embeds the store.
type Pocket struct{ inner any }

// Hide returns the pocket for a value that has all of a store's methods.
func Hide(inner any) Pocket { return Pocket{inner} }

func (p Pocket) hidden() any { return p.inner }

// Of takes the place of a type assertion on a store, and also looks in its pocket.
func Of[Role any](s any) (Role, bool) {
	r, ok := s.(Role)
	if p, has := s.(interface{ hidden() any }); has && !ok {
		r, ok = p.hidden().(Role)
	}
	return r, ok
}

// Must is Of for a store that is known to have the role.
func Must[Role any](s any) Role {
	if r, ok := Of[Role](s); ok {
		return r
	}
	return s.(Role) // panics, and names the missing method
}
