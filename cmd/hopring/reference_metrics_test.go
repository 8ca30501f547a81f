package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

const metricPrefix = "hopring_"

// A metric has a Kind only if it is neither a counter nor a gauge, which its name tells apart.
type metric struct {
	Name, Help, Kind string
	Labels           []string
}

// metricsInSource reads the source, since no one process has every metric: many need Cassandra,
// regions or Kafka. It fails on a definition that it cannot read, so that none is left out.
func metricsInSource(tree fs.FS) ([]metric, error) {
	var metrics []metric
	var unread []error
	files := token.NewFileSet()
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(path, "/")
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "testkit" || !slices.Contains([]string{".", "cmd", "edge", "internal", "store"}, top)):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(tree, path)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(files, path, text, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		ast.PreorderStack(file, nil, func(node ast.Node, parents []ast.Node) bool {
			if d, ok := definitionAt(node, parents); ok && !d.forwards() {
				m, ok := d.read()
				if metrics = append(metrics, m); !ok {
					unread = append(unread, fmt.Errorf("%s: write a metric's name, help and labels as literals, for docs/reference.md", files.Position(node.Pos())))
				}
			}
			return true
		})
		return nil
	})
	slices.SortStableFunc(metrics, func(a, b metric) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(metrics, func(a, b metric) bool { return a.Name == b.Name }), errors.Join(append(unread, err)...)
}

// A definition is the expressions that describe a metric.
type definition struct {
	prefix, kind string
	name, help   ast.Expr
	labels       []ast.Expr
}

func definitionAt(node ast.Node, parents []ast.Node) (d definition, ok bool) {
	switch node := node.(type) {
	case *ast.CompositeLit:
		kind, ok := strings.CutPrefix(types.ExprString(node.Type), "prometheus.")
		if !ok || !slices.Contains([]string{"CounterOpts", "GaugeOpts", "HistogramOpts", "SummaryOpts"}, kind) {
			return d, false
		}
		d = definition{name: field(node, "Name"), help: field(node, "Help")}
		if kind == "HistogramOpts" || kind == "SummaryOpts" {
			d.kind = strings.ToLower(strings.TrimSuffix(kind, "Opts"))
		}
		if call, ok := parents[len(parents)-1].(*ast.CallExpr); ok && strings.HasSuffix(types.ExprString(call.Fun), "Vec") {
			d.labels = call.Args[1:]
		}
		return d, true
	case *ast.CallExpr:
		if len(node.Args) < 2 {
			return d, false
		}
		d = definition{name: node.Args[0], help: node.Args[1]}
		name, _ := literal(d.name)
		_, hasHelp := literal(d.help)
		switch called := types.ExprString(node.Fun); {
		case called == "prometheus.NewDesc":
			d.labels = node.Args[2:3]
			return d, true
		case strings.HasPrefix(name, metricPrefix) && hasHelp: // a local shorthand
			d.labels = slices.DeleteFunc(slices.Clone(node.Args[2:]), func(e ast.Expr) bool { _, ok := literals(e); return !ok })
			return d, true
		case (called == "counter" || called == "gauge") && hasHelp && len(node.Args) > 2: // edge's emitters
			pairs := node.Args[3:]
			d.prefix, d.labels = metricPrefix, pairs[:len(pairs)/2]
			return d, true
		}
	}
	return d, false
}

// forwards tells the body of a shorthand, whose calls are the definitions.
func (d definition) forwards() bool {
	return slices.Contains([]string{"name", `"hopring_" + name`}, types.ExprString(d.name)) && types.ExprString(d.help) == "help"
}

func (d definition) read() (metric, bool) {
	name, _ := literal(d.name)
	help, _ := literal(d.help)
	m := metric{Name: d.prefix + name, Help: help, Kind: d.kind}
	for _, e := range d.labels {
		labels, ok := literals(e)
		if m.Labels = append(m.Labels, labels...); !ok {
			return m, false
		}
	}
	return m, name != "" && help != "" && strings.HasPrefix(m.Name, metricPrefix)
}

func field(of *ast.CompositeLit, name string) ast.Expr {
	for _, e := range of.Elts {
		if pair, ok := e.(*ast.KeyValueExpr); ok && types.ExprString(pair.Key) == name {
			return pair.Value
		}
	}
	return nil
}

func literal(e ast.Expr) (string, bool) {
	lit, ok := e.(*ast.BasicLit)
	if !ok {
		return "", false
	}
	text, err := strconv.Unquote(lit.Value)
	return text, err == nil
}

// literals reads a string, a slice of strings, or nil.
func literals(e ast.Expr) (texts []string, ok bool) {
	items := []ast.Expr{e}
	if list, ok := e.(*ast.CompositeLit); ok {
		items = list.Elts
	} else if types.ExprString(e) == "nil" {
		return nil, true
	}
	for _, item := range items {
		text, ok := literal(item)
		if !ok {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, true
}

func TestMetricsAreReadFromSourceOrRefused(t *testing.T) {
	for source, want := range map[string][]metric{
		`f.NewHistogramVec(prometheus.HistogramOpts{Name: "hopring_a", Help: "A."}, []string{"x", "y"})`: {{"hopring_a", "A.", "histogram", []string{"x", "y"}}},
		`f.NewGaugeFunc(prometheus.GaugeOpts{Name: "hopring_a", Help: "A."}, read)`:                      {{"hopring_a", "A.", "", nil}},
		`prometheus.NewDesc("hopring_a", "A.", []string{"x"}, nil)`:                                      {{"hopring_a", "A.", "", []string{"x"}}},
		`gauge("a", "A.", 1, "x", "one"); gauge("a", "A.", 2, "x", two)`:                                 {{"hopring_a", "A.", "", []string{"x"}}},
		`_ = prometheus.CounterOpts{Name: name, Help: help}; count("hopring_a", "A.", read)`:             {{"hopring_a", "A.", "", nil}},
		`_ = prometheus.CounterOpts{Namespace: "hopring", Name: "a", Help: "A."}`:                        nil,
		`_ = prometheus.CounterOpts{Name: "hopring_a_" + name, Help: help}`:                              nil,
		`_ = prometheus.CounterOpts{Name: "hopring_a"}`:                                                  nil,
		`prometheus.NewDesc("hopring_a", "A.", labels, nil)`:                                             nil,
		`gauge(name, "A.", 1)`: nil,
	} {
		got, err := metricsInSource(fstest.MapFS{"edge/a.go": {Data: []byte("package a; func _() {" + source + "}")}})
		if want == nil {
			if err == nil || !strings.Contains(err.Error(), "as literals") {
				t.Errorf("%s gave %v and %v", source, got, err)
			}
		} else if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", source, err, diff)
		}
	}
}
