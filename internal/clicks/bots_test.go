package clicks

import (
	"bufio"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	desktopChrome = windows + "Chrome/126.0.0.0 Safari/537.36"
	mobileChrome  = "Chrome/126.0.0.0 Mobile Safari/537.36"
)

func expectBots(t *testing.T, want bool, agents ...string) {
	t.Helper()
	for _, agent := range agents {
		if got := ParseAgent([]byte(agent)).Bot; got != want {
			t.Errorf("%s: got bot=%v", agent, got)
		}
	}
}

func TestBotsThatNameAPlatform(t *testing.T) {
	expectBots(t, true,
		"Mozilla/5.0 (compatible; Bluesky Cardyb/1.1; +mailto:support@bsky.app)",
		"Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; Bluesky Cardyb/1.1) Chrome/126.0.0.0 Safari/537.36",
		"Bluesky Cardyb/1.1",
		"Wget/1.21 (linux-gnu)",
		"Mozilla/5.0 (Windows NT; Windows NT 10.0; en-US) WindowsPowerShell/5.1.19041.1682",
		"Mozilla/5.0 (Macintosh; Darwin 23.5.0; en-US) PowerShell/7.4.2",
		"Mozilla/5.0 (Unknown; Linux x86_64)"+webKit+"PhantomJS/2.1.1 Safari/538.1",
		"npm/10.7.0 node/v22.2.0 linux x64",
		"WhatsApp/2.18.79 Android/5.1 Device/Meizu-MX5",
		"okhttp/4.12.0",
		desktopChrome+" StatusCake",
		desktopChrome+" Site24x7",
		desktopChrome+" NewRelicSynthetics/1.0",
		desktopChrome+" UnlistedValidator/1.0",
		desktopChrome+" UnlistedScanner/1.0",
		android+mobileChrome+" DatadogSynthetics",
		android+mobileChrome+" UnlistedBot/1.0",
		android+mobileChrome+" (compatible; Unlisted/1.0)",
		"Mozilla/5.0 (Linux; Android 8.0; Pixel 2 Build/OPD3.170816.012; Storebot-Google/1.0)"+webKit+mobileChrome,
		webView+"Mobile Safari/537.36 Unlisted/1.0 (+https://example.com/about)",
	)
}

func TestAppsCarriersAndPhonesAreNotBots(t *testing.T) {
	for _, name := range []string{"Orange Botswana", "Botim", "Abbott", "iRobot", "Scanbot", "CamScanner", "Spider Solitaire", "Fetch", "Checkers", "Viber", "Sonic"} {
		expectBots(t, false,
			iPhone+"Mobile/21F90 [FBAN/FBIOS;FBAV/470.0.0.38.109;FBDV/iPhone15,2;FBCR/"+name+";FBID/phone]",
			iPhone+"Mobile/15E148 "+name+"/6.5",
			iPhone+"Mobile/15E148 Safari/604.1 "+name+"/6.5",
			"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)"+webKit+"Mobile/15E148 "+name+"/6.5",
			webView+"Mobile Safari/537.36 "+name+"/6.5",
			android+mobileChrome+" [FB_IAB/FB4A;FBAV/470.0.0.61.82;FBCR/"+name+";]",
			"Mozilla/5.0 (Linux; Android 14; "+name+" Build/AP3A.240617.008)"+webKit+mobileChrome,
		)
	}
	expectBots(t, false,
		android+mobileChrome+" CamScanner/6.5",
		android+mobileChrome+" SogouMSE,SogouMobileBrowser/5.28.7",
		windows+"ScanSnap/2.1 Chrome/126.0.0.0 Electron/31.0.0 Safari/537.36",
		"Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 5.1; Trident/4.0; msn OptimizedIE8;ENUS)",
		"Mozilla/5.0 (Web0S; Linux/SmartTV)"+webKit+"Chrome/94.0.4606.128 Safari/537.36 LG NetCast.TV-2013 Compatible (LGE, wireless)",
		"Mozilla/5.0 (X11; Linux x86_64; rv:91.0) Gecko/20100101 SeaMonkey/2.53.18",
	)
}

func readAgents(t testing.TB, list string) (agents []string) {
	file, err := os.Open(filepath.Join("testdata", list+".txt.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(text)
	for lines.Scan() {
		agents = append(agents, lines.Text())
	}
	if lines.Err() != nil || len(agents) < 100 {
		t.Fatalf("read %d agents: %v", len(agents), lines.Err())
	}
	return agents
}

func TestRatesOnPublicLists(t *testing.T) {
	for _, list := range []struct {
		name        string
		bots        bool
		mostPercent float64
	}{
		{"crawler-user-agents", true, 0.5},
		{"crawler-detect-bots", true, 2.5},
		// Most of these errors are Outlook, which fetches pictures, and agents that name no browser.
		{"crawler-detect-devices", false, 1.6},
		{"top-user-agents", false, 0},
	} {
		agents := readAgents(t, list.name)
		var wrong []string
		for _, agent := range agents {
			if ParseAgent([]byte(agent)).Bot != list.bots {
				wrong = append(wrong, agent)
			}
		}
		percent := 100 * float64(len(wrong)) / float64(len(agents))
		t.Logf("%s: %d of %d wrong, %.2f%%", list.name, len(wrong), len(agents), percent)
		if percent > list.mostPercent {
			t.Errorf("%s: over %v%% wrong:\n%s", list.name, list.mostPercent, strings.Join(wrong, "\n"))
		}
	}
}

func TestOnlyTheStartOfAnAgentIsRead(t *testing.T) {
	padded := desktopChrome + strings.Repeat(" ", maxAgentBytes-len(desktopChrome)-len("bot"))
	expectBots(t, true, padded+"bot")
	expectBots(t, false, padded+" bot")
}

func BenchmarkAgent(b *testing.B) {
	for _, test := range [][2]string{
		{"desktop", desktopChrome},
		{"phone", android + mobileChrome},
		// More names begin with Goo than with anything else.
		{"costly", desktopChrome + strings.Repeat("Goo", 2000)},
	} {
		header := []byte(test[1])
		b.Run(test[0]+"/new", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				ParseAgent(header)
			}
		})
		b.Run(test[0]+"/remembered", func(b *testing.B) {
			memo := NewAgents()
			for b.Loop() {
				memo.packed(header)
			}
		})
	}
}
