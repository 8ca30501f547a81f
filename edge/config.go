package edge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"slices"
	"time"

	"hopring/store"
)

// The defaults of Config.
const (
	DefaultCacheSize      = 256 << 20
	DefaultMaxConnections = 16384
)

const minCacheSize = 1 << 20

// Config describes a node. Only a store is required. Errors name a field by its flag in hopring serve.
type Config struct {
	// Store stays open after Shutdown.
	Store store.Store
	// OpenStore takes the place of Store for one that may be slow to come. The node answers its health
	// checks meanwhile. The caller closes what it opened, after Shutdown.
	OpenStore func(context.Context) (store.Store, error)
	// Listen is the address for redirects, and unless API.Listen is set for the API and the console. If
	// it is empty, the node takes a free port on loopback.
	Listen string
	// OpsListen is the address for metrics and profiles. If it is empty, there are none.
	OpsListen string
	// TLSCert and TLSKey are PEM files, which are reloaded when they change. They turn Listen to HTTPS.
	// With HTTPS.Listen they serve there instead, for the names that have no certificate.
	TLSCert, TLSKey string
	// CacheSize bounds all cached links, in bytes. It becomes resident as the cache fills.
	CacheSize int64
	// CacheDir is where the cache is saved, every CacheSave and at Shutdown, for the next start. If
	// either is zero, nothing is saved.
	CacheDir  string
	CacheSave time.Duration
	// MaxConnections bounds open client connections, each of which can take up to 60 KiB.
	MaxConnections int
	// DrainDelay is the time that Shutdown leaves load balancers to notice the failing readiness check.
	DrainDelay time.Duration
	// RootURL is where / leads, by default the console.
	RootURL string
	// AllowOrigins are the sites whose scripts may follow short links, or * for all.
	AllowOrigins []string
	// AccessLog gets a line of JSON for each request. Lines are dropped if it cannot keep up.
	AccessLog io.Writer
	// Version is what the node reports as its release.
	Version string
	Logger  *slog.Logger
	// HistoryRetention is how long a link's version is kept once an edit has replaced it, by default
	// DefaultHistoryRetention. If it is negative, none is.
	HistoryRetention time.Duration
	// Now replaces the wall clock by which links expire.
	Now func() time.Time

	HTTPS   HTTPSConfig
	API     APIConfig
	Cluster ClusterConfig
	Policy  PolicyConfig
	Clicks  ClicksConfig
	Events  EventsConfig

	LinkChecks   LinkChecksConfig
	SafeBrowsing SafeBrowsingConfig
}

// DefaultHistoryRetention is a year.
const DefaultHistoryRetention = 365 * 24 * time.Hour

func (c Config) withDefaults() (Config, error) {
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:0")
	c.HistoryRetention = max(cmp.Or(c.HistoryRetention, DefaultHistoryRetention), 0)
	c.CacheSize = cmp.Or(c.CacheSize, DefaultCacheSize)
	c.MaxConnections = cmp.Or(c.MaxConnections, DefaultMaxConnections)
	c.Version = cmp.Or(c.Version, "devel")
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	switch root, err := url.Parse(c.RootURL); {
	case c.Store == nil && c.OpenStore == nil:
		return c, errors.New("a node needs a store")
	case c.CacheSize < minCacheSize:
		return c, fmt.Errorf("--cache-size is %d bytes, and must be at least 1MiB", c.CacheSize)
	case c.CacheSave < 0:
		return c, errors.New("--cache-save cannot be negative")
	case c.MaxConnections < 0:
		return c, errors.New("--max-connections must be positive")
	case c.DrainDelay < 0:
		return c, errors.New("--drain-delay cannot be negative")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return c, errors.New("--tls-cert and --tls-key go together")
	case c.RootURL != "" && (err != nil || root.Host == "" || root.Scheme != "http" && root.Scheme != "https"):
		return c, fmt.Errorf("--root-url %q must be a whole URL, such as https://example.com/", c.RootURL)
	}
	var err error
	if c.LinkChecks, err = c.LinkChecks.withDefaults(); err != nil {
		return c, err
	}
	c.AllowOrigins, err = checkOrigins(c.AllowOrigins)
	return c, cmp.Or(err, c.HTTPS.Validate(), c.SafeBrowsing.check())
}

// sealingSecrets are those that open what is stored encrypted, and the first also seals. The admin key is
// always among them, so a node that ran alone brings its certificates and webhooks into a ring.
func (c Config) sealingSecrets() (secrets []string) {
	own := cmp.Or(c.Cluster.Secret, c.API.AdminKey)
	for _, secret := range []string{own, c.Cluster.AcceptSecret, c.API.AdminKey} {
		if own != "" && secret != "" && !slices.Contains(secrets, secret) {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}
