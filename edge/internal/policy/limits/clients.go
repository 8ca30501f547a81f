package limits

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"hopring/edge/internal/web/clientip"
)

// clients says whose requests a rule covers, and so whether it counts by key or by address.
type clients struct {
	kind    clientKind
	keyID   string
	network netip.Prefix
}

type clientKind uint8

const (
	userKeys clientKind = iota
	adminKeys
	oneKey
	anonymous
	addresses // all but admins, with a key or without
	network
	links // all visitors of one link together
)

var clientKinds = map[string]clientKind{"key": userKeys, "admin": adminKeys, "anonymous": anonymous, "address": addresses, "link": links}

func parseClients(text string, class Class) (clients, error) {
	var c clients
	if kind, ok := clientKinds[strings.ToLower(text)]; ok {
		c.kind = kind
	} else if len(text) > 4 && strings.EqualFold(text[:4], "key:") {
		c = clients{kind: oneKey, keyID: text[4:]}
	} else if prefix, ok := clientip.ParseNetwork(text); ok {
		c = clients{kind: network, network: prefix}
	} else {
		return c, fmt.Errorf("%.40q names no clients: use key, key:ID, admin, anonymous, address or a CIDR", text)
	}
	if c.kind == links && class != Password {
		return c, errors.New("only password attempts are limited by link")
	}
	if class == Login || class == Redirect || class == Password {
		if c.byKey() {
			return c, fmt.Errorf("a %s request has no key, so limit it by address or CIDR", class)
		}
		if c.kind == anonymous {
			c.kind = addresses
		}
	}
	return c, nil
}

func (c clients) byKey() bool { return c.kind <= oneKey }

func (c clients) cover(who Who) bool {
	if who.Link != "" || c.kind == links {
		return who.Link != "" && c.kind == links
	}
	switch c.kind {
	case userKeys:
		return who.KeyID != "" && !who.Admin
	case adminKeys:
		return who.Admin
	case oneKey:
		return who.KeyID == c.keyID
	case anonymous:
		return who.KeyID == "" && !who.Admin
	case network:
		return !who.Admin && c.network.Contains(who.Addr)
	default:
		return !who.Admin
	}
}

// include reports whether c leaves nothing for other. One key counts as a user's here, as a rule
// for it after the general one is most likely a mistake.
func (c clients) include(other clients) bool {
	switch c.kind {
	case userKeys:
		return other.kind == userKeys || other.kind == oneKey
	case addresses:
		return other.kind != adminKeys && other.kind != links
	case network:
		return other.kind == network && c.network.Bits() <= other.network.Bits() && c.network.Contains(other.network.Addr())
	default:
		return c == other
	}
}
