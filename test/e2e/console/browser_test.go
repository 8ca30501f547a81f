// Package console tests the web console in Chromium, against the real binary.
package console

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

const patience = time.Minute

// otherSite is the one name that the browser resolves, to loopback.
const otherSite = "other-site.test"

// library is in scope for every expression. While a dialog is open, only its content is in reach.
// A control's name may start with those of its groups, as in "Rule 2 › Countries".
const library = `
const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const scope = () => $$("dialog[open]").at(-1) ?? document.body;
const controls = (within = scope()) => [...within.querySelectorAll("a, button, input, select, textarea, summary, [role=slider]")].filter((e) => e.checkVisibility());
const nameOf = (e) => (e.ariaLabel ?? (e.labels?.[0]?.querySelector(".label") ?? e.labels?.[0] ?? e).textContent).trim();
const group = (within, name) => within && ([...within.querySelectorAll("[role=group]")].find((e) => e.ariaLabel === name) ?? null);
const named = (name) => {
	const path = name.split(" › "), within = path.slice(0, -1).reduce(group, scope());
	return within && controls(within).find((e) => nameOf(e) === path.at(-1));
};
const inView = (e) => !!e && [0.05, 0.95].every((part) => {
	const box = e.getBoundingClientRect();
	return e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height * part));
});
const settled = () => !$(".skeleton, [aria-busy]") && document.fonts.status === "loaded";
`

// A tab drives the console as a person would: by the names of its controls, with real events.
type tab struct {
	*testing.T
	ctx  context.Context
	node *testnode.Node
}

// openTab fails the test if the page ever throws or breaks its content security policy.
func openTab(t *testing.T, node *testnode.Node) tab {
	t.Helper()
	path := testenv.Program(t, "chromium", "chromium-browser", "google-chrome")
	// The defaults turn background networking off, and the sandbox only for root.
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.StartTimeout(patience), chromedp.DisableGPU, chromedp.Flag("lang", "en-US"),
		chromedp.Flag("hide-scrollbars", true), chromedp.Flag("no-proxy-server", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP "+otherSite+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(stop)
	return tab{t, ctx, node}.newTab(node.URL + "/")
}

// newTab opens an address in the same browser.
func (b tab) newTab(address string) tab {
	t := b.T
	t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() { closeTab(); listening.Wait() })

	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			// An API request may fail on purpose.
			if message.IsException() || message.Type == "error" && !strings.Contains(message.URL, "/api/v1/") {
				t.Errorf("the browser reports: %v (%s)", message, message.URL)
			}
		}
	})
	b.ctx = ctx
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	b.ok(err)
	b.show(desktop, "light")
	b.do(chromedp.Navigate(address))
	return b
}

// quietTab opens a tab whose errors are not the test's.
func (b tab) quietTab() tab {
	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.Cleanup(closeTab)
	b.ctx = ctx
	b.ok(chromedp.Do(ctx)) // a tab lasts as long as the context of its first use
	return b
}

func (b tab) run(name string, test func(tab)) {
	b.Run(name, func(t *testing.T) { test(tab{t, b.ctx, b.node}) })
}

func (b tab) ok(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	b.ok(chromedp.Do(ctx, steps...))
}

// evaluate gives an expression its arguments as a, b and c.
func evaluate[T any](b tab, expression string, args ...any) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	encoded, _ := json.Marshal(append([]any{}, args...))
	script := fmt.Sprintf("(async (a, b, c) => { %s return (%s); })(...%s)", library, expression, encoded)
	return chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

func read[T any](b tab, expression string, args ...any) T {
	b.Helper()
	result, err := evaluate[T](b, expression, args...)
	b.ok(err)
	return result
}

func (b tab) await(condition string, args ...any) {
	b.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		met, err := evaluate[bool](b, "!!("+condition+")", args...)
		if met {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("never true: %s with %q (%v). The page says:\n%s", condition, args, err, read[string](b, "document.body.innerText"))
		}
	}
}

func (b tab) sees(texts ...string) {
	b.Helper()
	b.await(`a.every((text) => scope().innerText.replace(/\s+/g, " ").includes(text))`, texts)
}

// lists waits until the list holds exactly these codes.
func (b tab) lists(codes ...string) {
	b.Helper()
	b.await(`settled() && $$(".links .short bdi").map((e) => e.textContent).join() === a`, strings.Join(codes, ","))
}

func (b tab) focusIs(name string) {
	b.Helper()
	b.await(`a.includes(" › ") ? document.activeElement === named(a) : nameOf(document.activeElement) === a`, name)
}

// neverSees is for after a wait that shows that the page has had its chance.
func (b tab) neverSees(text string) {
	b.Helper()
	if page := read[string](b, "document.body.innerText"); strings.Contains(page, text) {
		b.Errorf("the page says %q:\n%s", text, page)
	}
}

// keepsFocus waits until something other than the page as a whole has the focus.
func (b tab) keepsFocus() {
	b.Helper()
	b.await(`settled() && !document.activeElement.matches("body, main")`)
}

func (b tab) inZone(name string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: name})
	b.ok(err)
}

// click waits until nothing covers the control.
func (b tab) click(name string) {
	b.Helper()
	b.await(`settled() && named(a)`, name)
	b.clickAt(b.aim(name), 1)
}

// clickAt with a count of 2 is the second half of a double click.
func (b tab) clickAt(at [2]float64, count int) {
	b.Helper()
	b.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(count)))
}

// aim returns the middle of a control, once that is in view and nothing covers it.
func (b tab) aim(name string) [2]float64 {
	b.Helper()
	b.await(`named(a) && (window.at = await (async (e) => {
		e.scrollIntoView({block: "nearest"});
		await new Promise(requestAnimationFrame);
		const box = e.getBoundingClientRect(), at = [box.x + box.width / 2, box.y + box.height / 2];
		return e.contains(document.elementFromPoint(...at)) && at;
	})(named(a).type === "radio" ? named(a).labels[0] : named(a)))`, name)
	return read[[2]float64](b, "window.at")
}

func (b tab) press(keys ...string) {
	b.Helper()
	for _, key := range keys {
		b.do(chromedp.KeyEvent(key))
	}
}

// enter presses Enter as one event, so that a page can cancel it. Press sends its character regardless.
func (b tab) enter() {
	b.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13})
	b.ok(err)
}

// fill replaces the text of a field.
func (b tab) fill(name, text string) {
	b.Helper()
	b.await(`named(a) && (named(a).focus(), named(a).select(), document.execCommand(b ? "insertText" : "delete", false, b), named(a).value === b)`, name, text)
}

// choose sets a control whose own pop-up is out of a test's reach.
func (b tab) choose(name, value string) {
	b.Helper()
	b.await(`named(a) && (named(a).value = b, named(a).dispatchEvent(new Event("change", {bubbles: true})), named(a).value === b)`, name, value)
}

// visit draws a page afresh.
func (b tab) visit(address string) {
	b.Helper()
	b.await(`history.pushState(null, "", a), dispatchEvent(new Event("hashchange"))`, address)
	b.await(`settled()`)
}

func (b tab) signIn(key string) {
	b.Helper()
	b.fill("API key", key)
	b.press(kb.Enter)
	b.await(`$("nav a") && settled()`)
}

type screen struct {
	name          string
	width, height int64
}

var desktop, phone = screen{"desktop", 1360, 860}, screen{"phone", 320, 640}

// screenshots names a directory for pictures of every page.
var screenshots = os.Getenv("HOPRING_TEST_SCREENSHOTS")

func (b tab) show(s screen, theme string) {
	b.Helper()
	b.do(chromedp.EmulateViewport(s.width, s.height))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}, {Name: "prefers-reduced-motion", Value: "reduce"}},
	})
	b.ok(err)
}

// inspect checks, on each screen, that nothing sticks out sideways and every control has a name,
// and on a phone that each has room for a finger.
func (b tab) inspect(page string) {
	b.Helper()
	themes := []string{"light"}
	if screenshots != "" {
		themes = []string{"dark", "light"}
	}
	for _, s := range []screen{phone, desktop} {
		for _, theme := range themes {
			b.show(s, theme)
			b.await(`innerWidth === a && settled()`, s.width)
			faults := read[[]string](b, `[
				document.documentElement.scrollWidth > innerWidth && "the page scrolls sideways",
				...$$(".card, dialog").filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => "content sticks out of " + e.cloneNode().outerHTML),
				...controls().filter((e) => !nameOf(e)).map((e) => "no name on " + e.outerHTML),
				...controls().filter((e) => {
					const box = (e.matches("[type=radio], [type=checkbox]") ? e.labels[0] : e).getBoundingClientRect();
					return a && Math.min(box.width, box.height) < 43.5;
				}).map((e) => "too small to touch: " + nameOf(e)),
			].filter(Boolean)`, s == phone)
			if len(faults) > 0 {
				b.Errorf("%s on a %s: %q", page, s.name, faults)
			}
			if screenshots != "" {
				b.photograph(s, theme, fmt.Sprintf("%s-%s-%s", page, s.name, theme))
			}
		}
	}
}

func (b tab) photograph(s screen, theme, name string) {
	s.height = read[int64](b, `Math.min(2400, $("dialog") ? Math.max(innerHeight, scope().scrollHeight + 60) : document.documentElement.scrollHeight)`)
	b.show(s, theme)
	b.snap(name)
}

// snap saves the screen as it is, if pictures are wanted.
func (b tab) snap(name string) {
	if screenshots == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	b.ok(err)
	b.ok(os.MkdirAll(screenshots, 0o755))
	b.ok(os.WriteFile(filepath.Join(screenshots, name+".png"), picture, 0o644))
}
