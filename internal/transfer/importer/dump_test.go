package importer

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSQL(t *testing.T) {
	const insert = "INSERT INTO yourls_url (keyword, url) VALUES "
	const links = insert + "('a','E/a'),\n('b','E/b');\n"
	const twice = "USE x;\n" + links + "USE y;\n" + insert + "('c','E/c');"
	const passwords = `INSERT INTO yourls_options VALUES (1,'version','1.9'),(2,'matthew_pwprotection','{\"b\":\"$2y$10$x\"}');`
	const expiry = "INSERT INTO yourls_expiry VALUES "
	check(t, cases{
		"no columns":     {text: "insert ignore into `db`.`s_url` values ('a','E/a','T',NULL,'',3)", want: `a /a "T" x3`},
		"before titles":  {text: "REPLACE INTO url VALUES ('a','E/a','2010-01-01 00:00:00','',3);", want: "a /a 2010-01-01T00:00:00Z x3"},
		"another order":  {text: "CREATE TABLE IF NOT EXISTS s_url (url text, clicks decimal(9,0), KEY k (url(3)), keyword text, title text);\nINSERT INTO s_url VALUES ('E/a',3.0,'a','T');", want: `a /a "T" x3`},
		"ANSI":           {text: `INSERT INTO "s_url" ("keyword", "url") VALUES ('a', "E/a");`, want: "a /a"},
		"spellings":      {text: insert + "(_binary 'a',N'E/a'),(X'62',_utf8mb4 0x783a),(UNHEX('63'),'E/\\_\\q'),(12,'E/n');", want: "a /a\nb x:\nc /\\_q\n12 /n"},
		"comments":       {text: insert + "/* ('x','E/x'), */ ('a', -- it's\n'E/--#/*') # it's\n;", want: "a /--#/*"},
		"bad rows":       {text: insert + "\n('a',CONCAT('E/','a')),\n('b'),\n('c','E/\xe9'),\n('d','E/d');", want: "line 2: value 2 is an expression…\nline 3: …1 values for 2…\nline 4: …--encoding…\nd /d"},
		"huge row":       {text: insert + "('a','" + strings.Repeat("x", maxDumpRow) + "'),('b','E/b');", want: "line 1: the row is longer…\nb /b"},
		"a warning":      {text: "mysqldump: [Warning] Using a password on the command line interface can be insecure.\n" + links, want: "a /a\nb /b"},
		"upsert":         {text: insert + "('a','E/a') ON DUPLICATE KEY UPDATE url=VALUES(url);", want: "a /a"},
		"trigger":        {text: "SET x=1;\nDELIMITER ;;\nCREATE TRIGGER t BEGIN SET a=1;\n" + insert + "('x','E/x'); END ;;\nDELIMITER ;\n" + links, want: "a /a\nb /b"},
		"other tables":   {text: strings.Replace(links, "_url", "_url_backup", 1) + "INSERT INTO seo_url (id,url) VALUES (1,'E/x');" + insert + "('c','E/c');", want: "c /c"},
		"--timezone":     {"SET time_zone='+00:00';\nINSERT INTO url (keyword,url,timestamp) VALUES ('a','E/a','2024-01-01 12:00:00');", Options{Timezone: "+02:00"}, "a /a 2024-01-01T10:00:00Z"},
		"two of them":    {text: twice, want: `FAULT line 5: both "x.yourls_url" and "y.yourls_url"…--table y.yourls_url`},
		"one of them":    {twice, Options{Table: "y.yourls_url"}, "c /c"},
		"another's":      {"INSERT INTO links (address,target,password) VALUES ('a','E/a',NULL),('b','E/b','$2a$12$x');", Options{Table: "links"}, "a /a\nb /b hash $2a$12$"},
		"no such table":  {text: "INSERT INTO links VALUES (1);", want: "FAULT …only of links; --table…"},
		"other columns":  {text: "INSERT INTO yourls_url (id,url) VALUES (1,'E/a');", want: "FAULT …only of yourls_url (without keyword and url)…"},
		"structure only": {text: "CREATE TABLE yourls_url (keyword text, url text);", want: "FAULT the dump has no rows…"},
		"cut in a row":   {text: links[:len(links)-6], want: "FAULT line 2: the file ends inside…"},
		"cut at a row":   {text: insert + "('a','E/a'),\n", want: "FAULT line 1: the file ends inside…"},
		"cut elsewhere":  {text: links + "INSERT INTO yourls_log VALUES (1),(2", want: "FAULT line 3: the file ends inside…"},
		"open comment":   {text: links + "/* " + links, want: "FAULT line 3: the file ends inside the comment…"},
		"no comma":       {text: insert + "('a','E/a')\n('b','E/b');", want: "FAULT line 2: expected a comma…"},
		"SQL in a title": {text: "code,url,title\na,E/a,\"x\nINSERT INTO t VALUES (1);\"\n", want: `a /a "x\nINSERT…"`},

		"passwords":         {text: links + passwords, want: "a /a\nb /b hash $2y$10$"},
		"early passwords":   {text: links + strings.Replace(passwords, "$2y$10$x", "no", 1), want: "a /a\nb /b password \"no\""},
		"an empty password": {text: links + strings.Replace(passwords, "$2y$10$x", "", 1), want: "a /a\nline 2: …has a password…"},
		"limits": {text: "INSERT INTO expiry VALUES ('a','click','5',NULL,NULL,'E/over'),('b','click','0',NULL,NULL,'none');" +
			"INSERT INTO yourls_url (keyword,url,clicks) VALUES ('a','E/a',2),('b','E/b',0);", want: "a /a x2 2 of 5 else /over\nb /b 1 of 1"},
		"opened on purpose":   {links + passwords, mapped("password="), "a /a\nb /b"},
		"another's passwords": {text: links + strings.Replace(passwords, "yourls_", "old_", 1), want: "a /a\nb /b"},
		"damaged passwords":   {text: links + strings.Replace(passwords, "}", "", 1), want: "FAULT line 3: the list of links with passwords…"},
		"expiry":              {text: expiry + "('a','clock',NULL,'1704067200','86400','none'),('b','click','5',NULL,NULL,NULL);" + links, want: "a /a until 2024-01-02\n…how many of the link's clicks are used…"},
		"after expiry":        {text: expiry + "('a','clock',NULL,'1704067200','86400','E/over');" + links, want: "a /a until 2024-01-02 else /over\nb /b"},
		"flagged":             {text: links + "INSERT INTO yourls_flagged (id,keyword) VALUES (1,'a');", want: "a /a off (…abuse…)\nb /b"},
	})
}

func TestPHPMyAdminsJSON(t *testing.T) {
	table := func(name, rows string) string { return `{"type":"table","name":"` + name + `","data":[` + rows + `]}` }
	sorted := func(name, rows string) string { return `{"data":[` + rows + `],"name":"` + name + `","type":"table"}` }
	const a, b = `{"keyword":"a","url":"E/a"}`, `{"keyword":"b","url":"E/b"}`
	passwords := `{"option_name":"matthew_pwprotection","option_value":"{\"b\":\"hash\"}"},{"option_name":"x","option_value":"` + strings.Repeat("x", 2*maxRow) + `"}`
	check(t, cases{
		"large":         {text: "[" + table("s_url", strings.Repeat(a+",", 5000)+b) + "]", want: strings.Repeat("a /a\n", 5000) + "b /b"},
		"plugins":       {text: "[" + table("s_url", a+","+b) + "," + table("s_options", passwords) + "]", want: "a /a\nb /b password \"hash\""},
		"sorted":        {text: "[" + sorted("s_log", `{"url":"E/x"}`) + "," + sorted("s_url", a+","+b) + "," + sorted("s_options", passwords) + "]", want: "a /a\nb /b password \"hash\""},
		"sorted backup": {text: "[" + sorted("s_url", a) + "," + sorted("s_url_old", b) + "]", want: `FAULT the rows of "s_url_old" look like links…`},
		"a bad row":     {text: "[" + table("s_url", "7,"+b) + "]", want: "line 1 (item 1): expected an object…\nb /b"},
		"no links":      {text: "[" + table("s_log", "{}") + "]", want: "FAULT …only of s_log…"},
		"cut":           {text: "[" + table("s_url", a), want: "FAULT line 1: the JSON is broken or cut short…"},
	})
}

func TestAnyTitleSurvivesADump(t *testing.T) {
	spellings := []func(string) string{
		func(s string) string {
			return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, `"`, `\"`, "\n", `\n`).Replace(s) + "'"
		},
		func(s string) string { return "'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(s) + "'" },
		func(s string) string { return "0x" + hex.EncodeToString([]byte(s)) },
	}
	rapid.Check(t, func(t *rapid.T) {
		title := "<" + rapid.StringOf(rapid.RuneFrom([]rune("'\"`\\(),;#-/*!%_ \nn0茶"))).Draw(t, "title") + ">"
		value := rapid.SampledFrom(spellings).Draw(t, "spelling")(title)
		rows, err := readAll(fmt.Sprintf("INSERT INTO log VALUES (%s);INSERT INTO url (title,keyword,url) VALUES (%[1]s,'a','x:a'),('','b','x:b');", value), Options{})
		if err != nil || len(rows) != 2 || rows[0].link.Title != title || rows[1].link.Code != "b" {
			t.Fatalf("%s came back as %+v, %v", value, rows, err)
		}
	})
}
