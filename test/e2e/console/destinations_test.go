package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chromedp/chromedp/kb"

	"hopring/store"
)

func (b tab) pastingPlaces() {
	want := []store.Place{{LongURL: "https://example.com/a?x=1,2;3", Lat: 52.52, Lon: 13.4}, {LongURL: "https://example.com/b", Lat: -18.14, Lon: -178}}
	const parse = `(await import("./placetable.js")).readPlaces(a, "")`
	for _, text := range []string{
		"https://example.com/a?x=1,2;3\t52.52\t13.40\nhttps://example.com/b\t-18.14\t-178",
		"\ufeff\"url\",\"lat\",\"lon\"\r\n\"https://example.com/a?x=1,2;3\",52.52,13.4\r\n,,\r\nhttps://example.com/b, -18.14, -178,\r\n",
		"Adresse;Breite;Länge\n\"https://example.com/a?x=1,2;3\";52,52;13,4\nhttps://example.com/b;−18,14;-178\n",
		"Name\tLongitude\tLatitude\tlong_url\nBerlin, Mitte\t13.4°\t52.52°\thttps://example.com/a?x=1,2;3\n\t-178\t-18.14\thttps://example.com/b",
	} {
		if got := read[[]store.Place](b, parse, text); !slices.Equal(got, want) {
			b.Errorf("%q gives %v", text, got)
		}
	}
	for text, words := range map[string]string{
		"url,lat,lon":                                     "Paste one place on each line",
		"https://example.com/,52,52,13,40":                "Line 1 has 5 columns",
		"https://example.com/,1,2\n\nhttps://example.com": "Line 3 needs an address, a latitude and a longitude",
		"https://example.com/\t52 N\t13":                  "Line 1 has “52 N” for its latitude",
	} {
		if _, err := evaluate[any](b, parse, text); err == nil || !strings.Contains(err.Error(), words) {
			b.Errorf("%q gives %v, want %q", text, err, words)
		}
	}

	var rows []string
	for i := range 101 {
		rows = append(rows, fmt.Sprintf("https://example.com/%d\t%d.5\t%d", i, i-50, i))
	}
	b.createAlias("shops")
	b.visit("#/links?code=shops")
	b.click("Edit")
	b.click("Rules, limits and password")
	b.click("Add nearest place")
	b.await(`((clipboardData) => (clipboardData.setData("text/plain", a),
		!document.activeElement.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}))))(new DataTransfer())`, strings.Join(rows, "\n"))
	b.click("Add places")
	b.refused("Rows", "That would make 101 places")
	b.inspect("paste-places")
	b.choose("Rows", strings.Join(rows[:100], "\n"))
	b.click("Add places")
	b.focusIs("Paste rows")
	b.click("Add a place")
	b.sees("The most is 100")
	b.click("Save")
	b.sees("100 places", "Place 1 If nearest to 50.5° S, 0° E example.com/0")
	if got := b.stored("shops").Nearest; len(got) != 100 || got[99] != (store.Place{LongURL: "https://example.com/99", Lat: 49.5, Lon: 99}) {
		b.Errorf("the places are %v", got)
	}
}

func (b tab) buildingUTM() {
	for _, c := range [][3]string{
		{"HTTPS://Example.com:443", "a b&c+é", "HTTPS://Example.com:443?utm_source=a%20b%26c%2B%C3%A9"},
		{"https://e.example/#/p?utm_source=x", "y", "https://e.example/?utm_source=y#/p?utm_source=x"},
		{"https://e.example/?", "y", "https://e.example/?utm_source=y"},
		{"https://e.example/?a&&b=%zz&", "y", "https://e.example/?a&&b=%zz&utm_source=y"},
		{"https://e.example/?a&utm%5Fsource=1&xutm_source=2&utm_source=3", "y", "https://e.example/?a&utm%5Fsource=y&xutm_source=2"},
		{"https://e.example/?utm_source=1#top", "", "https://e.example/#top"},
		{"https://e.example/?#", "", "https://e.example/?#"},
	} {
		if got := read[string](b, `(await import("./utm.js")).withParameter(a, "utm_source", b)`, c[0], c[1]); got != c[2] {
			b.Errorf("%s with the source %q is %s, want %s", c[0], c[1], got, c[2])
		}
	}

	b.visit("#/links")
	b.click("More options")
	b.click("UTM parameters")
	b.fill("Destination", "https://example.com/a%2fb?q=a+b%7e&utm_medium=e+mail%ff&utm_term=old&flag#part?x")
	b.await(`named("Medium").value.startsWith("e mail") && named("Term").value === "old"`)
	b.fill("Source", "news")
	b.fill("Campaign", "spring sale")
	b.fill("Term", "")
	b.fill("Content", "top")
	const built = "https://example.com/a%2fb?q=a+b%7e&utm_medium=e+mail%ff&flag&utm_source=news&utm_campaign=spring%20sale&utm_content=top#part?x"
	b.sees(built)
	b.inspect("utm")
	b.press(kb.Enter)
	b.focusIs("UTM parameters")
	b.click("Shorten")
	link := b.made()
	if link.LongURL != built {
		b.Errorf("the link leads to %s", link.LongURL)
	}

	b.act(link.Code, "Edit")
	b.click("Rules, limits and password")
	b.click("Add split")
	b.fill("Destination 2 › Go to", built)
	b.click("Destination 2 › UTM parameters")
	b.focusIs("Source")
	b.await(`named("Campaign").value === "spring sale"`)
	b.fill("Content", "bottom")
	b.click("Apply")
	b.click("Save")
	b.await(`!$("dialog")`)
	b.has(link.Code, fmt.Sprintf(`{"long_url": %q, "split": [{"long_url": %[1]q, "weight": 1}, {"long_url": %q, "weight": 1}]}`, built, strings.Replace(built, "=top", "=bottom", 1)))
	b.ok(b.node.Client().Delete(b.Context(), link.Code))
}
