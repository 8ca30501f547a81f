package storetest

import (
	"fmt"

	"hopring/internal/role"
	"hopring/store"
)

func (t suite) linksAfter() {
	links := make([]store.Link, 30)
	for i := range links {
		links[i] = t.newLink(fmt.Sprint("paged-", i/2))
		if i%2 == 1 {
			links[i].Namespace = "paged.example"
		}
	}
	t.putAll(links)
	t.edit(links[0], deleted)
	want := map[store.Key]int64{}
	t.ok(t.s.ScanLinks(t.ctx, func(l store.Link) error { want[l.Key] = l.Version; return nil }))

	got := map[store.Key]int64{}
	for after := (store.Key{}); ; {
		page, err := role.Must[role.LinkPager](t.s).LinksAfter(t.ctx, after)
		if t.ok(err); len(page) == 0 {
			break
		}
		// A caller may stop anywhere in a page.
		for _, l := range page[:min(len(page), 100)] {
			got[l.Key] += l.Version
			after = l.Key
		}
	}
	t.equal("each link's version, summed over its visits", got, want)
}
