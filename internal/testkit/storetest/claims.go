package storetest

import (
	"math"

	"hopring/store"
)

func (t suite) identity() {
	proposal := func(n store.Nonce) store.Identity {
		return store.Identity{ID: "identity", Secret: secretOf(n)}
	}
	propose := func(n store.Nonce) store.Identity {
		return settle(t, func() (store.Identity, error) { return t.s.Identity(t.ctx, proposal(n)) })
	}
	replace := func(prev, next store.Nonce) store.Nonce {
		return nonceOf(settle(t, func() ([32]byte, error) { return t.s.ReplaceSecret(t.ctx, secretOf(prev), secretOf(next)) }))
	}
	first := t.race("identities", func(n store.Nonce) store.Nonce { return nonceOf(propose(n).Secret) })
	got, err := t.s.Identity(t.ctx, store.Identity{ID: "another", Secret: secretOf(nonce())})
	t.ok(err)
	t.equal("the identity", got, proposal(first))

	t.equal("replacing another secret", replace(nonce(), nonce()), first)
	second := t.race("secrets", func(n store.Nonce) store.Nonce { return replace(first, n) })
	t.equal("the identity with its new secret", propose(nonce()), proposal(second))
}

func secretOf(n store.Nonce) (secret [32]byte) {
	for i := range secret {
		secret[i] = byte(n >> (i % 8 * 8))
	}
	return secret
}

func nonceOf(secret [32]byte) (n store.Nonce) {
	for i, b := range secret[24:] {
		n |= store.Nonce(b) << (i * 8)
	}
	return n
}

func (t suite) blocks() {
	claim := func(c store.Claim) store.Claim {
		return settle(t, func() (store.Claim, error) { return t.s.ClaimBlock(t.ctx, c) })
	}
	want := map[uint64]store.Claim{}
	for i, block := range []uint64{0, 1, 255, 256, math.MaxUint32, 1 << 40} {
		c := store.Claim{Block: block, Named: i%2 == 0, Nonce: nonce()}
		t.equal("a claim", claim(c), c)
		t.equal("a retry", claim(c), c)
		t.equal("a rival", claim(store.Claim{Block: block, Named: !c.Named, Nonce: nonce()}), c)
		want[block] = c
	}
	want[7] = store.Claim{Block: 7, Nonce: t.race("claims", func(n store.Nonce) store.Nonce {
		return claim(store.Claim{Block: 7, Nonce: n}).Nonce
	})}

	got := map[uint64]store.Claim{}
	t.ok(t.s.ScanBlocks(t.ctx, func(c store.Claim) error { got[c.Block] = c; return nil }))
	t.equal("claims visited", got, want)
	t.equal("a failed visit", t.s.ScanBlocks(t.ctx, func(store.Claim) error { return errStop }), errStop)
}

func (t suite) apiKeys() {
	_, err := t.s.GetAPIKey(t.ctx, "unknown")
	t.equal("an unknown key", err, store.ErrNotFound)
	t.equal("revoking an unknown key", t.s.RevokeAPIKey(t.ctx, "unknown"), store.ErrNotFound)

	want := map[string]store.APIKey{}
	for _, id := range []string{"live", "revoked", "moved"} {
		key := store.APIKey{
			ID: id, Name: "茶 " + id, Role: "user", Owner: "owner", Hash: randomBytes(32), CreatedAt: now(),
			Revoked: id == "moved",
		}
		t.ok(t.s.PutAPIKey(t.ctx, key))
		if id == "revoked" {
			t.ok(t.s.RevokeAPIKey(t.ctx, id))
			t.ok(t.s.RevokeAPIKey(t.ctx, id))
			t.ok(t.s.PutAPIKey(t.ctx, key))
			key.Revoked = true
		}
		got, err := t.s.GetAPIKey(t.ctx, id)
		t.ok(err)
		t.equal("key "+id, got, key)
		want[id] = key
	}
	got := map[string]store.APIKey{}
	t.ok(t.s.ScanAPIKeys(t.ctx, func(k store.APIKey) error { got[k.ID] = k; return nil }))
	t.equal("keys visited", got, want)
	t.equal("a failed visit", t.s.ScanAPIKeys(t.ctx, func(store.APIKey) error { return errStop }), errStop)
}
