package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
)

// A Seal marks what one node hands to a browser, so that any node can trust it when it comes back.
type Seal struct {
	Node Node
	// Settings hold secrets that the store lacks. Otherwise a backup or an export, which has the
	// store's secret, would be enough to forge a session.
	Settings string
}

// Derive returns 256 bits, as text, that only a node can work out from a purpose and a text.
func (s Seal) Derive(purpose, text string) string {
	secret := s.Node.Secret()
	key := sha256.Sum256(append(secret[:], s.Settings...))
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte(purpose + "\x00" + text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// Wrap returns v as a text that anyone can read, and nobody can change.
func (s Seal) Wrap(purpose string, v any) (string, error) {
	data, err := json.Marshal(v)
	text := base64.RawURLEncoding.EncodeToString(data)
	return text + "." + s.Derive(purpose, text), err
}

// Unwrap reports whether Wrap made a text for this purpose, and only then reads it into v.
func (s Seal) Unwrap(purpose, wrapped string, v any) bool {
	text, mark, _ := strings.Cut(wrapped, ".")
	if !hmac.Equal([]byte(mark), []byte(s.Derive(purpose, text))) {
		return false
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	return err == nil && json.Unmarshal(data, v) == nil
}
