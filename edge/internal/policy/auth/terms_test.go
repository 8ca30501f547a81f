package auth

import (
	"crypto/sha256"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hopring/internal/wire"
	"hopring/store"
)

func TestTermsSurviveAndShutTheFirstReleaseOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		role := rapid.SampledFrom([]string{wire.RoleAdmin, wire.RoleUser, wire.RoleViewer}).Draw(t, "role")
		terms := wire.KeyTerms{AllOwners: role == wire.RoleViewer && rapid.Bool().Draw(t, "all")}
		if rapid.Bool().Draw(t, "expires") {
			terms.ExpiresAt = time.UnixMilli(rapid.Int64Range(1, 253402300799999).Draw(t, "at")).UTC()
		}
		hash, err := storedHash("token", role, terms)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := TermsOf(store.APIKey{Role: role, Hash: hash}); err != nil || got != terms {
			t.Errorf("got %+v, %v", got, err)
		}
		plain := sha256.Sum256([]byte("token"))
		if works := string(hash) == string(plain[:]); works != (role != wire.RoleViewer && terms.ExpiresAt.IsZero()) {
			t.Errorf("at the first release the key works: %v", works)
		}
	})
}

func FuzzTermsOf(f *testing.F) {
	for _, terms := range []string{"", "{}", "null", `{"all_owners":true}`, `{"expires_at":"2040-01-01T00:00:00Z"}`, `{"later":1}`} {
		for _, role := range []string{wire.RoleUser, wire.RoleViewer, "auditor"} {
			f.Add(role, append(make([]byte, sha256.Size), terms...))
		}
	}
	f.Fuzz(func(t *testing.T, role string, hash []byte) {
		terms, err := TermsOf(store.APIKey{Role: role, Hash: hash})
		if err == nil && (!wire.IsRole(role) || role != wire.RoleViewer && (terms.AllOwners || terms.ExpiresAt.IsZero() != (len(hash) == sha256.Size))) {
			t.Errorf("a %q with %q passes as %+v", role, hash, terms)
		}
	})
}

func TestAKeyWithALaterReleasesTermIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		id, token := w.create()
		key, err := w.APIKeys.GetAPIKey(w.Context(), id)
		if err != nil {
			w.Fatal(err)
		}
		key.Hash = append(key.Hash, `{"expires_at":"2100-01-01T00:00:00Z","only_from":"10.0.0.0/8"}`...)
		if err := w.PutAPIKey(w.Context(), key); err != nil {
			w.Fatal(err)
		}
		w.want(token, ErrRefused)
	})
}
