package upgrade

import (
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"hopring/internal/testkit/testenv"
)

// exported loads the packages that another module can import.
func exported(t *testing.T, dir string) *apidiff.Module {
	listed, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedFiles}, "./...")
	check(t, err)
	var paths []string
	for _, p := range listed {
		if p.Name != "main" && len(p.GoFiles) > 0 && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal") && !strings.HasPrefix(p.PkgPath, "hopring/test/") {
			paths = append(paths, p.PkgPath)
		}
	}
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedImports}, paths...)
	if check(t, err); packages.PrintErrors(loaded) > 0 || len(loaded) < 7 {
		t.Fatalf("%s: the packages %q do not load", dir, paths)
	}
	module := &apidiff.Module{Path: "hopring", Packages: make([]*types.Package, len(loaded))}
	for i, p := range loaded {
		module.Packages[i] = p.Types
	}
	return module
}

func TestExportedNamesStay(t *testing.T) {
	for _, change := range apidiff.ModuleChanges(exported(t, made(t, unpackRelease)), exported(t, testenv.Root())).Changes {
		if !change.Compatible {
			t.Error(change.Message)
		}
	}
}
