package console

import "hopring/internal/wire"

func (b tab) searching() {
	b.create(wire.NewLink{LongURL: "https://shop.zebra.example/%E7%B7%91%E8%8C%B6", CustomAlias: new("zq-green"), Title: "Thé VERT", Tags: []string{"zq <b>teas"}})
	b.create(wire.NewLink{LongURL: "https://notzebra.example/vert", CustomAlias: new("zq-other")})
	b.visit("#/links")
	for _, c := range []struct {
		typed string
		want  []string
	}{
		{"the vert", []string{"zq-green"}},
		{"Vert", []string{"zq-other", "zq-green"}},
		{"緑茶", []string{"zq-green"}},
		{"zq-", []string{"zq-green", "zq-other"}},
		{"host:zebra.example", []string{"zq-green"}},
		{"https://go.example/zq-other", []string{"zq-other"}},
	} {
		b.fill("Search links", c.typed)
		b.lists(c.want...)
	}

	const offered = `[...named("Search links").list.options].map((option) => option.value).join("|") === a`
	b.fill("Search links", "ZQ")
	b.await(offered, `zq-green|zq-other|tag:"zq <b>teas"`)
	b.fill("Search links", "tag:z")
	b.await(offered, `tag:"zq <b>teas"`)
	b.fill("Search links", `tag:"zq <b>teas"`)
	b.lists("zq-green")
	b.fill("Search links", "host:a/b")
	b.sees("is not a host name")
	b.fill("Search links", "")
}
