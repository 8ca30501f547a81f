package importer

import "testing"

func TestRedirects(t *testing.T) {
	all := cases{
		"Cloudflare":       {"/a E/a\n/b E/b 308\n", Options{Status: 302, ForwardQuery: new(false)}, "a /a 302\nb /b 308"},
		"--site":           {"/a /b?c 302\n", Options{Site: "https://example.com/"}, "a /b?c 302"},
		"--domain":         {"https://a.example/x E/a? 301!\nhttps://b.example/x E/b? 301!\n", Options{Domain: "b.example"}, "x /b? 301"},
		"a bad first line": {text: "/a\n/b E/b? 302\n", want: "line 1: the row has no destination\nb /b? 302"},
		"closed above":     {text: "/a /gone 410\n/a/ E/a\n", want: "line 1: status 410…\nline 2: the rule on line 1 takes every visit…"},
		"a pattern above":  {text: "/a/* E/x\n/a/b E/b?\n/ab E/c?\n", want: "line 1: …pattern…\na/b /b? 301 (line 2: the rule on line 1…)\nab /c? 301"},
		"conditions":       {text: "/a E/de 301 Country=de,at Language=de\n# the rest\n/a E/fr Language=fr\n/a E/a\n", want: "a /a 301 +query {country:[DE,AT],language:[de]}/de {language:[fr]}/fr"},
		"no one else":      {text: "/a E/de Country=de\n/b E/b\n", want: "line 1: …for everyone else…\nb /b 301 +query"},
		"two statuses":     {text: "/a E/de 302 Country=de\n/a E/a\n", want: "line 1: …one status\na /a 301 +query (line 2: the rule on line 1…)"},
		"one has a query":  {text: "/a E/?de Country=de\n/a E/a\n", want: "line 1: …--forward-query…\na /a 301 +query (…)"},
		"paths":            {text: "/a/b E/x\n/a/c/* E/c/:splat\n/a/* E/a/:splat\n/ab E/y\n", want: "a/b /x 301 +query\na/c /c/ 301 +query +path\na /a/ 301 +query +path\nab /y 301 +query"},
		"below paths":      {text: "/a/* E/:splat\n/a/b E/x\n/a/c/* E/c/:splat\n", want: "a / 301 +query +path\nline 2: …had no effect\nline 3: …had no effect"},
		"a closed path":    {text: "/a/staff/* /no 404\n/a/* E/:splat\n", want: "line 1: …\nline 2: the rule on line 1 is refused, and this one would take its visits"},
		"a rule above":     {text: "/a E/de 302 Role=staff\n/a E/a? 302\n", want: "line 1: …\na /a? 302 (line 2: the rule on line 1…)"},
		"a table":          {"/a\tE/a\t301\n", mapped("code=1,long_url=2,clicks=3"), "a /a x301"},
		"no table":         {"/a\tE/:splat\t301\n", mapped("code=1,long_url=2"), "line 1: …a template…"},
		"a header":         {text: "source\ttarget\n/a\tE/a\n", want: "a /a"},
	}
	for line, cause := range map[string]string{
		"/* E/:splat":              `"/*" is a pattern`,
		"/b/* E/?q=/:splat 301":    `"/b/*" is a pattern, and the destination is a template, with ":splat"`,
		"/u/:id E/u":               `"/u/:id" is a pattern`,
		"/a E/:splat":              `the destination is a template`,
		"/a E/a 200!":              "status 200 is a rewrite",
		"/a E/a 303":               "status 303 is not",
		"/a 404":                   "status 404 is not",
		"/a E/a 302 Role=admin":    `the rule has the condition "Role=admin"`,
		"/a E/a Language=de":       `the rule has the condition "Language=de"`,
		"/a id=:id E/a?id=:id 301": `the rule has the condition "id=:id"`,
		"/a E/a b":                 `"b" is neither`,
		"/a?b=1 E/a":               `"/a?b=1" has a query`,
		"/ E/":                     `"/" has no code`,
		"a E/a":                    `"a" is not a path`,
		"/a /b":                    `the destination "/b" is a path…--site`,
	} {
		all[line] = oneCase{text: "/ok E/ok? 302\n" + line, want: "ok /ok? 302\nline 2: " + cause + "…"}
	}
	check(t, all)
}

func TestNginx(t *testing.T) {
	const paths = "map $uri $to { /a E/a; }\n"
	all := cases{
		"with --map":    {"/a\tE/a;\n", mapped("code=1,long_url=2"), "a /a"},
		"--status":      {"/a E/a;", Options{Status: 301}, "a /a 301"},
		"free form":     {text: "# as in: http { map $uri $to {\nvolatile;\n/a\n  E/a#b ; \"/b c\" \"E/\\\"b\\\"\";", want: "a /a#b\nb c /\"b\""},
		"whole file":    {text: "user www;\nhttp {\nmap $http_upgrade $c { default up; '' close; }\n" + paths + "server { return 301 ${to}$is_args$args; } }", want: "a /a 301 +query"},
		"two statuses":  {text: paths + "map $uri $t2 { /b E/b; }\nreturn 301 $to; return 307 $t2;", want: "a /a 301\nb /b 307"},
		"rewrite":       {text: paths + "rewrite ^ $to permanent;", want: "a /a 301 +query"},
		"rewrite, bare": {text: paths + "rewrite ^ $to? redirect;", want: "a /a 302"},
		"a prefix":      {text: "map $uri $to { /a /b; }\nreturn 301 https://example.com$to;", want: "a /b 301"},
		"a suffix":      {text: paths + "return 301 $to?from=old;", want: "line 1: line 2 redirects to…only a part"},
		"a proxy":       {text: paths + "proxy_pass $to;", want: "line 1: line 2 passes visits on…"},
		"no redirect":   {text: paths + "return 200 $to;", want: "line 1: line 2 returns…"},
		"decoded":       {text: "map $uri $to { /a%41 E/a; }\nmap $request_uri $t2 { /b%41 E/b; }", want: "a%41 /a\nbA /b"},
		"with hosts":    {"map $host$uri $to { a.example/x E/a; b.example/x E/b; }", Options{Domain: "b.example"}, "x /b"},
		"no paths":      {text: "map $host $to { a.example E/a; }", want: "FAULT found no map from $uri…"},
		"cut":           {text: "map $uri $to {\n/a E/a;\n", want: "FAULT line 1: the file ends inside the map…"},
		"cut, bare":     {text: "/a E/a;\n/b E/lo", want: "a /a\nline 2: expected a path, a destination and a semicolon…"},
	}
	for line, cause := range map[string]string{
		`~^/b/(.*)$ E/$1;`:  `"~^/b/(.*)$" is a pattern`,
		`"~*^/b{2}" E/b;`:   `"~*^/b{2}" is a pattern`,
		`default E/;`:       "default is a pattern",
		`include more.map;`: `"more.map" is included here`,
		`/b E/$arg_q;`:      `the destination is a template, with "$arg_q"`,
		`/b E/${host}x;`:    `the destination is a template, with "${host}"`,
		`/b?c=1 E/b;`:       `"/b?c=1" has a query`,
		`/b "";`:            "the row has no destination",
		"/b E/b\n/c E/c;":   "expected a path",
	} {
		want := "line 2: " + cause + "…\nok /ok"
		all[line] = oneCase{text: "map $request_uri $to {\n" + line + "\n/ok E/ok;\n}", want: want}
		all[line+", bare"] = oneCase{text: "/ok E/ok;\n" + line + "\n/ok E/ok;", want: "ok /ok\n" + want}
	}
	check(t, all)
}
