package api

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"hopring/internal/clicks"
	"hopring/internal/linkkey"
	"hopring/internal/testkit/testclicks"
	"hopring/internal/wire"
	"hopring/store"
)

const totalsPath = "/api/v1/stats?"

// The clicks span the night of 8 March, in which American clocks went forward.
func TestStatisticsInAnyZoneAgreeWithTheModel(t *testing.T) {
	h := newStatsHarness(t)
	dice := rand.New(rand.NewPCG(1, 2))
	tagSets := [][]string{nil, {"a"}, {"b"}, {"a", "b"}}
	var links []store.Link
	for i, flat := range testclicks.Codes {
		link := store.Link{Key: linkkey.Unflatten(flat), Owner: []string{"ann", "bob", "ann"}[i%3], Tags: tagSets[i%4], LongURL: "https://example.com/"}
		must(h.server.cfg.Core.CreateNamed(t.Context(), link))
		if link.Deleted = i == 7; link.Deleted {
			h.Do("DELETE", wire.LinkPath(link.Code), "").Want(http.StatusNoContent)
		}
		links = append(links, link)
	}
	h.Do("POST", "/api/v1/domains", `{"name":"go.example"}`).Want(http.StatusCreated)
	var model testclicks.Model
	for range 2000 {
		model = append(model, testclicks.RandomClick(dice, statsNow.Add(-time.Duration(dice.IntN(6*24*60))*time.Minute)))
		h.rollups.Add(&model[len(model)-1])
	}
	h.click(0, "", 0, clicks.Click{})

	rapid.Check(t, func(t *rapid.T) {
		zone := rapid.SampledFrom([]string{"", "America/New_York", "America/Havana", "Asia/Kolkata", "Pacific/Kiritimati", "Etc/GMT+12"}).Draw(t, "zone")
		firstDay := rapid.IntRange(4, 10).Draw(t, "first")
		lastDay := rapid.IntRange(firstDay, 11).Draw(t, "last")
		query := url.Values{"tz": {zone}, "from": {fmt.Sprintf("2026-03-%02d", firstDay)}, "to": {fmt.Sprintf("2026-03-%02d", lastDay)}}
		owner := rapid.SampledFrom([]string{"", "ann", "bob", "nobody"}).Draw(t, "owner")
		domain := rapid.SampledFrom([]string{"", "default", "go.example"}).Draw(t, "domain")
		tags := rapid.SampledFrom(tagSets).Draw(t, "tags")
		var matching []string
		for _, l := range links {
			if !l.Deleted && (linkkey.Selection{Tags: tags}).HasTags(l) && (owner == "" || owner == l.Owner) &&
				(domain == "" || strings.TrimPrefix(domain, "default") == l.Namespace) {
				matching = append(matching, linkkey.Flatten(l.Key))
			}
		}
		location := must(time.LoadLocation(zone))
		dayOf := func(c clicks.Click) int { return c.Time.Truncate(time.Hour).In(location).Day() }
		within := slices.DeleteFunc(slices.Clone(model), func(c clicks.Click) bool { return dayOf(c) < firstDay || dayOf(c) > lastDay })
		same := func(got wire.Stats, keys ...string) {
			t.Helper()
			sum := within.Total(keys, time.Time{}, statsNow.Add(day))
			want := got
			want.Clicks, want.BotClicks, want.TimeZone, want.LateMinutes = sum.People, sum.Bots, zone, map[string]int{"Asia/Kolkata": 30}[zone]
			want.Countries, want.Browsers, want.Systems, want.Devices, want.Referrers = sum.By[0], sum.By[1], sum.By[2], sum.By[3], sum.By[4]
			days, gotDays := map[int]int64{}, map[int]int64{}
			for hour, n := range sum.Hours {
				days[time.Unix(hour, 0).In(location).Day()] += n
			}
			for i, point := range got.Series {
				if gotDays[point.Time.Day()] = point.Clicks; point.Time.Day() != firstDay+i {
					t.Fatalf("point %d is at %v", i, point.Time)
				}
				days[firstDay+i] += 0
			}
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()) + cmp.Diff(days, gotDays); diff != "" || len(got.Series) != lastDay-firstDay+1 {
				t.Fatalf("%d points (-want +got):\n%s", len(got.Series), diff)
			}
		}

		var totals wire.Totals
		h.Do("GET", totalsPath+query.Encode()+"&"+url.Values{"owner": {owner}, "domain": {domain}, "tag": tags}.Encode(), "").Want(http.StatusOK).Into(&totals)
		if same(totals.Stats, matching...); totals.Links != int64(len(matching)) {
			t.Fatalf("%d links, want %q", totals.Links, matching)
		}
		var stats wire.Stats
		h.Do("GET", urlsPath+"/ab/stats?"+query.Encode(), "").Want(http.StatusOK).Into(&stats)
		same(stats, "ab")
		var top wire.TopLinks
		h.Do("GET", "/api/v1/stats/top?code=ab&"+query.Encode(), "").Want(http.StatusOK).Into(&top)
		if len(top.Links) != min(int(stats.Clicks), 1) || len(top.Links) == 1 && top.Links[0].Clicks != stats.Clicks || !top.From.Equal(stats.From) || !top.To.Equal(stats.To) {
			t.Fatalf("the ranking is %+v, and the link has %d clicks from %v to %v", top, stats.Clicks, stats.From, stats.To)
		}
	})
}

func TestTotals(t *testing.T) {
	h := newStatsHarness(t)
	ann, bob := h.user(), h.user()
	ann.Create(to(`"custom_alias":"one","tags":["=sum"],"title":"@cmd"`))
	ann.Create(to(`"custom_alias":"two","tags":["=sum"]`))
	other := bob.Create(to(`"custom_alias":"three","tags":["=sum"]`))
	h.click(2, "one", 0, clicks.Click{Referrer: []byte("-1.example")})
	h.click(3, "two", 13*time.Hour, clicks.Click{})
	h.click(7, "three", 0, clicks.Click{})

	t.Run("a user has only that user's links", func(*testing.T) {
		h.Do("GET", totalsPath+"tag==sum", "").Want(http.StatusOK, `"links":3,`, `"clicks":12,`)
		ann.Do("GET", totalsPath+"tag==sum", "").Want(http.StatusOK, `"links":2,`, `"clicks":5,`)
		ann.Do("GET", totalsPath, "").Want(http.StatusOK, `"links":2,`, `"clicks":5,`)
		ann.Do("GET", totalsPath+"owner="+other.Owner, "").Want(http.StatusForbidden)
		h.As("").Do("GET", totalsPath, "").Want(http.StatusUnauthorized)
	})
	t.Run("bad input", func(*testing.T) {
		for query, field := range map[string]string{
			"tz=Local": "tz", "tz=Berlin": "tz", "format=xml": "format", "domain=nowhere.example": "domain", "owner=%00": "owner",
			"tag=" + strings.Repeat("x", 200): "tag", "interval=week": "interval", "prefix=a": "prefix",
		} {
			h.Do("GET", totalsPath+query, "").Want(http.StatusBadRequest, `"field":"`+field+`"`)
		}
		h.Do("GET", totalsPath+"tz=Etc/GMT+5", "").Want(http.StatusOK, `"tz":"Etc/GMT+5"`, "-05:00")
	})
	t.Run("CSV", func(t *testing.T) {
		const days = "format=csv&tz=Europe/Berlin&from=2026-03-09&to=2026-03-10"
		for path, rows := range map[string][]string{
			totalsPath + "tag==sum&": {
				"kind,name,count", "from,2026-03-09T00:00:00+01:00,", "tz,Europe/Berlin,", "tag,'=sum,", "total,links,2", "total,clicks,5",
				"day,2026-03-09,0", "day,2026-03-10,5", "referrer,'-1.example,2", "country,unknown,5",
			},
			urlsPath + "/two/stats?interval=hour&": {"code,two,", "total,clicks,3", "hour,2026-03-10T00:00:00+01:00,3"},
			"/api/v1/stats/top?":                   {"one,,https://sho.rt/one,https://example.com/,'@cmd,2,2026-03-09T00:00:00+01:00,2026-03-11T00:00:00+01:00,false,"},
		} {
			answer := ann.Do("GET", path+days, "").Want(http.StatusOK)
			if _, err := csv.NewReader(strings.NewReader(string(answer.Body))).ReadAll(); err != nil || !strings.HasPrefix(answer.Header.Get("Content-Disposition"), "attachment") {
				t.Errorf("%s: %v, with %v", path, err, answer.Header)
			}
			for _, row := range rows {
				if !slices.Contains(strings.Split(string(answer.Body), "\n"), row) {
					t.Errorf("%s lacks the row %s:\n%s", path, row, answer.Body)
				}
			}
		}
	})
	t.Run("in parts", func(t *testing.T) {
		a, sum := &statsAPI{Server: h.server, reader: h.rollups, summedBytes: 2 * keyOverhead}, clicks.NewStats()
		links, err := a.addUp(t.Context(), sum, linkkey.Selection{}, span{from: statsNow.Add(-day), to: statsNow.Add(day)})
		if links != 3 || sum.People != 12 || sum.By[clicks.Referrer][clicks.Direct] != 10 || err != nil {
			t.Errorf("%d links have %+v (%v)", links, sum, err)
		}
	})
	t.Run("erased", func(t *testing.T) {
		for done := false; !done; {
			done = must(h.server.eraseClicks(t.Context(), []store.Key{{Code: other.Code}}))
		}
		h.Do("GET", totalsPath, "").Want(http.StatusOK, `"links":3,`, `"clicks":5,`)
	})
}
