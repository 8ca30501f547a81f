package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"hopring/edge/internal/cluster/peer"
	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
)

func keyed(adminKey string) Settings {
	return Settings{Values: map[string]string{"admin-key": adminKey}, Key: [32]byte{1}}
}

func setTo(s Settings) option {
	return func(c *Config) { c.Settings = func() Settings { return s } }
}

func TestTheOddMembersAreNamed(t *testing.T) {
	// Each letter is the value of a member, from a on. A dash is a release without the setting.
	for values, want := range map[string]string{
		"xxy":   "c differs from the other nodes",
		"yxx":   "a differs from the other nodes",
		"zxxxy": "a, e differ from the other nodes",
		"xyyx":  "one value on a, d; another on b, c",
		"xyz":   "one value on a; another on b; another on c",
		"x-y":   "one value on a; another on c",
	} {
		byMember := map[string]map[string]string{}
		for i, value := range values {
			if byMember[string(rune('a'+i))] = nil; value != '-' {
				byMember[string(rune('a'+i))] = map[string]string{"limits": string(value)}
			}
		}
		if got := group("limits", byMember).Who(); got != want {
			t.Errorf("%s: got %q, want %q", values, got, want)
		}
	}
}

func TestADigestIsOfNoUseWithoutTheKey(t *testing.T) {
	guess := keyed("hunter2")
	guess.Key = [32]byte{}
	if ours := keyed("hunter2").digests(); ours.ByName["admin-key"] == guess.digests().ByName["admin-key"] || ours.KeyID == guess.digests().KeyID {
		t.Error("a digest does not depend on the key")
	}
}

// startAnswering starts a node whose answers to Status calls pass through change.
func (r *rig) startAnswering(name string, change func(account) (any, error), options ...option) *node {
	n := r.open(name, options...)
	handlers := n.core.Handlers()
	handlers[peer.Status] = jsonHandler(func(ctx context.Context, in struct{}) (any, error) {
		a, _ := n.serveStatus(ctx, in)
		return change(a)
	})
	n.Start(handlers)
	return n
}

func TestADifferenceIsFoundUnaskedAndOutlastsASilence(t *testing.T) {
	r := newRig(t)
	// The members are halfway through a rotation of the cluster secret.
	accepting := func(keys ...peer.Keys) option { return func(c *Config) { c.Keys = keys } }
	a := r.start("a", setTo(keyed("hunter2")), accepting(oldKeys(), newKeys()))
	b := r.start("b", via(a), setTo(keyed("hunter2")), accepting(newKeys(), oldKeys()))
	var mute atomic.Bool
	c := r.startAnswering("c", func(a account) (any, error) {
		if mute.Load() {
			return nil, errors.New("no answer")
		}
		return a, nil
	}, via(a), setTo(keyed("hunter3")), accepting(oldKeys(), newKeys()))
	r.settle(a, b, c)
	testenv.Eventually(t, patience, "each to count the peers unlike it", func() bool {
		return a.comparer.peersUnlike("a", "admin-key") == 1 && c.comparer.peersUnlike("c", "admin-key") == 2
	})

	mute.Store(true)
	status := a.Status()
	shown, _ := json.Marshal(status)
	if !status.Agreed || !strings.Contains(string(shown), `"differing_settings":[{"name":"admin-key","groups":[["a","b"],["c"]],"odd":["c"]}]`) {
		t.Errorf("the status is %s", shown)
	}
	sent, err := a.to("a")(peer.Status, []byte("null"))
	must(t, err)
	if digest := keyed("hunter2").digests().ByName["admin-key"]; strings.Contains(string(shown), digest) ||
		!strings.Contains(string(sent), digest) || strings.Contains(string(sent)+string(shown), "hunter") {
		t.Errorf("peers get %s, and operators %s", sent, shown)
	}

	c.drain()
	testenv.Eventually(t, patience, "the difference to leave with c", func() bool { return a.comparer.peersUnlike("a", "admin-key") == 0 })
}

func TestMembersThatCannotBeComparedAreNotCalledOdd(t *testing.T) {
	r := newRig(t)
	a := r.start("a", setTo(keyed("x")))
	released := r.startAnswering("b", func(a account) (any, error) { return wire.RingReport{Checksum: a.Checksum}, nil }, via(a))
	// An import can replace the store's secret, and members hear of that one after another.
	rekeyed := keyed("x")
	rekeyed.Key[0]++
	r.settle(a, released, r.start("c", via(a), setTo(rekeyed)))
	if s := a.Status(); len(s.DifferingSettings) > 0 || strings.Join(s.SettingsUnknown, " ") != "b c" {
		t.Errorf("%+v differ, and %q are unknown", s.DifferingSettings, s.SettingsUnknown)
	}
}
