package wire

import (
	"net/url"
	"time"
)

const (
	// DomainsPath is where the API keeps the domains.
	DomainsPath = "/api/v1/domains"
	// MaxDomainFile bounds a domain's file, in bytes.
	MaxDomainFile = 64 << 10
)

// DomainPath is where the API keeps a domain.
func DomainPath(name string) string { return DomainsPath + "/" + url.PathEscape(name) }

// DomainFilePath is where it keeps one of a domain's files.
func DomainFilePath(name, file string) string {
	return DomainPath(name) + "/files/" + url.PathEscape(file)
}

// DomainSettings are what an admin chooses for a domain.
type DomainSettings struct {
	// Each of these is empty where the domain shows a page instead.
	RootURL     string `json:"root_url"`
	NotFoundURL string `json:"not_found_url"`
	GoneURL     string `json:"gone_url"`
	IgnoreCase  bool   `json:"ignore_case"`
	// Owners may make links on the domain, besides admins. If there are none, everyone may.
	Owners []string `json:"owners"`
}

// NewDomain asks for a domain.
type NewDomain struct {
	Name string `json:"name"`
	DomainSettings
}

// The states of a domain.
const (
	// DomainAdding lasts the second in which every node learns of it.
	DomainAdding  = "adding"
	DomainActive  = "active"
	DomainRemoved = "removed"
)

// Domain is a domain as the API shows it. Only an admin sees Owners, Files, DNS and Certificate.
type Domain struct {
	// Name is in ASCII, or "default".
	Name string `json:"name"`
	// Host is the name that visitors use, in ASCII, and DisplayName the same in its own script.
	Host        string `json:"host"`
	DisplayName string `json:"display_name"`
	BaseURL     string `json:"base_url"`
	State       string `json:"state"`
	DomainSettings
	Files       []DomainFile `json:"files"`
	DNS         *DNSRecord   `json:"dns,omitempty"`
	Certificate *Certificate `json:"certificate,omitempty"`
}

// DomainFile describes an uploaded file.
type DomainFile struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
}

// DNSRecord is the record that sends an added domain's visitors to where the default domain's go.
type DNSRecord struct {
	Type  string `json:"type"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

// The states of a certificate.
const (
	// CertificatePending has not been issued yet, and no order has failed.
	CertificatePending = "pending"
	CertificateValid   = "valid"
	// CertificateFailing means that the last order failed. An earlier certificate may still be served.
	CertificateFailing = "failing"
	CertificateExpired = "expired"
)

// Certificate describes a domain's automatic certificate.
type Certificate struct {
	State     string    `json:"state"`
	Issuer    string    `json:"issuer,omitempty"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// NextOrderAt is when it is renewed, or a failed order is tried again.
	NextOrderAt time.Time `json:"next_order_at,omitzero"`
	// Error is why the last order failed.
	Error string `json:"error,omitempty"`
}

// DomainList has the default domain first, and then the others by name.
type DomainList struct {
	Domains    []Domain `json:"domains"`
	NextCursor string   `json:"next_cursor"`
}

// ExportedDomain is a domain as it moves between installations. Its name may be "default".
type ExportedDomain struct {
	NewDomain
	Removed bool `json:"removed,omitempty"`
}

// ExportedFile is a domain's file as it moves between installations.
type ExportedFile struct {
	Domain string `json:"domain"`
	Name   string `json:"name"`
	Data   []byte `json:"data"`
}
