package layout

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hopring/internal/testkit/testenv"
)

var (
	// relativeLink gives a link's file and its anchor, of which either may be empty.
	relativeLink = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors names a page's headings as GitHub does.
func anchors(page []byte) (names []string) {
	for _, found := range heading.FindAllStringSubmatch(string(page), -1) {
		names = append(names, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return names
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	if len(pages) == 0 {
		t.Fatal("the manual has moved")
	}
	for _, page := range append(pages, filepath.Join(testenv.Root(), "README.md")) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range relativeLink.FindAllStringSubmatch(string(text), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is missing", filepath.Base(page), link[1])
			} else if linked, _ := os.ReadFile(target); anchor != "" && !slices.Contains(anchors(linked), anchor) {
				t.Errorf("%s links to #%s, which %s lacks", filepath.Base(page), anchor, filepath.Base(target))
			}
		}
	}
}
