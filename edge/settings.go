package edge

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"hopring/edge/internal/cluster"
	"hopring/edge/internal/events"
	"hopring/internal/clicks/pipeline"
	"hopring/internal/role"
)

// sharedSettings lists, by flag, what every node of a ring must have alike. Two spellings of one
// value give one text. A text must keep its form from release to release, or an upgrade would look
// like a difference. docs/operations.md has the same list.
func (n *Node) sharedSettings() cluster.Settings {
	api, clicks := n.cfg.API, n.cfg.Clicks
	values := map[string]string{
		"admin-key":       api.AdminKey,
		"base-url":        strings.TrimRight(wholeURL(api.BaseURL), "/"),
		"root-url":        wholeURL(n.cfg.RootURL),
		"allow-anonymous": fmt.Sprint(api.Anonymous),
		"allow-scheme":    cmp.Or(setOf(api.Schemes, plainScheme), "http https"),
		"allow-origin":    setOf(n.cfg.AllowOrigins, strings.ToLower),

		"read-only": fmt.Sprint(api.ReadOnly),
		"regions":   strings.Join(cluster.Names(n.cluster.regions), ","),

		"expired-grace":     fmt.Sprint(n.core.ExpiredGrace().Seconds()),
		"history-retention": fmt.Sprint(n.cfg.HistoryRetention.Seconds()),
		"events-retention":  fmt.Sprint(cmp.Or(n.cfg.Events.Retention, events.DefaultRetention).Seconds()),
		"events-max":        fmt.Sprint(cmp.Or(n.cfg.Events.Max, events.DefaultMax)),

		"https-listen":   fmt.Sprint(n.cfg.HTTPS.Listen != ""),
		"acme-directory": wholeURL(n.cfg.HTTPS.directory()),
		"acme-email":     n.cfg.HTTPS.Email,

		"trusted-proxies": setOf(n.policy.proxies, netip.Prefix.String),
		"limits":          fmt.Sprint(n.policy.limiter.Sum()),
		"blocklist":       fmt.Sprint(n.policy.blocklist.Load().Sum()),

		"no-clicks":            fmt.Sprint(clicks.Off),
		"click-retention-days": fmt.Sprint(clicks.Retention.Hours() / 24),
		"country-header":       strings.ToLower(clicks.CountryHeader),
		"latitude-header":      strings.ToLower(clicks.LatitudeHeader),
		"longitude-header":     strings.ToLower(clicks.LongitudeHeader),
		// Nodes may have these at different paths and addresses, so only their use is compared.
		"geoip":      fmt.Sprint(clicks.GeoIP != ""),
		"kafka":      fmt.Sprint(len(clicks.Kafka.Brokers) > 0),
		"clickhouse": fmt.Sprint(clicks.ClickHouse != ""),

		"kafka-topic": cmp.Or(clicks.Kafka.Topic, pipeline.DefaultTopic),
	}
	maps.Copy(values, api.OIDC.sharedSettings())
	maps.Copy(values, n.cfg.SafeBrowsing.sharedSettings())
	if s, ok := role.Of[storeSettings](n.cfg.Store); ok {
		maps.Copy(values, s.SharedSettings())
	}
	return cluster.Settings{Values: values, ByRegion: settingsByRegion, Key: n.core.Secret()}
}

// settingsByRegion may differ from one region to the next, as each has its own proxies and services.
var settingsByRegion = []string{
	"cassandra-dc", "write-quorum", "read-quorum", "trusted-proxies", "limits", "country-header", "latitude-header", "longitude-header", "geoip", "kafka-topic",
	"oidc-console-url",
}

// storeSettings is the role of a store that has such settings of its own.
type storeSettings interface{ SharedSettings() map[string]string }

// wholeURL spells a URL in one way, and gives "" for none.
func wholeURL(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return ""
	}
	u.Host, u.Path = strings.ToLower(u.Host), cmp.Or(u.Path, "/")
	return u.String()
}

func plainScheme(scheme string) string { return strings.ToLower(strings.Trim(scheme, " :/")) }

// setOf writes items in a way that ignores their order and repeats.
func setOf[T any](items []T, text func(T) string) string {
	var texts []string
	for _, item := range items {
		texts = append(texts, text(item))
	}
	slices.Sort(texts)
	return strings.Join(slices.Compact(texts), " ")
}
