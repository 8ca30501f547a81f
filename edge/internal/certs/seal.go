package certs

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
)

const (
	// stretchRounds slows down the guessing of a weak secret from a backup.
	stretchRounds = 200_000
	// maxForeign keeps an envelope of the largest records within a document's size.
	maxForeign = 3
)

// An envelope is a record's stored form. It has a box for each secret under which it was written. A
// node leaves alone the boxes that it cannot open, so nodes that disagree about the secret each get
// a certificate once, and never undo each other's.
type envelope struct {
	Boxes []box `json:"boxes"`
}

type box struct {
	KeyID string `json:"key_id"`
	Data  []byte `json:"data"`
}

type sealingKey struct {
	id string
	cipher.AEAD
}

// A keyring seals with its first key, and opens with any.
type keyring []sealingKey

func newKeyring(secrets []string) (keys keyring, _ error) {
	for _, secret := range secrets {
		key, err := deriveKey(secret)
		if err != nil {
			return nil, fmt.Errorf("deriving the key that encrypts certificates: %w", err)
		}
		keys = append(keys, key)
	}
	if keys == nil {
		return nil, errors.New("certificates need a secret to encrypt them")
	}
	return keys, nil
}

// deriveKey has a fixed salt, as the disk must be read without the store.
func deriveKey(secret string) (sealingKey, error) {
	master, err := pbkdf2.Key(sha256.New, secret, []byte("hopring certificates 1"), stretchRounds, sha256.Size)
	if err != nil {
		return sealingKey{}, err
	}
	both, err := hkdf.Expand(sha256.New, master, "sealing key, its id", 32+8)
	if err != nil {
		return sealingKey{}, err
	}
	block, err := aes.NewCipher(both[:32])
	if err != nil {
		return sealingKey{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return sealingKey{hex.EncodeToString(both[32:]), aead}, err
}

func (k keyring) indexOf(b box) int {
	return slices.IndexFunc(k, func(key sealingKey) bool { return key.id == b.KeyID })
}

// boxesOf takes a damaged envelope for an empty one, so that it is written anew.
func boxesOf(data []byte) []box {
	var e envelope
	if json.Unmarshal(data, &e) != nil {
		return nil
	}
	return e.Boxes
}

// open returns the latest record that it can read, or nil. It reports whether any is under a key
// other than the first.
func (k keyring) open(name string, data []byte) (latest *record, oldKey bool) {
	for _, b := range boxesOf(data) {
		i, r := k.indexOf(b), new(record)
		if i < 0 {
			continue
		}
		if plain, err := k[i].Open(nil, nil, b.Data, []byte(name)); err == nil && json.Unmarshal(plain, r) == nil {
			latest, oldKey = later(latest, r), oldKey || i > 0
		}
	}
	return latest, oldKey
}

// seal returns the envelope prev with r in place of what the keyring could open.
func (k keyring) seal(name string, prev []byte, r *record) ([]byte, error) {
	plain, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	foreign := slices.DeleteFunc(boxesOf(prev), func(b box) bool { return k.indexOf(b) >= 0 })
	own := box{k[0].id, k[0].Seal(nil, nil, plain, []byte(name))}
	return json.Marshal(envelope{append(foreign[max(0, len(foreign)-maxForeign):], own)})
}
