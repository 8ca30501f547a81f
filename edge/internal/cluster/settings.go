package cluster

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"sync"

	"hopring/edge/internal/cluster/membership"
	"hopring/internal/wire"
)

// Settings is what every member must have alike.
type Settings struct {
	// Values has each setting by the name of its flag. No value leaves the node.
	Values map[string]string
	// ByRegion names those that need be alike only within a ring.
	ByRegion []string
	// Key is a secret that the members share and never send to each other. Without it, even someone
	// who has the cluster secret cannot test a guess against a digest.
	Key [32]byte
}

// digests stand for a member's settings between nodes.
type digests struct {
	// KeyID tells whether two members' digests can be compared. It is empty from a release that sends none.
	KeyID  string            `json:"key_id"`
	ByName map[string]string `json:"by_name"`
}

func (s Settings) digests() digests {
	sign := func(text string) string {
		mac := hmac.New(sha256.New, s.Key[:])
		mac.Write([]byte("hopring setting\x00" + text))
		return hex.EncodeToString(mac.Sum(nil)[:16])
	}
	d := digests{KeyID: sign(""), ByName: map[string]string{}}
	for name, value := range s.Values {
		d.ByName[name] = sign(name + "\x00" + value)
	}
	return d
}

// A comparer keeps each member's latest digests, so that one missed call neither ends an alert nor
// logs that a difference is over.
type comparer struct {
	mu          sync.Mutex
	heard       map[uint64]digests // by Boot
	differences []wire.RingSetting
}

func (s *comparer) hear(m membership.Member, d digests) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard[m.Boot] = d
}

// behind reports whether a member has yet to be heard, or one that was heard has gone.
func (s *comparer) behind(v *view) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.heard) != len(v.members) || slices.ContainsFunc(v.members, func(m membership.Member) bool {
		_, heard := s.heard[m.Boot]
		return !heard
	})
}

// peersUnlike counts the members whose setting is not that of the named one.
func (s *comparer) peersUnlike(member, setting string) (peers int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.differences {
		for _, group := range d.Groups {
			if d.Name == setting && !slices.Contains(group, member) {
				peers += len(group)
			}
		}
	}
	return peers
}

// compareSettings returns the settings in which the living members differ, and the members that
// could not be compared. It logs what has changed since the last time.
func (c *Cluster) compareSettings() (differences []wire.RingSetting, unknown []string) {
	s := &c.comparer
	s.mu.Lock()
	defer s.mu.Unlock()
	v := c.view.Load()
	own, living, byMember := s.heard[v.self.Boot], map[uint64]digests{}, map[string]map[string]string{}
	differences, unknown = []wire.RingSetting{}, []string{}
	for _, m := range v.members {
		d, heard := s.heard[m.Boot]
		if heard {
			living[m.Boot] = d
		}
		if d.KeyID == own.KeyID {
			byMember[m.Name] = d.ByName
		} else {
			unknown = append(unknown, m.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own.ByName)) {
		if setting := group(name, byMember); len(setting.Groups) > 1 {
			differences = append(differences, setting)
		}
	}
	c.logDifferences(s.differences, differences)
	s.heard, s.differences = living, differences
	return differences, unknown
}

// group sorts members by their digests of one setting. One whose release lacks it is in no group.
func group(name string, byMember map[string]map[string]string) wire.RingSetting {
	alike := map[string][]string{}
	for _, member := range slices.Sorted(maps.Keys(byMember)) {
		if digest, has := byMember[member][name]; has {
			alike[digest] = append(alike[digest], member)
		}
	}
	groups := slices.SortedFunc(maps.Values(alike), func(a, b []string) int {
		return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a[0], b[0]))
	})
	setting := wire.RingSetting{Name: name, Groups: groups, Odd: []string{}}
	if len(groups) > 1 && len(groups[0]) > len(groups[1]) {
		setting.Odd = slices.Sorted(slices.Values(slices.Concat(groups[1:]...)))
	}
	return setting
}

func (c *Cluster) logDifferences(before, now []wire.RingSetting) {
	was := map[string]string{}
	for _, s := range before {
		was[s.Name] = s.Who()
	}
	for _, s := range now {
		if was[s.Name] != s.Who() {
			c.log.Warn("a setting must be the same on every node, and is not", "setting", "--"+s.Name, "members", s.Who())
		}
		delete(was, s.Name)
	}
	for name := range was {
		c.log.Info("a setting has stopped differing", "setting", "--"+name)
	}
}
