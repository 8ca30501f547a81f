package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"hopring/bench/internal/proc"
	"hopring/bench/internal/workload"
)

// A visitor is a browser behind a proxy. The zero one sends only browserHeaders.
type visitor struct {
	// query is empty, or starts with its question mark.
	query   string
	headers []string
	// These are what a node should make of the request.
	system, country, language string
}

// The made-up addresses lie in 240.0.0.0/4, which is reserved, and is cut into networks of 1,024.
const (
	firstAddress = 240 << 24
	hostBits     = 10
	networks     = 1 << (28 - hostBits)
)

// Something that is listed twice is twice as common.
var (
	countries = strings.Fields(`US US US US US US US US GB GB GB IN IN IN DE FR FR BR CA CA
		AU JP ES IT MX NL SE PL ID TR KR ZA AR NG PH VN NO IE NZ CH`)
	languages = slices.Concat(slices.Repeat([]string{"en-US,en;q=0.9"}, 10), []string{
		"en-GB,en-US;q=0.9,en;q=0.8", "en-GB,en;q=0.9", "en-IN,en-GB;q=0.9,en-US;q=0.8,en;q=0.7,hi;q=0.6", "en-US,en;q=0.5",
		"de-DE,de;q=0.9,en-US;q=0.8,en;q=0.7", "fr-FR,fr;q=0.9,en-US;q=0.8,en;q=0.7", "es-419,es;q=0.9", "pt-PT,pt;q=0.9,en;q=0.8",
		"zh-CN,zh;q=0.9", "pt-BR,pt;q=0.9,en-US;q=0.8,en;q=0.7",
	})
	queries = slices.Concat(make([]string, 6), []string{
		"?utm_source=twitter&utm_medium=social&utm_campaign=spring", "?utm_source=linkedin&utm_medium=social&utm_campaign=spring",
		"?fbclid=IwAR2xk3Jq9vT0bN7cYw5LmHs8dPzR1uEoGf6aKiV4tQnXyB", mailQuery,
	})
	// Each %d is a version.
	browsers = []struct {
		system, agent string
		share         int
	}{
		{"Windows", "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/1%d.0.0.0 Safari/537.36", 3},
		{"Windows", "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:1%[1]d.0) Gecko/20100101 Firefox/1%[1]d.0", 1},
		{"macOS", "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/%d.1 Safari/605.1.15", 1},
		{"Android", "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/1%d.0.0.0 Mobile Safari/537.36", 4},
		{"iOS", "Mozilla/5.0 (iPhone; CPU iPhone OS %[1]d_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/%[1]d.1 Mobile/15E148 Safari/604.1", 1},
	}
)

const mailQuery = "?utm_campaign=spring&utm_medium=email&utm_source=mail"

func oneOf[T any](random *rand.Rand, list []T) T { return list[random.IntN(len(list))] }

func addressIn(network, host int) net.IP {
	return binary.BigEndian.AppendUint32(nil, firstAddress+uint32(network<<hostBits+host))
}

// countryOf gives neighbours different countries, or the database would merge them.
func countryOf(network int) string { return countries[network*11%len(countries)] }

// writeGeoIP returns the file of a database of countries.
func (s *suite) writeGeoIP() (string, error) {
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "Bench-Country", IncludeReservedNetworks: true})
	for network := 0; network < networks && err == nil; network++ {
		err = tree.Insert(&net.IPNet{IP: addressIn(network, 0), Mask: net.CIDRMask(32-hostBits, 32)},
			mmdbtype.Map{"country": mmdbtype.Map{"iso_code": mmdbtype.String(countryOf(network))}})
	}
	if err != nil {
		return "", err
	}
	return s.tempFile(tree)
}

// makeVisitors returns the same ones at each run.
func makeVisitors(count int) []visitor {
	random := rand.New(rand.NewPCG(1, 1))
	var byShare []int
	for i, b := range browsers {
		byShare = append(byShare, slices.Repeat([]int{i}, b.share)...)
	}
	visitors := make([]visitor, count)
	for i := range visitors {
		browser, accepted, network := browsers[oneOf(random, byShare)], oneOf(random, languages), random.IntN(networks)
		preferred, _, _ := strings.Cut(accepted, ",")
		visitors[i] = visitor{
			query: oneOf(random, queries), system: browser.system, country: countryOf(network), language: preferred,
			headers: []string{
				"User-Agent: " + fmt.Sprintf(browser.agent, 12+random.IntN(20)),
				"Accept-Language: " + accepted,
				"X-Forwarded-For: " + addressIn(network, random.IntN(1<<hostBits)).String(),
			},
		}
	}
	return visitors
}

// writeVisitors returns the file that wrk.lua reads.
func (s *suite) writeVisitors(visitors []visitor) (string, error) {
	var lines strings.Builder
	for _, v := range visitors {
		fmt.Fprintf(&lines, "%s\t%s\n", v.query, strings.Join(v.headers, "\t"))
	}
	return s.tempFile(strings.NewReader(lines.String()))
}

var unfollowing = &http.Client{Timeout: proc.Patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// expect fails unless a visit gets this status and location.
func (s *suite) expect(n *proc.Node, link workload.Link, v visitor, status int, location string) error {
	req, err := http.NewRequestWithContext(s.ctx, http.MethodGet, "http://"+n.Listen+link.Path()+v.query, nil)
	if err != nil {
		return err
	}
	for _, header := range slices.Concat(browserHeaders, v.headers) {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	resp, err := unfollowing.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if got := resp.Header.Get("Location"); resp.StatusCode != status || got != location {
		return fmt.Errorf("%s with %q answered %d %s, and should answer %d %s", req.URL, v.headers, resp.StatusCode, got, status, location)
	}
	return nil
}
