package console

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hopring/internal/wire"
	"hopring/store"
)

const manyLinks = 230 // more than a page, and than a batch

// The steps share a browser, and each goes on from the one before.
func TestManyLinks(t *testing.T) {
	t.Parallel()
	b, p := proxiedTab(t)
	var links []wire.NewLink
	for i := range manyLinks {
		links = append(links, wire.NewLink{LongURL: "https://example.com/", CustomAlias: new(fmt.Sprintf("m%03d", i)), Tags: []string{"spring"}})
	}
	_, err := b.node.Client().CreateAll(t.Context(), append(links, wire.NewLink{LongURL: "https://example.com/", CustomAlias: new("other")}))
	b.ok(err)
	b.run("a range by mouse", tab.selectingARange)
	b.run("by keyboard", tab.selectingByKeyboard)
	b.run("all that match", func(b tab) { b.selectingAllThatMatch(p) })
	b.run("owners", tab.managingOwners)
	b.run("a viewer", tab.viewingWithoutSelection)
}

// versions counts the links that have each.
func (b tab) versions(q store.ListQuery) string {
	b.Helper()
	q.Limit = wire.MaxBatch
	page, err := b.node.Client().List(b.Context(), q)
	b.ok(err)
	found := map[int64]int{}
	for _, link := range page.URLs {
		found[link.Version]++
	}
	return fmt.Sprint(found)
}

func (b tab) hasVersions(q store.ListQuery, want string) {
	if b.Helper(); b.versions(q) != want {
		b.Fatalf("%+v has the versions %s, want %s", q, b.versions(q), want)
	}
}

func (b tab) selectingARange() {
	b.visit("#/links?prefix=m")
	b.click("Select /m001")
	at := b.aim("Select /m004")
	b.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ButtonModifiers(chromedp.ModifierShift)))
	b.click("Select /m002")
	b.sees("3 selected")
	b.inspect("links-selected")
	b.click("Disable the selected links")
	b.click("Cancel")
	b.hasVersions(store.ListQuery{}, "map[1:231]")
	b.click("Disable the selected links")
	b.click("Disable 3 links")
	b.sees("Disabled 3 links")
	b.await(`settled() && $$(".links > .inactive").map((row) => row.dataset.key).join() === "/m001,/m003,/m004"`)
	b.redirects("m003", http.StatusGone, "")
	b.redirects("m002", http.StatusFound, "https://example.com/")
}

func (b tab) selectingByKeyboard() {
	b.await(`named("Select /m000").focus(), true`)
	b.press(" ")
	b.do(chromedp.KeyEvent(kb.ArrowDown, chromedp.KeyModifiers(chromedp.ModifierShift)))
	b.sees("2 selected")
	b.press(kb.ArrowUp)
	b.focusIs("Select /m000")
	for range 3 {
		b.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(chromedp.ModifierShift)))
	}
	b.focusIs("Enable the selected links")
	b.enter()
	b.focusIs("Cancel")
	b.press(kb.Tab)
	b.enter()
	b.sees("Enabled 1 link; 1 needed no change")
	b.await(`settled() && $$(".links > .inactive").length === 2`)
	b.keepsFocus()
}

func (b tab) selectingAllThatMatch(p *proxy) {
	selectAll := func(action string) {
		b.visit("#/links?tag=spring")
		b.click("Select all on this page")
		b.sees("25 selected")
		b.click("Select all that match")
		b.click(action + " the selected links")
		b.sees(fmt.Sprint(action, " ", manyLinks, " links?"))
	}
	selectAll("Edit")
	b.fill("Add tags", "ended, x")
	b.fill("Remove tags", "x")
	b.click("Edit 230 links")
	b.sees("is in add_tags too")
	b.fill("Add tags", "ended")
	b.click("Change when they expire")
	b.choose("Expires", "168")
	b.inspect("links-edit-many")

	// The first call tries the patch. A refusal halves the batch to 100, and the answer to the next, of 113, is lost.
	var calls atomic.Int32
	mend := p.spoil("POST batch/edit", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch calls.Add(1) {
		case 2:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case 4:
			loseAnswer(w, r, next)
		default:
			next.ServeHTTP(w, r)
		}
	})
	b.click("Edit 230 links")
	b.sees("100 of 230 links done", "Trying again")
	b.await(`$("progress").value === 100`)
	b.sees("Edited 117 links; 113 needed no change")
	mend()
	b.hasVersions(store.ListQuery{Tag: "ended"}, "map[2:227 3:2 4:1]")
	if b.stored("m100").ExpiresAt == nil {
		b.Error("the links got no expiry")
	}

	// Of what happens after the count, a new link is not touched and a changed one is not deleted.
	selectAll("Delete")
	_, err := b.node.Client().Create(b.Context(), wire.NewLink{LongURL: "https://example.com/", CustomAlias: new("late"), Tags: []string{"spring"}})
	b.ok(err)
	_, err = b.node.Client().Edit(b.Context(), "m007", map[string]any{"title": "Keep"}, 0)
	b.ok(err)
	b.click("Delete 230 links")
	b.sees("Deleted 229 links", "1 link could not be changed", "/m007: The link has changed")
	b.inspect("links-failures")
	b.click("Done")
	b.lists("late", "m007")
}

func (b tab) managingOwners() {
	_, err := b.node.Client().CreateKey(b.Context(), wire.NewKey{Owner: markup})
	b.ok(err)
	b.click("Owners")
	b.await(`$$("tbody tr").map((row) => [...row.cells].slice(0, 4).map((cell) => cell.textContent).join(" ")).join() === a`, markup+" 1 0 0,admin 0 3 229")
	b.await(`!named("Erase admin")`)
	b.inspect("owners")
	b.click("Transfer admin")
	b.choose("New owner", markup)
	b.fill("Only those with the tag", "spring")
	b.click("Transfer links")
	b.sees("Transferred 2 links")

	b.click("Erase " + markup)
	b.fill("The owner’s name", "someone")
	b.click("Erase for good")
	b.sees("to go ahead")
	b.redirects("late", http.StatusFound, "https://example.com/")
	b.fill("The owner’s name", markup)
	b.click("Erase for good")
	b.await(`$("#toasts").innerText.includes("with 2 links") && settled() && $$("tbody tr").length === 1`)
	b.redirects("late", http.StatusGone, "")
	b.redirects("other", http.StatusFound, "https://example.com/")
}

func (b tab) viewingWithoutSelection() {
	key, err := b.node.Client().CreateKey(b.Context(), wire.NewKey{Role: wire.RoleViewer, Owner: "admin"})
	b.ok(err)
	b.visit("#/links")
	b.await(`named("Select /other")`)
	b.click("Sign out")
	b.signIn(key.Key)
	b.lists("other")
	b.await(`!$(".selection, .pick") && !named("Owners")`)
}
