package wire

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hopring/internal/choices"
	"hopring/internal/feature"
	"hopring/store"
)

// A Record is a link as it moves between installations.
type Record struct {
	// Code is empty to ask for one. The same record from the same owner gets the same code.
	Code string `json:"code,omitempty"`
	// Domain is empty for the default one.
	Domain string `json:"domain,omitempty"`
	// LongURL may be empty in a link that is deleted or has expired.
	LongURL        string    `json:"long_url,omitempty"`
	Owner          string    `json:"owner,omitempty"`
	Title          string    `json:"title,omitempty"`
	Tags           []string  `json:"tags,omitempty"`
	CreatedAt      time.Time `json:"created_at,omitzero"`
	ExpiresAt      time.Time `json:"expires_at,omitzero"`
	Disabled       bool      `json:"disabled,omitempty"`
	Locked         bool      `json:"locked,omitempty"`
	Deleted        bool      `json:"deleted,omitempty"`
	RedirectStatus int       `json:"redirect_status,omitempty"`
	ForwardQuery   bool      `json:"forward_query,omitempty"`
	ImportedClicks int64     `json:"imported_clicks,omitempty"`

	Rules     []store.Rule  `json:"rules,omitempty"`
	Split     []store.Share `json:"split,omitempty"`
	Nearest   []store.Place `json:"nearest,omitempty"`
	StartsAt  time.Time     `json:"starts_at,omitzero"`
	MaxClicks int64         `json:"max_clicks,omitempty"`
	// SpentClicks are those of MaxClicks that have been used.
	SpentClicks int64  `json:"spent_clicks,omitempty"`
	FallbackURL string `json:"fallback_url,omitempty"`
	// An import takes either a Password or its bcrypt hash. An export has the hash.
	Password     string `json:"password,omitempty"`
	PasswordHash string `json:"password_hash,omitempty"`
	ForwardPath  bool   `json:"forward_path,omitempty"`

	// Generated is set where no person chose the code.
	Generated bool     `json:"generated,omitempty"`
	Requires  []string `json:"requires,omitempty"`
	// Version is kept only when a whole installation moves.
	Version int64 `json:"version,omitempty"`
}

// Fingerprint tells apart the records that have no code. It leaves out the click total, which
// grows between two exports of one link. Codes are made from it, so it must never change.
func (r Record) Fingerprint() string {
	text := fmt.Sprintf("%+q %+q %+q %+q %d %d", r.Owner, r.LongURL, r.Title, r.Tags, r.CreatedAt.UnixMilli(), r.ExpiresAt.UnixMilli())
	link := store.Link{
		Choices:  store.Choices{Rules: r.Rules, Split: r.Split, Nearest: r.Nearest},
		StartsAt: r.StartsAt, MaxClicks: r.MaxClicks, FallbackURL: r.FallbackURL, PasswordHash: r.Password + r.PasswordHash, ForwardPath: r.ForwardPath,
	}
	if feature.Decides(link) {
		// The code is a keyed hash of this, so it tells nothing of the password.
		text += fmt.Sprintf(" %+q %d %d %+q %+q %t", choices.Encode(link.Choices), r.StartsAt.UnixMilli(), r.MaxClicks, r.FallbackURL, link.PasswordHash, r.ForwardPath)
	}
	return text
}

// ImportBatch asks for up to MaxBatch records to be stored.
type ImportBatch struct {
	DryRun bool `json:"dry_run,omitempty"`
	// Secret is that of an Installation which the store has adopted, and whose links these are.
	Secret []byte   `json:"secret,omitempty"`
	Links  []Record `json:"links"`
	// NewDomains are those that a dry run takes to exist, as the real run would have added them.
	NewDomains []string `json:"new_domains,omitempty"`
}

// ImportResults answers an ImportBatch, in its order.
type ImportResults struct {
	Results []ImportResult `json:"results"`
}

// ImportResult has status 201 for a new link, 200 for one that was there already, or an Error.
type ImportResult struct {
	Status   int    `json:"status"`
	ShortURL string `json:"short_url,omitempty"`
	// Differs names the fields in which a link that was there, and is left as it is, is not as asked.
	Differs []string `json:"differs,omitempty"`
	Error   *Problem `json:"error,omitempty"`
}

// Installation is what a store holds besides links. A large one travels in several parts.
type Installation struct {
	Secret []byte `json:"secret,omitempty"`
	// Blocks are those that generators hold. A named code claims its own block again.
	Blocks  []uint64    `json:"blocks,omitempty"`
	APIKeys []StoredKey `json:"api_keys,omitempty"`
}

// Adoption asks a store to take over part of an Installation.
type Adoption struct {
	DryRun bool `json:"dry_run,omitempty"`
	Installation
}

// StoredKey is an API key as the store has it.
type StoredKey struct {
	Identity
	Hash      []byte    `json:"hash"`
	CreatedAt time.Time `json:"created_at"`
	Revoked   bool      `json:"revoked,omitempty"`
}

// The versions of a JSON Lines export. The first release's importer drops fields that it does not
// know, so an export that may hold any has the second, and lists their features.
const (
	PlainExport    = 1
	FeaturedExport = 2
)

// An ExportLine is one of these: the first line, with Format and perhaps Features and the secret; more
// of the Installation; a domain; one of its files, after it; a link; or the last line, with End.
type ExportLine struct {
	Format   int      `json:"hopring_export,omitempty"`
	Features []string `json:"features,omitempty"`
	Installation
	ShortDomain *ExportedDomain `json:"short_domain,omitempty"`
	DomainFile  *ExportedFile   `json:"domain_file,omitempty"`
	Record
	End *ExportCounts `json:"end,omitempty"`
}

// ExportCounts says what a whole export holds.
type ExportCounts struct {
	Links   int `json:"links"`
	Blocks  int `json:"blocks"`
	APIKeys int `json:"api_keys"`
	Domains int `json:"domains,omitempty"`
	Files   int `json:"files,omitempty"`
}

// Beyond says what keeps this release from reading the export that starts with the line, or returns "".
func (l ExportLine) Beyond() string {
	if lacking := slices.DeleteFunc(slices.Clone(l.Features), feature.Known.Has); len(lacking) > 0 {
		return fmt.Sprintf("format %d with %.200s", l.Format, strings.Join(lacking, ", "))
	}
	if l.Format > FeaturedExport || l.Format == FeaturedExport && len(l.Features) == 0 {
		return fmt.Sprintf("format %d", l.Format)
	}
	return ""
}

// IsLink reports whether the line is none of the other kinds.
func (l ExportLine) IsLink() bool {
	return l.Format == 0 && l.End == nil && l.Blocks == nil && l.APIKeys == nil && l.ShortDomain == nil && l.DomainFile == nil
}

// Add counts a line.
func (c *ExportCounts) Add(line ExportLine) {
	c.Blocks += len(line.Blocks)
	c.APIKeys += len(line.APIKeys)
	switch {
	case line.ShortDomain != nil:
		c.Domains++
	case line.DomainFile != nil:
		c.Files++
	case line.IsLink():
		c.Links++
	}
}
