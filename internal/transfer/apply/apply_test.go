package apply

import (
	"fmt"
	"strings"
	"testing"

	"hopring/internal/client"
	"hopring/internal/testkit/testnode"
	"hopring/internal/transfer/importer"
	"hopring/internal/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func planOf(t *testing.T, c *client.Client, owner, table string) *Plan {
	file := must(must(importer.NewReader(importer.Options{})).Open(t.Context(), strings.NewReader(table)))
	deputy := must(c.Me(t.Context())).Owner != owner
	return must(NewPlan(t.Context(), Config{Client: c, Name: t.Name(), Owner: owner, Deputy: deputy, Note: func(string) {}}, file))
}

// run returns each step's action, and whether it was taken.
func run(t *testing.T, p *Plan) string {
	if err := p.Run(t.Context(), func(*Step) {}); err != nil {
		t.Fatal(err)
	}
	var steps []string
	for _, s := range p.Steps {
		steps = append(steps, fmt.Sprintf("%s %s%s %t", s.Action, s.Domain, s.Code, s.Done))
	}
	return strings.Join(steps, ", ")
}

func TestApply(t *testing.T) {
	node := testnode.Start(t)
	c := node.Client()
	want := func(t *testing.T, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf(" got %s\nwant %s", got, want)
		}
	}

	t.Run("edits after the plan", func(t *testing.T) {
		run(t, planOf(t, c, "admin", "code,url\nedited,https://example.com/\nquiet,https://example.com/\nleft,https://example.com/\n"))
		const next = "code,url\nedited,https://example.com/2\nquiet,https://example.com/2\nnew,https://example.com/2\n"
		plan := planOf(t, c, "admin", next)
		must(c.Edit(t.Context(), "edited", map[string]any{"long_url": "https://example.com/theirs"}, 0))
		must(c.Create(t.Context(), wire.NewLink{LongURL: "https://example.com/theirs", CustomAlias: new("new")}))
		want(t, run(t, plan), "change edited false, change quiet true, create new false, disable left false")
		for code, destination := range map[string]string{"edited": "theirs", "new": "theirs", "quiet": "2", "left": ""} {
			_, location := node.Visit(code)
			want(t, location, "https://example.com/"+destination)
		}

		plan = planOf(t, c, "admin", next)
		must(c.Edit(t.Context(), "left", map[string]any{"title": "Still needed"}, 0))
		want(t, run(t, plan), "change edited true, keep quiet false, adopt new true, disable left false")
	})

	t.Run("owners and domains", func(t *testing.T) {
		must(c.AddDomain(t.Context(), wire.NewDomain{Name: "a.example"}))
		user := func(owner string) *client.Client {
			return must(client.New(node.URL, must(c.CreateKey(t.Context(), wire.NewKey{Owner: owner})).Key))
		}
		const header, here, there = "code,url,domain\n", "sale,https://example.com/,\n", "sale,https://example.com/a,a.example\n"
		ann := user("ann")
		want(t, run(t, planOf(t, ann, "ann", header+here+there)), "create sale true, create a.examplesale true")
		want(t, run(t, planOf(t, user("bob"), "bob", header+here)), "refuse sale false")
		want(t, run(t, planOf(t, c, "admin", header+here)), "refuse sale false")
		want(t, run(t, planOf(t, c, "ann", header+here)), "keep sale false, disable a.examplesale true")
		want(t, run(t, planOf(t, ann, "ann", header+here+there)), "keep sale false, change a.examplesale true")

		must(c.Edit(t.Context(), "sale", map[string]any{"disabled": true}, 0)) // a takedown
		want(t, run(t, planOf(t, c, "ann", "code,url,disabled\nsale,https://example.com/,false\n")), "refuse sale false")
		want(t, run(t, planOf(t, ann, "ann", header+there)), "keep a.examplesale false")
	})
}
