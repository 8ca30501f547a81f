// Package sealing derives the keys that keep secrets out of a store and its backups.
package sealing

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
)

// stretchRounds slows down the guessing of a weak secret from a backup.
const stretchRounds = 200_000

// A Box is a sealed value, as it is stored.
type Box struct {
	KeyID string `json:"key_id"`
	Data  []byte `json:"data"`
}

type key struct {
	ID string
	cipher.AEAD
}

// A Keyring seals with its first key, and opens with any.
type Keyring []key

// New derives a key for each secret, which is slow. The purpose is the salt, which is fixed so that
// a disk can be read without the store.
func New(purpose string, secrets []string) (keys Keyring, _ error) {
	for _, secret := range secrets {
		k, err := derive("hopring "+purpose+" 1", secret)
		if err != nil {
			return nil, fmt.Errorf("deriving the key that encrypts %s: %w", purpose, err)
		}
		keys = append(keys, k)
	}
	if keys == nil {
		return nil, fmt.Errorf("%s need --cluster-secret or --admin-key, to encrypt them", purpose)
	}
	return keys, nil
}

func derive(salt, secret string) (key, error) {
	master, err := pbkdf2.Key(sha256.New, secret, []byte(salt), stretchRounds, sha256.Size)
	if err != nil {
		return key{}, err
	}
	both, err := hkdf.Expand(sha256.New, master, "sealing key, its id", 32+8)
	if err != nil {
		return key{}, err
	}
	block, err := aes.NewCipher(both[:32])
	if err != nil {
		return key{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return key{hex.EncodeToString(both[32:]), aead}, err
}

// Index is the place of a box's key, or -1.
func (k Keyring) Index(b Box) int {
	return slices.IndexFunc(k, func(key key) bool { return key.ID == b.KeyID })
}

// Seal returns v as JSON in a box that opens only under the same name.
func (k Keyring) Seal(name string, v any) (Box, error) {
	plain, err := json.Marshal(v)
	return Box{k[0].ID, k[0].Seal(nil, nil, plain, []byte(name))}, err
}

// Open reports whether it could read a box into v.
func (k Keyring) Open(name string, b Box, v any) bool {
	i := k.Index(b)
	if i < 0 {
		return false
	}
	plain, err := k[i].Open(nil, nil, b.Data, []byte(name))
	return err == nil && json.Unmarshal(plain, v) == nil
}
