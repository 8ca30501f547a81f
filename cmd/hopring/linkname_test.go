package main

import "testing"

func TestSplitShortURL(t *testing.T) {
	for short, want := range map[string]linkName{
		"https://sho.rt/s/docs/a%20b":    {code: "docs/a%20b"},
		"http://SHO.RT./s/x":             {code: "x"},
		"https://Bücher.example/s/x":     {"s/x", "xn--bcher-kva.example"},
		"https://sho.rt/x":               {},
		"https://sho.rt:8443/s/x":        {},
		"https://a.example:8443/x":       {},
		"https://a.example":              {},
		"https://default/x":              {},
		"https://192.0.2.1/x":            {},
		"ftp://a.example/x":              {},
		"https://not a host.example/x/y": {},
	} {
		if got, ok := splitShortURL("https://sho.rt/s", short); ok != (want != linkName{}) || ok && got != want {
			t.Errorf("%s: got %#v, %v", short, got, ok)
		}
	}
}
