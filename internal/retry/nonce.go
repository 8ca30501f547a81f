package retry

import (
	"math/rand/v2"

	"hopring/store"
)

// The lowest nonces are kept for marks with a fixed meaning.
const reservedNonces = 16

// NewNonce returns the mark for one conditional write and its retries (rule 12).
func NewNonce() store.Nonce { return store.Nonce(max(rand.Uint64(), reservedNonces)) }
