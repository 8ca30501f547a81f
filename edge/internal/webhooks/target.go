package webhooks

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"hopring/edge/internal/outgoing"
	"hopring/internal/wire"
)

const (
	maxURL = 2048
	// overlap is how long a secret goes on signing once it has been replaced.
	overlap = 24 * time.Hour
)

// A target is the part of a webhook that no log or backup may show.
type target struct {
	URL    string `json:"url"`
	Secret []byte `json:"secret"`
	// Former signs too, until FormerUntil.
	Former      []byte    `json:"former,omitempty"`
	FormerUntil time.Time `json:"former_until,omitzero"`
}

// rotate returns the new secret as the standard spells it.
func (t *target) rotate(now time.Time) string {
	t.Former, t.FormerUntil, t.Secret = t.Secret, now.Add(overlap), make([]byte, 32)
	rand.Read(t.Secret)
	return "whsec_" + base64.StdEncoding.EncodeToString(t.Secret)
}

func (t target) secrets(now time.Time) [][]byte {
	if len(t.Former) > 0 && now.Before(t.FormerUntil) {
		return [][]byte{t.Secret, t.Former}
	}
	return [][]byte{t.Secret}
}

// checkURL reads a receiver's URL as the client will, and returns the part that may be shown. It resolves
// no name: that is checked at each connection.
func checkURL(text string, dialer outgoing.Dialer) (origin string, _ error) {
	if len(text) > maxURL {
		return "", wire.Invalidf("url", "has %d bytes, and the limit is %d", len(text), maxURL)
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return "", wire.Invalidf("url", "has a space or an invisible character; percent-encode it")
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", wire.Invalidf("url", "must be a whole http or https URL, such as https://example.com/hooks")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return "", wire.Invalidf("url", "must have a port from 1 to 65535")
	}
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil && !dialer.Allows(addr) {
		return "", wire.Invalidf("url", "%v", outgoing.ErrNotPublic)
	}
	return u.Scheme + "://" + u.Host, nil
}

// open fails if none of the node's secrets is the one that sealed the target.
func (m *Manager) open(h Hook) (t target, ok bool) {
	keys, err := m.keys()
	ok = err == nil && keys.Open(h.ID, h.Target, &t)
	return t, ok
}

func (m *Manager) seal(h *Hook, t target) error {
	keys, err := m.keys()
	if err != nil {
		return wire.Problemf(http.StatusNotImplemented, "%v", err)
	}
	h.Target, err = keys.Seal(h.ID, t)
	return err
}
