package search

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"hopring/store"
)

func asking(words string) (q Query) {
	q.AddWords(words)
	return q
}

func indexed(q Query, link store.Link) bool {
	lasting, fading := TermsOf(link)
	return HasAll(q.Terms(), lasting, fading)
}

func TestWords(t *testing.T) {
	titled := func(title string) store.Link { return store.Link{Title: title} }
	to := func(url string) store.Link { return store.Link{LongURL: url} }
	for _, c := range []struct {
		link        store.Link
		finds, miss string
	}{
		{titled("Spring SALE, 2040!"), "sale spring|2040|ＳＡＬＥ", "sal|spring autumn"},
		{titled("Crème brûlée"), "creme BRULEE|Crème", "crem"},
		{titled("Straße in İstanbul, Łódź"), "STRASSE|istanbul|ıstanbul|lodz", "strase"},
		{titled("ΟΔΟΣ Ёлка"), "οδός|елка", "οδ"},
		{titled("كِتَاب שָׁלוֹם"), "كتاب|שלום", "كتب"},
		{titled("हिन्दी किताब"), "किताब", "कताब"},
		{titled("東京の緑茶セール2040"), "緑茶|茶|セール|ｾｰﾙ|京の緑|2040|東京 セール", "茶緑|ゼール"},
		{titled("서울에서 만나요"), "서울", "울서"},
		{titled("ลดราคาสินค้า"), "ราคา|ร", "คารา"},
		{titled("Party 🎉"), "🎉", "🎈"},
		{store.Link{Key: store.Key{Code: "SpringSale2040"}, Alias: true}, "springsale2040|sale|2040", "ring"},
		{store.Link{Key: store.Key{Namespace: "go.example", Code: "Ab3dE9x"}}, "Ab3dE9x", "ab"},
		{store.Link{Tags: []string{"Print ads"}}, "print", "prints"},
		{to("https://www.xn--bcher-kva.example/a%20b/%E8%8C%B6?utm_source=news+letter"), "bücher|xn--bcher-kva.example|茶|letter|www.bucher.example/a%20b", "20b|e8"},
		{store.Link{FallbackURL: "https://later.example/", Choices: store.Choices{Split: []store.Share{{LongURL: "https://b.example/blue"}}}}, "later|blue", "red"},
	} {
		for words := range strings.SplitSeq(c.finds, "|") {
			if q := asking(words); len(q.words) == 0 || !q.Matches(c.link) || !indexed(q, c.link) {
				t.Errorf("%q does not find %+v", words, c.link)
			}
		}
		for words := range strings.SplitSeq(c.miss, "|") {
			if asking(words).Matches(c.link) {
				t.Errorf("%q finds %+v", words, c.link)
			}
		}
	}
}

func TestHosts(t *testing.T) {
	q := Query{Hosts: []string{"example.com"}}
	for url, want := range map[string]bool{
		"https://example.com": true, "https://A.b.EXAMPLE.com.:8443/x": true, "https://notexample.com/": false,
		"https://example.com.evil.example/": false, "https://a.example/example.com": false, "mailto:a@example.com": false,
	} {
		if link := (store.Link{LongURL: url}); q.Matches(link) != want || want && !indexed(q, link) {
			t.Errorf("%s: want %v", url, want)
		}
	}
}

// A takedown by host must reach a destination however many words come before it.
func TestEveryHostIsIndexed(t *testing.T) {
	link := store.Link{LongURL: "https://a.example/"}
	for i := range 1000 {
		link.LongURL += fmt.Sprint("w", i, "/")
	}
	link.Rules = []store.Rule{{LongURL: "https://last.test/"}}
	if _, fading := TermsOf(link); !indexed(Query{Hosts: []string{"last.test"}}, link) || len(fading) > 4*(maxDestinationTerms+4) {
		t.Errorf("%d bytes of terms", len(fading))
	}
}

// The index is stored, so other terms would hide the links that are in it.
func TestTheFormatStays(t *testing.T) {
	lasting, fading := TermsOf(store.Link{Owner: "o", Title: "Été 茶セール", LongURL: "https://a.example/b"})
	summary := Summary{Block: 7}
	summary.Add(100, lasting, fading)
	var all []byte
	for slice := range Slices {
		all = append(all, summary.Encode(slice)...)
	}
	if got := fmt.Sprintf("%x %x %x", lasting, fading, all); got != "06f80b5e423934b36c329813ea0c44abf23ba562 1af39f9b58c41c5ea98c6e5b "+
		"18ea00026866000234f10002bacc00024d0c00029f3200026f900002e5190002" {
		t.Error(got)
	}
}

func FuzzWhatMatchesIsIndexed(f *testing.F) {
	f.Add("東京のセール sale", "https://xn--bcher-kva.example/%E8%8C", `のセ tag:"a ""b" host:example`)
	f.Add("ǅ ﬁ ㈱", "http://[::1]/\xff", "dz")
	f.Fuzz(func(t *testing.T, title, url, text string) {
		link := store.Link{Title: title, LongURL: url[:min(len(url), 40)], Tags: []string{title}}
		rest, tags, _ := Split(text)
		for _, q := range []Query{asking(rest), asking(title), {Tags: tags}, {Tags: link.Tags}, {Hosts: []string{hostOf(link.LongURL)}}} {
			if q.Matches(link) && !indexed(q, link) {
				t.Errorf("the index hides %+v from %+v", link, q)
			}
		}
	})
}

func TestATagsConditionGivesItBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tag := rapid.StringMatching(`[a-c:"茶][a-c :"]{0,6}[a"]`).Draw(t, "tag")
		if rest, tags, hosts := Split("one " + TagCondition(tag) + " HOST:h"); rest != "one" || !slices.Equal(tags, []string{tag}) || !slices.Equal(hosts, []string{"h"}) {
			t.Fatalf("%q %q %q", rest, tags, hosts)
		}
	})
}

func TestASummaryHasEveryTermAndFewOthers(t *testing.T) {
	summary := Summary{Block: 1}
	term := func(i int) Term { return termOf(fmt.Sprint(i)) }
	for entry := range BlockEntries {
		summary.Add(entry, pack([]Term{term(entry), term(entry + BlockEntries), term(-1)}))
	}
	parts := func(i int) PartSet { return PartsWith(term(i), 1, summary.Encode(term(i).Slice())) }
	wrong := 0
	for i := range 20 * BlockEntries {
		if i < 2*BlockEntries && !parts(i).Has(i%BlockEntries/PartEntries) {
			t.Fatalf("term %d is lost", i)
		} else if i >= 2*BlockEntries && parts(i) != 0 {
			wrong++
		}
	}
	if parts(-1) != AllParts || wrong > 18*BlockEntries/500 {
		t.Errorf("a common term is in %016b, and %d absent ones pass", parts(-1), wrong)
	}
}
