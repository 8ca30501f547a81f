package certs

import (
	"slices"

	"github.com/go-json-experiment/json"

	"hopring/edge/internal/policy/sealing"
)

// maxForeign keeps an envelope of the largest records within a document's size.
const maxForeign = 3

// An envelope is a record's stored form. It has a box for each secret under which it was written. A
// node leaves alone the boxes that it cannot open, so nodes that disagree about the secret each get
// a certificate once, and never undo each other's.
type envelope struct {
	Boxes []sealing.Box `json:"boxes"`
}

type keyring sealing.Keyring

func newKeyring(secrets []string) (keyring, error) {
	keys, err := sealing.New("certificates", secrets)
	return keyring(keys), err
}

// boxesOf takes a damaged envelope for an empty one, so that it is written anew.
func boxesOf(data []byte) []sealing.Box {
	var e envelope
	if json.Unmarshal(data, &e) != nil {
		return nil
	}
	return e.Boxes
}

// open returns the latest record that it can read, or nil. It reports whether any is under a key
// other than the first.
func (k keyring) open(name string, data []byte) (latest *record, oldKey bool) {
	keys := sealing.Keyring(k)
	for _, b := range boxesOf(data) {
		if r := new(record); keys.Open(name, b, r) {
			latest, oldKey = later(latest, r), oldKey || keys.Index(b) > 0
		}
	}
	return latest, oldKey
}

// seal returns the envelope prev with r in place of what the keyring could open.
func (k keyring) seal(name string, prev []byte, r *record) ([]byte, error) {
	keys := sealing.Keyring(k)
	own, err := keys.Seal(name, r)
	if err != nil {
		return nil, err
	}
	foreign := slices.DeleteFunc(boxesOf(prev), func(b sealing.Box) bool { return keys.Index(b) >= 0 })
	return json.Marshal(envelope{append(foreign[max(0, len(foreign)-maxForeign):], own)})
}
