package upgrade

import (
	"strings"
	"testing"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

// finds requires a word to find so many links, and reports whether the index did that.
func finds(t *testing.T, n *testnode.Node, word string, want int) (indexed bool) {
	t.Helper()
	if all := call(t, n, 200, "GET", "/urls?q="+word, ""); strings.Count(all.body, `"short_url"`) != want {
		t.Fatalf("%s finds %s, want %d links", word, all.body, want)
	}
	return !strings.Contains(call(t, n, 200, "GET", "/urls?limit=1&q=example", "").body, `"indexing":true`)
}

func awaitIndex(t *testing.T, n *testnode.Node, word string, want int) {
	t.Helper()
	testenv.Eventually(t, patience, "the search index", func() bool { return finds(t, n, word, want) })
	finds(t, n, word, want)
}

// writeUnindexed makes a link, and gives the word to one that was made before.
func writeUnindexed(t *testing.T, n *testnode.Node, word string) {
	call(t, n, 201, "POST", "/urls", `{"long_url":"https://example.com/`+word+`"}`)
	call(t, n, 200, "PATCH", "/urls/kept", `{"title":"`+word+`"}`)
}

func TestTheReleasedVersionsLinksAreFound(t *testing.T) {
	t.Parallel()
	old, now := released(t), current(t)
	const kept = `{"long_url":"https://example.com/","custom_alias":"kept"}`

	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		n := old.serve(t)
		call(t, n, 201, "POST", "/urls", kept)
		for _, word := range []string{"before", "between"} {
			writeUnindexed(t, n, word)
			now.replace(n)
			awaitIndex(t, n, word, 2)
			old.replace(n)
		}
	})

	t.Run("a ring", func(t *testing.T) {
		t.Parallel()
		nodes := old.ring(t, newKeyspace(t)...)
		n1, n3 := nodes[0], nodes[2]
		call(t, n3, 201, "POST", "/urls", kept)
		now.replace(n1)
		now.replace(nodes[1])
		for _, word := range []string{"before", "between"} {
			awaitRing(t, n1, 3)
			writeUnindexed(t, n3, word)
			if finds(t, n1, word, 2) {
				t.Fatal("the index is used while a node writes past it")
			}
			now.replace(n3)
			awaitIndex(t, n1, word, 2)
			awaitIndex(t, n3, word, 2)
			if word == "before" {
				old.replace(n3)
			}
		}
	})
}
