package edge

import (
	"cmp"

	"hopring/edge/internal/api"
	"hopring/edge/internal/validate"
)

// APIConfig describes the HTTP API.
type APIConfig struct {
	AdminKey string
	// BaseURL is the prefix of short URLs, by default the listener's.
	BaseURL string
	// Schemes are those that a destination may have, by default http and https.
	Schemes   []string
	Anonymous bool
}

// BaseURL is the prefix of the node's short URLs.
func (n *Node) BaseURL() string { return cmp.Or(n.cfg.API.BaseURL, n.ownURL()) }

func (n *Node) ownURL() string {
	if n.cfg.TLSCert != "" {
		return "https://" + n.Addr()
	}
	return "http://" + n.Addr()
}

func (n *Node) startAPI() error {
	cfg := n.cfg.API
	if len(cfg.Schemes) == 0 {
		cfg.Schemes = []string{"http", "https"}
	}
	destinations, err := validate.NewDestinations(cfg.Schemes, n.BaseURL(), n.ownURL())
	if err != nil {
		return err
	}
	n.api, err = api.New(api.Config{
		Core: n.core, Store: n.cfg.Store, Log: n.log, Destinations: destinations,
		BaseURL: n.BaseURL(), AdminKey: cfg.AdminKey, Anonymous: cfg.Anonymous,
	})
	return err
}
