package exporter

import (
	"io"
	"strings"
	"testing"
)

const whole = `{"hopring_export":1,"secret":"AQ=="}
{"blocks":[7,9]}
{"code":"a","long_url":"https://example.com/?a&b","title":"=1+1","redirect_status":302}
{"code":"b","deleted":true}
{"code":"c","long_url":"https://example.com/","redirect_status":301,"requires":["password"]}
{"end":{"links":3,"blocks":2,"api_keys":0}}
`

func TestCopy(t *testing.T) {
	var lines, table strings.Builder
	if _, err := Copy(JSONLines(&lines), strings.NewReader(whole)); err != nil || lines.String() != whole {
		t.Errorf("got %v and:\n%s", err, &lines)
	}
	want := strings.Join(header, ",") + `
a,https://sho.rt/a,https://example.com/?a&b,'=1+1,,,,false,302,false,0,
c,https://sho.rt/c,https://example.com/,,,,,true,301,false,0,
`
	if _, err := Copy(CSV(&table, "https://sho.rt"), strings.NewReader(whole)); err != nil || table.String() != want {
		t.Errorf("got %v and:\n%s", err, &table)
	}
}

func TestCopyNoticesWhatIsMissing(t *testing.T) {
	broken := []string{strings.Replace(whole, `{"code":"b","deleted":true}`, "", 1), strings.Replace(whole, "title", "novelty", 1)}
	for cut := range len(whole) - 1 {
		broken = append(broken, whole[:cut])
	}
	for _, export := range broken {
		if _, err := Copy(JSONLines(io.Discard), strings.NewReader(export)); err == nil || !strings.Contains(err.Error(), "incomplete") {
			t.Fatalf("got %v for:\n%s", err, export)
		}
	}
}

func TestCopyWithDomains(t *testing.T) {
	const file = `{"domain_file":{"domain":"a.example","name":"404.html","data":"eA=="}}` + "\n"
	const export = `{"hopring_export":2,"features":["domains"]}
{"short_domain":{"name":"a.example"}}
` + file + `{"code":"x","domain":"a.example"}
{"code":"x"}
{"end":{"links":2,"domains":1,"files":1}}
`
	var table strings.Builder
	want := strings.Join(header, ",") + `,domain
x,https://a.example:8443/x,,,,,,false,0,false,0,,a.example
x,https://sho.rt:8443/s/x,,,,,,false,0,false,0,,default
`
	if _, err := Copy(CSV(&table, "https://sho.rt:8443/s"), strings.NewReader(export)); err != nil || table.String() != want {
		t.Errorf("got %v and:\n%s", err, &table)
	}
	if _, err := Copy(JSONLines(io.Discard), strings.NewReader(strings.Replace(export, file, "", 1))); err == nil || !strings.Contains(err.Error(), "0 of their 1 files") {
		t.Errorf("without a file: %v", err)
	}
	table.Reset()
	pagesOnly := `{"hopring_export":2,"features":["domain-pages"]}` + "\n" + `{"end":{}}`
	if _, err := Copy(CSV(&table, "https://sho.rt"), strings.NewReader(pagesOnly)); err != nil || table.String() != strings.Join(header, ",")+"\n" {
		t.Errorf("with one domain: %v and:\n%s", err, &table)
	}
}

func TestCSVWithRules(t *testing.T) {
	const export = `{"hopring_export":2,"features":["domains","rules"]}
{"code":"plain","long_url":"x:a"}
{"code":"once","long_url":"x:a","max_clicks":1,"rules":[{"if":{"system":["iOS"]},"long_url":"x:b&c"}],"requires":["rules"]}
{"code":"expired","requires":["rules"]}
{"code":"stripped","long_url":"x:a","requires":["rules"]}
{"end":{"links":4}}
`
	want := strings.Join(header, ",") + `,domain,status,password_hash,starts_at,max_clicks,spent_clicks,fallback_url,forward_path,rules,split,nearest
plain,https://sho.rt/plain,x:a,,,,,false,0,false,0,,default,,,,,,,,,,
once,https://sho.rt/once,x:a,,,,,false,0,false,0,,default,needs max_clicks spent_clicks rules,,,1,0,,,"[{""if"":{""system"":[""iOS""]},""long_url"":""x:b&c""}]",,
expired,https://sho.rt/expired,,,,,,false,0,false,0,,default,,,,,,,,,,
stripped,https://sho.rt/stripped,x:a,,,,,true,0,false,0,,default,,,,,,,,,,
`
	var table strings.Builder
	if _, err := Copy(CSV(&table, "https://sho.rt"), strings.NewReader(export)); err != nil || table.String() != want {
		t.Errorf("got %v and:\n%s", err, &table)
	}
}
