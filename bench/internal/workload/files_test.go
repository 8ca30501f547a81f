package workload

import (
	"bufio"
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	combinedLog = `192.0.2.1 - - [14/Nov/2023:23:13:20 +0100] "GET /a?token=1 HTTP/1.1" 302 138 "https://t.co/" "one \x22\xC3\xA9\x5C"
::1 - a [b] [14/Nov/2023:22:13:20 +0000] "GET /e%CC%81/ HTTP/2.0" 301 0 "-" "-" "198.51.100.7"
192.0.2.1 - - [14/Nov/2023:22:13:21 +0000] "\x16\x03\x01" 400 150 "-" "-"
192.0.2.1 - - [14/Nov/2023:22:13:21 +0000] "" 400 0 "-" "-"
192.0.2.1 - - [14/Nov/2023:22:13:21 +0000] "GET /wp-login.php HTTP/1.1" 404 150 "-" "-"
192.0.2.1 - - [14/Nov/2023:22:13:21 +0000] "HEAD /a HTTP/1.1" 302 0 "-" "-"
192.0.2.1 - - [14/Nov/2023:22:13:21 +0000] "GET /a HTTP/1.1" 302 0 "-" "x\x0D\x0ACookie: 1"
192.0.2.1 - - [14/Nov/2023:22:13:22 +0000] "GET /b HTTP/1.0" 307 - "-" "say \"hi\""
192.0.2.1 - - [14/Nov/2023:22:13:22 +0000] "GET /b HT`
	ownLog = `
{"time":"2023-11-14T22:13:19Z","level":"INFO","msg":"serving"}
{"time":"2023-11-14T22:13:20.25Z","level":"INFO","msg":"request","method":"GET","path":"/a","status":302,"user_agent":"one","referrer":"https://t.co/"}
{"time":"2023-11-14T22:13:21Z","level":"INFO","msg":"request","method":"GET","path":"/","status":302}
{"time":"2023-11-14T22:13:21Z","level":"INFO","msg":"request","method":"POST","path":"/api/v1/urls","status":201}
`
)

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestALogGivesItsRedirects(t *testing.T) {
	const at = 1700000000
	for text, want := range map[string]Trace{
		combinedLog: {Skipped: 6, Clicks: []Click{
			{at, "a", "", `one "é\`, "https://t.co/"}, {at + 0.5, "\u00e9", "", "", ""}, {at + 2, "b", "", `say "hi"`, ""},
		}},
		ownLog: {Skipped: 3, Clicks: []Click{{at + 0.25, "a", "", "one", "https://t.co/"}}},
	} {
		got, err := ReadTrace(save(t, text))
		if err != nil || got.Skipped != want.Skipped || !slices.Equal(got.Clicks, want.Clicks) {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
		if got.Narrow([]Link{{Code: "a"}}); len(got.Clicks) != 1 || got.Skipped != want.Skipped+len(want.Clicks)-1 {
			t.Errorf("the visits to a are %+v", got)
		}
	}
	for text, want := range map[string]string{
		"\x1f\x8b\x08":                               "line 1: expected a JSON object, or a line of nginx's combined log",
		combinedLog + "\n" + combinedLog:             "line 10: in the line before",
		strings.Split(combinedLog, "\n")[4]:          "no GET",
		strings.ReplaceAll(combinedLog, "Nov", "11"): "is not a time",
	} {
		if _, err := ReadTrace(save(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnExportGivesTheLinksThatRedirect(t *testing.T) {
	const dead = `{"hopring_export":1,"secret":"AAAA"}
{"blocks":[1]}
{"code":"off","long_url":"https://example.com/","disabled":true}
{"code":"gone","deleted":true}
{"code":"old","long_url":"https://example.com/","expires_at":"2001-01-01T00:00:00Z"}
`
	got, err := ReadLinks(save(t, dead+`{"code":"e\u0301","long_url":"https://example.com/a","expires_at":"2201-01-01T00:00:00Z"}`+"\n"+`{"end":{"links":4}}`))
	if want := []Link{{Code: "\u00e9", LongURL: "https://example.com/a"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, want := range map[string]string{dead: "no link that redirects", `{"hopring_export":9}`: "a newer one", `{"code":"a"}`: "required"} {
		if _, err := ReadLinks(save(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzTrace checks that no trace can smuggle a header or a second request.
func FuzzTrace(f *testing.F) {
	f.Add(`{"time": 1, "code": "a b/茶?", "user_agent": "curl/8", "referrer": "https://t.co/"}`)
	f.Add(`{"code": "a", "user_agent": "x\r\nCookie: 1"}`)
	for line := range strings.Lines(combinedLog + ownLog) {
		f.Add(line)
	}
	path := filepath.Join(f.TempDir(), "trace")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		read, err := ReadTrace(path)
		if err != nil {
			return
		}
		trace := read.Clicks
		w, err := New([]Link{{Code: trace[0].Code}}, Options{Pattern: Replay, Trace: trace[:1]})
		if err != nil {
			t.Fatal(err)
		}
		wire := bufio.NewReader(bytes.NewReader(w.Append(nil, w.Next(0), "host")))
		req, err := http.ReadRequest(wire)
		if err != nil || wire.Buffered() > 0 || len(req.Header) > 2 || req.URL.Path != "/"+trace[0].Code ||
			req.UserAgent() != strings.Trim(trace[0].UserAgent, " \t") {
			t.Errorf("%+v became %+v, %v", trace[0], req, err)
		}
	})
}
