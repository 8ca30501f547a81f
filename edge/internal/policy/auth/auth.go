// Package auth makes API keys and sessions, and checks them against the store.
//
// A viewer's or an expiring key has its terms stored after its hash, so the first release refuses it. A
// session is a signed token, and only its end is stored. The signing key comes from the store's secret, the
// admin key and the client's secret together, so a backup cannot forge one.
package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"regexp"
	"time"

	"golang.org/x/time/rate"

	"hopring/internal/fair"
	"hopring/internal/wire"
	"hopring/store"
)

// Store reads for ids that this installation does not seem to have made.
const strangersPerSecond, strangersAtOnce = 50, 200

// Any other error of Check is the store's.
var (
	ErrRefused = errors.New("the key is unknown or revoked")
	ErrFlooded = errors.New("too many unknown keys are being tried")
)

// A key is its id and 130 random bits, which no search can find from a plain SHA-256.
var shape = regexp.MustCompile(`^hr_([0-9a-f]{24})_[A-Z2-7]{26,64}$`)

// Node is what Keys needs of the node that it serves.
type Node interface {
	Secret() [32]byte
	// Lag is the time since the last completed sync of the journal began.
	Lag() time.Duration
}

// Keys checks API keys, and remembers them until Forget.
type Keys struct {
	*memory[store.APIKey]
	store     store.APIKeys
	strangers *rate.Limiter
}

// New returns Keys, whose Forget must hear of every revocation in the journal.
func New(keys store.APIKeys, node Node) *Keys {
	return &Keys{memory: newMemory[store.APIKey](node), store: keys, strangers: rate.NewLimiter(strangersPerSecond, strangersAtOnce)}
}

// Shaped reports whether token looks like an API key.
func Shaped(token string) bool { return shape.MatchString(token) }

// Create stores key under a new id and hash, and returns it with the only copy of its token.
func (k *Keys) Create(ctx context.Context, key store.APIKey, terms wire.KeyTerms) (_ store.APIKey, token string, err error) {
	var serial [8]byte
	rand.Read(serial[:])
	key.ID = k.sign(hex.EncodeToString(serial[:]))
	token = "hr_" + key.ID + "_" + rand.Text()
	if key.Hash, err = storedHash(token, key.Role, terms); err != nil {
		return key, "", err
	}
	return key, token, k.store.PutAPIKey(ctx, key)
}

// sign ends an id with a mark that outsiders cannot make. A flood of invented keys then spends a
// small budget of its own, and cannot keep a real key from its first read. The mark proves nothing:
// a key made before the store adopted another secret lacks it, and works all the same.
func (k *Keys) sign(serial string) string {
	secret := k.node.Secret()
	mac := hmac.New(sha256.New, secret[:])
	mac.Write([]byte("api key id\x00" + serial))
	return serial + hex.EncodeToString(mac.Sum(nil)[:4])
}

// Check returns the key whose token this is, and its terms, to which the caller must hold it.
func (k *Keys) Check(ctx context.Context, token string) (store.APIKey, wire.KeyTerms, error) {
	parts := shape.FindStringSubmatch(token)
	if parts == nil {
		return store.APIKey{}, wire.KeyTerms{}, ErrRefused
	}
	key, err := k.find(ctx, parts[1])
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return store.APIKey{}, wire.KeyTerms{}, err
	}
	hash := sha256.Sum256([]byte(token))
	terms, err := TermsOf(key)
	if err != nil || key.Revoked || !hmac.Equal(key.Hash[:sha256.Size], hash[:]) {
		return store.APIKey{}, wire.KeyTerms{}, ErrRefused
	}
	return key, terms, nil
}

// find never remembers that an id is unknown, so a new key works at every node at once.
func (k *Keys) find(ctx context.Context, id string) (store.APIKey, error) {
	key, known, fresh := k.recall(id)
	if fresh || key.Revoked {
		return key, nil
	}
	if !known && !hmac.Equal([]byte(id), []byte(k.sign(id[:16]))) && !k.strangers.Allow() {
		return store.APIKey{}, ErrFlooded
	}
	// A node that is behind reads for every request, so one key's flood must wait in its own line.
	return k.learn(id, func() (store.APIKey, error) { return k.store.GetAPIKey(fair.As(ctx, fair.Client{ID: id}), id) })
}
