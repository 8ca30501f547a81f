// Package layout holds the tree to the map and the rules in docs/architecture.md.
package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hopring/internal/testkit/testenv"
)

// sources returns the Go files by directory, tests apart.
func sources(t *testing.T) map[string][]*ast.File {
	packages, tree := map[string][]*ast.File{}, os.DirFS(testenv.Root())
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch dir := filepath.Dir(path); {
		case err != nil:
			return err
		case entry.IsDir() && (path == "out" || path == ".git"):
			return fs.SkipDir
		case strings.HasSuffix(path, "_test.go"):
			packages[dir] = append([]*ast.File{}, packages[dir]...)
		case strings.HasSuffix(path, ".go"):
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(testenv.Root(), path), nil, parser.SkipObjectResolution)
			packages[dir] = append(packages[dir], file)
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return packages
}

func under(path string, tops ...string) bool {
	return slices.ContainsFunc(tops, func(top string) bool { return path == top || strings.HasPrefix(path, top+"/") })
}

// Packages under a key may import only their own kind and those under its values. The longest key counts.
var mayImport = map[string][]string{
	".":                      {},
	"ring":                   {},
	"store":                  {},
	"store/cassandra":        {".", "store", "internal/author", "internal/choices", "internal/fair", "internal/feature", "internal/linkkey", "internal/region", "internal/retry", "internal/role", "internal/search"},
	"store/embedded":         {"store", "internal/author", "internal/choices", "internal/feature", "internal/linkkey", "internal/role", "internal/search"},
	"internal":               {"store", "ring"},
	"internal/testkit":       {".", "store", "internal"},
	"client":                 {"store", "internal"},
	"bench":                  {"store", "ring", "internal"},
	"edge":                   {"store", "ring", "internal"},
	"edge/internal/web":      {"edge/internal/policy/validate"},
	"edge/internal/core":     {"store", "internal/choices", "internal/fair", "internal/feature", "internal/hostname", "internal/linkhistory", "internal/linkkey", "internal/region", "internal/retry", "internal/role", "internal/search", "edge/internal/cluster/peer"},
	"edge/internal/cluster":  {"ring", "internal", "edge/internal/core", "edge/internal/web/socket"},
	"edge/internal/policy":   {"store", "internal", "edge/internal/cluster/peer", "edge/internal/web/clientip"},
	"edge/internal/maintain": {"store", "internal/retry", "internal/role", "edge/internal/core/codes", "edge/internal/core/filter", "edge/internal/core/journal"},
	"edge/internal/api":      {"store", "internal", "edge/internal/core", "edge/internal/cluster", "edge/internal/policy", "edge/internal/decide", "edge/internal/events", "edge/internal/maintain", "edge/internal/webhooks", "edge/internal/web/sitefile", "edge/internal/web/visit"},
	"edge/internal/decide":   {"internal/clicks", "internal/wire", "edge/internal/core", "edge/internal/web/clientip", "edge/internal/web/visit"},
	"edge/internal/certs":    {"store", "internal/retry", "internal/wire", "edge/internal/core/domains", "edge/internal/lease", "edge/internal/policy/sealing"},
	"edge/internal/events":   {"store", "internal", "edge/internal/core", "edge/internal/lease"},
	"edge/internal/lease":    {"store", "internal/retry"},
	"edge/internal/outgoing": {"edge/internal/web/clientip"},
	"edge/internal/webhooks": {"store", "internal/fair", "internal/retry", "internal/wire", "edge/internal/core", "edge/internal/events", "edge/internal/lease", "edge/internal/outgoing", "edge/internal/policy/sealing"},
	"edge/internal/console":  {},
	"cmd":                    {"bench", "edge", "ring", "store", "internal"},
	"test":                   {"store", "internal"},

	"edge/internal/maintain/blocked":    {"store", "internal", "edge/internal/core", "edge/internal/events", "edge/internal/lease", "edge/internal/policy/blocklist"},
	"edge/internal/maintain/linkcheck":  {"store", "internal", "edge/internal/core", "edge/internal/cluster/peer", "edge/internal/lease", "edge/internal/outgoing", "edge/internal/policy/validate"},
	"edge/internal/policy/safebrowsing": {"store", "internal", "edge/internal/cluster/peer", "edge/internal/core/stops", "edge/internal/lease"},
}

func TestImportsRunOneWay(t *testing.T) {
	for dir, files := range sources(t) {
		layer := dir
		for mayImport[layer] == nil {
			layer = filepath.Dir(layer)
		}
		for _, file := range files {
			for _, spec := range file.Imports {
				name := strings.Trim(spec.Path.Value, `"`)
				path := filepath.Clean("./" + strings.TrimPrefix(name, "hopring"))
				switch {
				case (name == "testing" || under(name, "hopring/internal/testkit", "hopring/test")) && !under(dir, "internal/testkit", "test"):
					t.Errorf("%s is product code, and imports %s", dir, name)
				case !under(name, "hopring"):
				case under(dir, "edge") && under(path, "store/cassandra", "store/embedded"):
					t.Errorf("%s imports %s: ask the store for a role instead", dir, name)
				case !under(path, layer) && !under(path, mayImport[layer]...):
					t.Errorf("%s may not import %s", dir, name)
				}
			}
		}
	}
}

// The API could only go round core's bounds by holding a store, or one of a store's roles.
func TestTheAPINamesNoRoleOfAStore(t *testing.T) {
	packages, roles := sources(t), map[string]bool{}
	for _, file := range packages["store"] {
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				_, roles[spec.Name.Name] = spec.Type.(*ast.InterfaceType)
			}
		}
	}
	if !roles["Store"] || len(packages["edge/internal/api"]) == 0 {
		t.Fatal("the store or the API has moved")
	}
	for _, file := range packages["edge/internal/api"] {
		for node := range ast.Preorder(file) {
			if use, ok := node.(*ast.SelectorExpr); ok {
				if from, ok := use.X.(*ast.Ident); ok && from.Name == "store" && roles[use.Sel.Name] {
					t.Errorf("the API uses store.%s", use.Sel.Name)
				}
			}
		}
	}
}

// The map is a block of lines, each a name that is indented by two spaces for each level.
func TestTheMapMatchesTheTree(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Where things are")
	_, block, _ := strings.Cut(section, "```\n")
	block, _, _ = strings.Cut(block, "```")
	mapped := map[string]bool{".": true}
	var path []string
	for _, line := range regexp.MustCompile(`(?m)^( *)(\S+)/( |$)`).FindAllStringSubmatch(block, -1) {
		path = append(path[:len(line[1])/2], line[2])
		dir := strings.Join(path, "/")
		if info, err := os.Stat(filepath.Join(testenv.Root(), dir)); err != nil || !info.IsDir() {
			t.Errorf("the map has %s, and the tree does not", dir)
		}
		mapped[dir] = true
	}
	for _, dir := range slices.Sorted(maps.Keys(sources(t))) {
		if !mapped[dir] {
			t.Errorf("the tree has %s, and the map does not", dir)
		}
	}
}
