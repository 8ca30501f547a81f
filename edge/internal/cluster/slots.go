package cluster

import (
	"encoding/base64"
	"errors"
	"math/bits"

	"hopring/ring"
)

// slotSet has a bit for each slot.
type slotSet [ring.Slots / 8]byte

func (s *slotSet) add(slot int) { s[slot/8] |= 1 << (slot % 8) }

func (s *slotSet) holds(hash uint64) bool { return s[hash%ring.Slots/8]&(1<<(hash%8)) != 0 }

func (s *slotSet) len() (n int) {
	for _, b := range s {
		n += bits.OnesCount8(b)
	}
	return n
}

func (s *slotSet) addAll(other *slotSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

func (s *slotSet) removeAll(other *slotSet) {
	for i := range s {
		s[i] &^= other[i]
	}
}

func (s *slotSet) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, s[:]), nil
}

func (s *slotSet) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) != len(s) {
		return errors.New("malformed set of slots")
	}
	*s = slotSet(raw)
	return nil
}

// sources says which slots to pull from which member.
type sources map[string]*slotSet

func (s sources) of(name string) *slotSet {
	if s[name] == nil {
		s[name] = new(slotSet)
	}
	return s[name]
}
