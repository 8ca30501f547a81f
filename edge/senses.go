package edge

import (
	"errors"
	"fmt"

	"golang.org/x/net/http/httpguts"

	"hopring/edge/internal/decide"
	"hopring/edge/internal/policy/reload"
	"hopring/internal/clicks"
)

func (c ClicksConfig) checkHeaders(policy PolicyConfig) error {
	for _, h := range []struct{ flag, name, example string }{
		{"--country-header", c.CountryHeader, "CF-IPCountry"},
		{"--latitude-header", c.LatitudeHeader, "CF-IPLatitude"},
		{"--longitude-header", c.LongitudeHeader, "CF-IPLongitude"},
	} {
		switch {
		case h.name == "":
		case !httpguts.ValidHeaderFieldName(h.name):
			return fmt.Errorf("%s must be the name of a header, such as %s", h.flag, h.example)
		case len(policy.TrustedProxies) == 0:
			return fmt.Errorf("%s needs --trusted-proxies, as any client can send a header", h.flag)
		}
	}
	if (c.LatitudeHeader == "") != (c.LongitudeHeader == "") {
		return errors.New("--latitude-header and --longitude-header go together")
	}
	return nil
}

// readSenses sets up how the node tells where a visitor is, for rules and for clicks.
func (n *Node) readSenses() (err error) {
	cfg := n.cfg.Clicks
	if err := cfg.checkHeaders(n.cfg.Policy); err != nil {
		return err
	}
	var geo *reload.File[clicks.Geo]
	if cfg.GeoIP != "" {
		if geo, err = reload.Open(cfg.GeoIP, clicks.ParseGeo); err != nil {
			return fmt.Errorf("--geoip: %w", err)
		}
		go geo.Watch(n.life, n.log)
	}
	n.senses = &decide.Senses{
		Proxies: n.policy.proxies, Geo: geo.Load, CountryHeader: cfg.CountryHeader, LatitudeHeader: cfg.LatitudeHeader, LongitudeHeader: cfg.LongitudeHeader,
		Secret: func() [32]byte { return n.core.Secret() }, Blocked: n.blocked,
	}
	return nil
}
