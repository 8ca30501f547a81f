package layout

import (
	"go/ast"
	"maps"
	"slices"
	"strings"
	"testing"
)

// Whatever a store exports can never be taken back. The rest belongs on its inner type: see package role.
func TestAStoreExportsOnlyThePublicRoles(t *testing.T) {
	packages, offered := sources(t), map[string]bool{"Connect": true, "ServeBackups": true}
	for _, file := range packages["store"] {
		for node := range ast.Preorder(file) {
			if role, ok := node.(*ast.InterfaceType); ok {
				for _, method := range role.Methods.List {
					for _, name := range method.Names {
						offered[name.Name] = true
					}
				}
			}
		}
	}
	exported := map[string]bool{}
	for _, file := range slices.Concat(packages["store/cassandra"], packages["store/embedded"]) {
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Recv != nil && f.Name.IsExported() {
				if of, ok := f.Recv.List[0].Type.(*ast.StarExpr); ok && isName(of.X, "Store") {
					exported[f.Name.Name] = true
				}
			}
		}
	}
	if !maps.Equal(exported, offered) {
		list := func(names map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(names)), " ") }
		t.Errorf("the stores export\n%s\nand the roles in package store have\n%s", list(exported), list(offered))
	}
}

func isName(expr ast.Expr, name string) bool {
	ident, ok := expr.(*ast.Ident)
	return ok && ident.Name == name
}
