package clicks

import (
	"regexp"
	"strings"
	"testing"
)

const (
	webKit  = " AppleWebKit/537.36 (KHTML, like Gecko) "
	windows = "Mozilla/5.0 (Windows NT 10.0; Win64; x64)" + webKit
	android = "Mozilla/5.0 (Linux; Android 14; K)" + webKit
	iPhone  = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X)" + webKit
	webView = "Mozilla/5.0 (Linux; Android 14; SM-A546B Build/UP1A.231005.007; wv)" + webKit + "Version/4.0 Chrome/126.0.0.0 "
)

// The agents written out in this package's tests are model-labelled.
func TestParseAgent(t *testing.T) {
	for _, test := range [][2]string{
		{"Chrome,Windows,Desktop", windows + "Chrome/126.0.0.0 Safari/537.36"},
		{"Edge,Windows,Desktop", windows + "Chrome/126.0.0.0 Safari/537.36 Edg/126.0.0.0"},
		{"Opera,Windows,Desktop", windows + "Chrome/126.0.0.0 Safari/537.36 OPR/112.0.0.0"},
		{"Chrome,Android,Mobile", android + "Chrome/126.0.0.0 Mobile Safari/537.36"},
		{"Chrome,Android,Tablet", android + "Chrome/126.0.0.0 Safari/537.36"},
		{"Samsung Internet,Android,Mobile", android + "SamsungBrowser/25.0 Chrome/121.0.0.0 Mobile Safari/537.36"},
		{"Chrome,Android,Mobile", "Mozilla/5.0 (Linux; Android 10; CUBOT X30)" + webKit + "Chrome/120.0.0.0 Mobile Safari/537.36"},
		{"Safari,iOS,Mobile", iPhone + "Version/17.5 Mobile/15E148 Safari/604.1"},
		{"Chrome,iOS,Mobile", iPhone + "CriOS/126.0.6478.54 Mobile/15E148 Safari/604.1"},
		{"Instagram,iOS,Mobile", iPhone + "Mobile/15E148 Instagram 337.0.0.35.102"},
		{"Safari,iOS,Tablet", "Mozilla/5.0 (iPad; CPU OS 5_1 like Mac OS X)" + webKit + "Mobile/9B176"},
		{"Safari,macOS,Desktop", "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)" + webKit + "Version/17.5 Safari/605.1.15"},
		{"Chrome,ChromeOS,Desktop", "Mozilla/5.0 (X11; CrOS x86_64 14541.0.0)" + webKit + "Chrome/126.0.0.0 Safari/537.36"},
		{"Firefox,Linux,Desktop", "Mozilla/5.0 (X11; Linux x86_64; rv:127.0) Gecko/20100101 Firefox/127.0"},
		{"Firefox,Windows,Desktop", "Mozilla/5.0 (Windows NT 5.1; rv:10.0.2) Gecko/20100101 Firefox/10.0.2"},
		{"Internet Explorer,Windows,Desktop", "Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Trident/4.0; Tablet PC 2.0)"},
		{"Safari,Linux,TV", "Mozilla/5.0 (SMART-TV; Linux; Tizen 6.0)" + webKit + "Version/6.0 TV Safari/537.36"},
		{"Android Browser,Android,Mobile", "Dalvik/2.1.0 (Linux; U; Android 14; Pixel 8 Build/AP2A.240805.005)"},
		{"Android Browser,Android,Mobile", "Shop/5.2 (Android 14; Pixel 8) okhttp/4.12.0"},
		{"Android Browser,Android,Tablet", "Shop/5.2 (Android 14; Tablet)"},
		{"Instagram,Android,Mobile", "Instagram 337.0.0.35.102 Android (34/14; 450dpi; 1080x2340; samsung; SM-A546B)"},
		{"Chrome,Android,Mobile", webView + "Shop/5.2"},
		{"Chrome,Android,Tablet", webView + "Safari/537.36"},
		{"Firefox,Android,Tablet", "Mozilla/5.0 (Android 14; Tablet; rv:127.0) Gecko/127.0 Firefox/127.0"},
		{"bot", android + "Chrome/126.0.0.0 Mobile Safari/537.36 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"},
		{"bot", windows + "HeadlessChrome/126.0.0.0 Safari/537.36"},
		{"bot", "Mozilla/5.0 (Windows NT 6.1; WOW64) SkypeUriPreview Preview/0.5"},
		{"bot", "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)"},
		{"bot", "facebookexternalhit/1.1"},
		{"bot", "WhatsApp/2.23.20.0 A"},
		{"bot", "curl/8.5.0"},
		{"bot", ""},
	} {
		agent, got := unpackAgent(ParseAgent([]byte(test[1])).pack()), "bot"
		if !agent.Bot {
			got = strings.Join([]string{Browsers[agent.Browser].Name, Systems[agent.System].Name, Devices[agent.Device].Name}, ",")
		}
		if got != test[0] {
			t.Errorf("%s: got %s, want %s", test[1], got, test[0])
		}
	}
}

func FuzzHeaders(f *testing.F) {
	f.Add([]byte("Referer: HTTPS://A.example:8/x\r\nCF-IPCountry: gb\r\n\r\n"))
	f.Add([]byte("referer:<b>\x1b\nPurpose:\n\n"))
	host, country := regexp.MustCompile(`^[a-z0-9._-]{0,253}$`), regexp.MustCompile(`^([A-Z]{2}|\x00\x00)$`)
	f.Fuzz(func(t *testing.T, raw []byte) {
		if agent := ParseAgent(raw); unpackAgent(agent.pack()) != agent {
			t.Errorf("%+v does not survive packing", agent)
		}
		seen := scanHeaders(raw, "cf-ipcountry:")
		code := CountryCode(seen.country)
		if len(seen.referrer) > 255 || !host.Match(cleanHost(seen.referrer)) || !country.Match(code[:]) {
			t.Errorf("let through %q and %q", seen.referrer, code)
		}
	})
}
