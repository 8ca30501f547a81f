// Package domains describes the short domains of an installation, as the store keeps them and as a
// node looks them up.
//
// A namespace is named by its host in ASCII, so a name can never come to mean other links. A node holds all
// domains in a directory that is replaced whole, so a redirect takes no lock. It compares that with the
// store once an hour, in case a writer died before it journalled. A file is a document with a random name
// that never changes, and is read at its first request.
//
// An unknown host gets the default domain, so a node that has not heard of a domain would give a wrong
// link, and not a 404 that rule 1 could catch. Adding one therefore has two steps (rule 16).
package domains

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hopring/internal/hostname"
	"hopring/store"
)

// The kinds of document.
const (
	// Kind is that of a Domain, by its name.
	Kind = "domain"
	// FileKind is that of a file's bytes, by a File's ID. It never changes.
	FileKind = "file"
)

const (
	// Max bounds the added domains, removed ones included, as every node holds them all.
	Max = 50_000
	// MaxBytes bounds one domain's stored form.
	MaxBytes = 32 << 10
)

// State is a step in a domain's life. The values are stored.
type State string

// The states.
const (
	Active State = ""
	// Adding takes no links, since some node may still take its name for an unknown host (rule 16).
	Adding  State = "adding"
	Removed State = "removed"
)

// A Domain is shared once it is in a Directory, and must not be changed then.
type Domain struct {
	// Namespace is the name in ASCII, or empty for the default domain. So a name never has two.
	Namespace string `json:"-"`
	// Version is 0 for a domain that was never stored.
	Version int64 `json:"-"`
	// Announced is the version that the journal had shown when it was read, and at a start Version.
	Announced int64 `json:"-"`

	State       State           `json:"state,omitempty"`
	IgnoreCase  bool            `json:"ignore_case,omitzero"`
	RootURL     string          `json:"root_url,omitempty"`
	NotFoundURL string          `json:"not_found_url,omitempty"`
	GoneURL     string          `json:"gone_url,omitempty"`
	Owners      []string        `json:"owners,omitempty"`
	Files       map[string]File `json:"files,omitempty"`
	// Later holds what a later release has added, so that an edit keeps it.
	Later jsontext.Value `json:",unknown"`
}

// A File names the document that has its bytes.
type File struct {
	ID    string `json:"id"`
	Bytes int    `json:"bytes"`
}

// Name is that of the domain's document, and its name in the API.
func (d *Domain) Name() string { return hostname.Shown(d.Namespace) }

// Admits reports whether an owner who is no admin may use the domain.
func (d *Domain) Admits(owner string) bool {
	return len(d.Owners) == 0 || slices.Contains(d.Owners, owner)
}

// Encode returns the stored form.
func (d *Domain) Encode() []byte {
	data, _ := json.Marshal(d, json.Deterministic(true)) // its texts are checked to be UTF-8
	return data
}

// Decode reads a document. One without a version gives a domain that was never stored.
func Decode(doc store.Document) (*Domain, error) {
	d := &Domain{Namespace: hostname.Namespace(doc.Name), Version: doc.Version, Announced: doc.Version}
	if doc.Version > 0 {
		if err := json.Unmarshal(doc.Data, d); err != nil {
			return nil, fmt.Errorf("the stored domain %s is damaged: %w", doc.Name, err)
		}
	}
	return d, nil
}

// A Directory is every domain at one moment. It never changes, so a redirect needs no lock.
type Directory struct {
	Default *Domain
	added   map[string]*Domain
	// removed is apart, so that it stays in the processor's cache when the others do not.
	removed map[string]bool
}

// Empty is the directory of an installation that has stored no domain.
var Empty = &Directory{Default: new(Domain)}

// With returns a directory that has these domains too, in place of earlier versions.
func (dir *Directory) With(changed ...*Domain) *Directory {
	if len(changed) == 0 {
		return dir
	}
	next := &Directory{Default: dir.Default, added: maps.Clone(dir.added), removed: maps.Clone(dir.removed)}
	if next.added == nil {
		next.added, next.removed = map[string]*Domain{}, map[string]bool{}
	}
	for _, d := range changed {
		if d.Namespace == "" {
			next.Default = d
		} else if next.added[d.Namespace] = d; d.State == Removed {
			next.removed[d.Namespace] = true
		} else {
			delete(next.removed, d.Namespace)
		}
	}
	return next
}

// Added counts the domains other than the default one, removed ones included.
func (dir *Directory) Added() int { return len(dir.added) }

// Get returns the domain of a namespace, or nil.
func (dir *Directory) Get(namespace string) *Domain {
	if namespace == "" {
		return dir.Default
	}
	return dir.added[namespace]
}

// ForHost returns the domain of a name in its stored form. An unknown host gets the default one.
func (dir *Directory) ForHost(name []byte) *Domain {
	if d := dir.added[string(name)]; d != nil {
		return d
	}
	return dir.Default
}

// IsRemoved reports whether a name is that of a removed domain.
func (dir *Directory) IsRemoved(name []byte) bool { return dir.removed[string(name)] }

// All yields the default domain, and then the others in no set order.
func (dir *Directory) All() iter.Seq[*Domain] {
	return func(yield func(*Domain) bool) {
		if yield(dir.Default) {
			maps.Values(dir.added)(yield)
		}
	}
}
