package wire

import (
	"net/url"
	"time"

	"hopring/store"
)

// MaxBatch bounds the links of a Batch, and those of a LinkPage.
const MaxBatch = 1000

const (
	// IdempotencyKey is the header that makes a create safe to repeat. A 503 that blames it has made
	// nothing, and comes from a region that is cut off, which can still generate links without it.
	IdempotencyKey = "Idempotency-Key"
	// Replayed is the header of an answer to such a repeat.
	Replayed = "Idempotent-Replayed"
)

// LinkPath is where the API keeps a link. Its code is one segment, slashes and all.
func LinkPath(code string) string { return "/api/v1/urls/" + url.PathEscape(code) }

// Link is a link as the API shows it.
type Link struct {
	Code string `json:"code"`
	// Domain is "default" for the domain of the base URL, or empty if the installation has no other.
	Domain   string `json:"domain,omitempty"`
	ShortURL string `json:"short_url"`
	// UpdatedAt is zero from a release that does not tell it, and UpdatedBy empty where it is not known.
	UpdatedAt     time.Time `json:"updated_at,omitzero"`
	UpdatedBy     string    `json:"updated_by,omitempty"`
	UpdatedByName string    `json:"updated_by_name,omitempty"`
	Locked        bool      `json:"locked"`
	// LongURL is empty once the link has expired, and any grace is over.
	LongURL        string     `json:"long_url"`
	CreatedAt      time.Time  `json:"created_at"`
	ExpiresAt      *time.Time `json:"expires_at"`
	Disabled       bool       `json:"disabled"`
	RedirectStatus int        `json:"redirect_status"`
	Title          string     `json:"title"`
	Tags           []string   `json:"tags"`
	ForwardQuery   bool       `json:"forward_query"`
	Version        int64      `json:"version"`
	Owner          string     `json:"owner"`

	// Rules, Split and Nearest go with LongURL.
	Rules     []store.Rule  `json:"rules,omitempty"`
	Split     []store.Share `json:"split,omitempty"`
	Nearest   []store.Place `json:"nearest,omitempty"`
	StartsAt  time.Time     `json:"starts_at,omitzero"`
	MaxClicks int64         `json:"max_clicks,omitempty"`
	// ClicksLeft is set where one link with a limit is read or edited, and not in a list.
	ClicksLeft  *int64 `json:"clicks_left,omitempty"`
	FallbackURL string `json:"fallback_url,omitempty"`
	HasPassword bool   `json:"has_password,omitempty"`
	ForwardPath bool   `json:"forward_path,omitempty"`

	// Expired is set once the expiry has passed, by the node's clock.
	Expired bool `json:"expired,omitempty"`
	// Blocked is set while the blocklist or Safe Browsing stops any of the link's destinations.
	Blocked *Blocked `json:"blocked,omitempty"`
	// DomainRemoved is set while the link answers 410 with all others on its domain.
	DomainRemoved bool `json:"domain_removed,omitempty"`
	// Health is set in a list, and where one link is read or edited, once its destinations have been checked.
	Health *Health `json:"health,omitempty"`

	// Deleted is set in a history, and where a repeated create finds that its link has been deleted since.
	Deleted bool `json:"deleted,omitempty"`
	// Existed is set where a create by hash found its link. Differs then names the fields in which
	// that link, which is left as it is, is not as asked.
	Existed bool     `json:"existed,omitempty"`
	Differs []string `json:"differs,omitempty"`
}

// NewLink asks for a link. Its pointers tell "not given" from an empty value, which is refused.
type NewLink struct {
	LongURL        string   `json:"long_url"`
	CustomAlias    *string  `json:"custom_alias,omitempty"`
	ExpiresAt      *string  `json:"expires_at,omitempty"`
	RedirectStatus *int     `json:"redirect_status,omitempty"`
	Title          string   `json:"title,omitempty"`
	Tags           []string `json:"tags,omitempty"`
	ForwardQuery   bool     `json:"forward_query,omitempty"`
	Strategy       string   `json:"strategy,omitempty"`
	Domain         string   `json:"domain,omitempty"`

	Rules       []store.Rule  `json:"rules,omitempty"`
	Split       []store.Share `json:"split,omitempty"`
	Nearest     []store.Place `json:"nearest,omitempty"`
	StartsAt    *string       `json:"starts_at,omitempty"`
	MaxClicks   *int64        `json:"max_clicks,omitempty"`
	FallbackURL string        `json:"fallback_url,omitempty"`
	Password    *string       `json:"password,omitempty"`
	ForwardPath bool          `json:"forward_path,omitempty"`
}

// Batch asks for several links, each of which is made or refused on its own.
type Batch struct {
	URLs []NewLink `json:"urls"`
}

// BatchResults answers a Batch, in its order.
type BatchResults struct {
	Results []Result `json:"results"`
}

// Result is what a single create would have answered: a Link or an Error.
type Result struct {
	Status int      `json:"status"`
	Link   *Link    `json:"link,omitempty"`
	Error  *Problem `json:"error,omitempty"`
	// Unchanged is set for an edit that found its link as it should be.
	Unchanged bool `json:"unchanged,omitempty"`
}

// LinkPage is part of a list. It is the last one only if NextCursor is empty, however short it is.
type LinkPage struct {
	URLs       []Link `json:"urls"`
	NextCursor string `json:"next_cursor"`
	// Indexing is set while a search goes through the links one by one.
	Indexing bool `json:"indexing,omitempty"`
}
