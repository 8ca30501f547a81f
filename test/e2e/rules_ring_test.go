package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testclicks"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
	"hopring/store/cassandra"
)

// The wrong passwords that an address, and all addresses together, may try.
const guessesByAddress, guessesByLink = 6, 9

// A decidingRing has links of every kind that decides, and knows what each visit must get.
type decidingRing struct {
	*testing.T
	api   apitest.Caller
	nodes []*testnode.Node
	wants []wantedVisit
	// sides has where a split first sent each visitor.
	sides map[int]string
	// made numbers the links and addresses that are used only once.
	made int
}

// The stages share one ring, as each changes it for the next.
func TestLinksDecideAlikeThroughAJoinADrainAndAKill(t *testing.T) {
	t.Parallel()
	store, dir := testcassandra.Config(t), t.TempDir()
	geo := filepath.Join(dir, "cities.mmdb")
	clickCheck(t, os.WriteFile(geo, testclicks.CityDatabase(t, visitorCities), 0o600))
	// Nothing refills while the test runs.
	limits := fmt.Sprintf("password address %d/31d token-bucket\npassword link %d/31d token-bucket\n", guessesByAddress, guessesByLink)
	args := append(cassandraFlags(store), "--base-url", "https://sho.rt", "--limits", writePolicy(t, filepath.Join(dir, "limits"), limits),
		"--geoip", geo, "--trusted-proxies", "127.0.0.1", "--country-header", "X-Country", "--latitude-header", "X-Lat", "--longitude-header", "X-Lon")
	r := &decidingRing{T: t, nodes: testnode.Ring(t, 3, args...), sides: map[int]string{}}
	r.api = apitest.New(t, http.DefaultTransport, r.nodes[0].URL, testnode.AdminKey)
	r.api.Patient = true

	turn := r.makeTimedLinks()
	r.makeRules()
	r.makePlaces()
	r.makeOthers()
	r.makeLargest()
	for range 4 {
		r.crowd()
	}
	r.awaitErasure(store, turn)

	// This link's clicks are spent over all the stages.
	r.link("lasting", `"max_clicks":13`)
	for _, stage := range []struct {
		name   string
		change func()
	}{
		{"three nodes", func() {}},
		{"after a join", func() {
			n := testnode.NewMember(t, "n4", r.nodes, args...)
			n.Start()
			r.nodes = append(r.nodes, n)
		}},
		{"after a drain", r.drainUnderALargeLimit},
		{"after a kill", func() {
			r.nodes[1].Kill()
			r.nodes = slices.Delete(r.nodes, 1, 2)
		}},
	} {
		t.Log(stage.name)
		stage.change()
		r.visitAll()
		r.splitSticks()
		r.oneTimeLink()
		r.crowd()
		r.guessesAreLimited()
		testnode.Crowd(t, r.nodes, "lasting", len(r.nodes), len(r.nodes))
	}
	testnode.Crowd(t, r.nodes, "lasting", 10, 13-(3+4+3+2))
}

// link makes one that leads to its own code, with further members.
func (r *decidingRing) link(code, members string) {
	r.Helper()
	r.api.Create(spelled(fmt.Sprintf(`{"custom_alias":%q,"long_url":"~%[1]s",%s}`, code, members)))
}

// imported is link for one that goes into no cache, and may have a password's hash.
func (r *decidingRing) imported(code, members string) {
	r.Helper()
	var answer wire.ImportResults
	r.api.Do("POST", "/api/v1/import", spelled(fmt.Sprintf(`{"links":[{"code":%q,"long_url":"~%[1]s",%s}]}`, code, members))).Want(200).Into(&answer)
	if problem := answer.Results[0].Error; problem != nil {
		r.Fatal(problem)
	}
}

// spelled writes out the ~ that stands for the start of every destination.
func spelled(text string) string { return strings.ReplaceAll(text, "~", "https://example.com/") }

func (r *decidingRing) fresh(prefix string) string {
	r.made++
	return fmt.Sprint(prefix, r.made)
}

type wantedVisit struct {
	testnode.Request
	status   int
	location string
}

func (r *decidingRing) check(n *testnode.Node, want wantedVisit) {
	r.Helper()
	got := n.Insist(want.Request)
	if got.Status != want.status || got.Location != spelled(want.location) || strings.Contains(got.Body, "example.com") {
		r.Errorf("%.300s at %s: got %d %.100s %.100q", fmt.Sprintf("%+v", want), n.Name, got.Status, got.Location, got.Body)
	}
}

// visitAll asks three times, which takes a link from its owner into the near cache, and then from there.
func (r *decidingRing) visitAll() {
	r.Helper()
	for _, want := range r.wants {
		for _, n := range slices.Repeat(r.nodes, 3) {
			r.check(n, want)
		}
	}
}

// makeTimedLinks returns the moment at which one opens and others expire. Those that are visited before
// it must change their answer in the cache.
func (r *decidingRing) makeTimedLinks() (turn time.Time) {
	r.link("first", `"starts_at":"2001-01-01T00:00:00Z"`) // the first use of the feature takes longest
	turn = time.Now().Add(2 * time.Second)
	at := turn.Format(time.RFC3339Nano)
	expiring := `"expires_at":"` + at + `","rules":[{"if":{"system":["Linux"]},"long_url":"~secret"}]`
	r.imported("opens", `"starts_at":"`+at+`"`)
	r.imported("expires", expiring+`,"fallback_url":"~over"`)
	r.imported("erased", expiring+`,"fallback_url":"~over","max_clicks":5`)
	r.imported("erased-bare", expiring)
	for _, n := range slices.Repeat(r.nodes, 2) {
		opens, expires := n.Insist(testnode.Request{Path: "opens"}), n.Insist(testnode.Request{Path: "expires"})
		if time.Now().Before(turn.Add(-time.Millisecond)) && (opens.Status != http.StatusForbidden || expires.Location != spelled("~secret")) {
			r.Errorf("before their time, %s answers %+v and %+v", n.Name, opens, expires)
		}
	}
	return turn
}

// awaitErasure leaves two links that no node has seen with their destinations.
func (r *decidingRing) awaitErasure(store cassandra.Config, turn time.Time) {
	cql := testcassandra.CQL(r.T, store)
	time.Sleep(time.Until(turn))
	for _, code := range []string{"erased", "erased-bare"} {
		testenv.Eventually(r.T, time.Minute, "Cassandra to erase the destinations of "+code, func() bool {
			time.Sleep(100 * time.Millisecond)
			row := cql("SELECT * FROM "+store.Keyspace+".links WHERE namespace = '' AND code = ?", code)
			return len(row) == 1 && !strings.Contains(fmt.Sprint(row), spelled("~"+code)) && !strings.Contains(fmt.Sprint(row), "secret")
		})
	}
	r.want("opens", 302, "~opens")
	r.want("expires", 302, "~over")
	r.want("erased", 302, "~over")
	r.want("erased-bare", 410, "")
}

// splitSticks holds each visitor to one side, at every node and in every stage.
func (r *decidingRing) splitSticks() {
	const visitors = 120
	shares := map[string]int{}
	for visitor := range visitors {
		for _, n := range r.nodes {
			got := n.Insist(testnode.Request{Path: "split", Headers: []string{"X-Forwarded-For", fmt.Sprint("203.0.113.", visitor)}})
			if r.sides[visitor] == "" {
				r.sides[visitor] = got.Location
			}
			if got.Location != r.sides[visitor] || got.Header.Get("Cache-Control") != "private, no-store" || got.Header.Get("Set-Cookie") != "" {
				r.Fatalf("visitor %d went to %s, and at %s gets %+v", visitor, r.sides[visitor], n.Name, got)
			}
		}
		shares[r.sides[visitor]]++
	}
	// The lighter side expects 30. Chance takes it outside these bounds less than once in ten million runs.
	if light := shares[spelled("~b")]; light < 5 || light >= visitors/2 || light+shares[spelled("~a")] != visitors {
		r.Errorf("a split of 3 to 1 gave %v", shares)
	}
}

// guessesAreLimited spreads wrong passwords over the nodes, which must count them together.
func (r *decidingRing) guessesAreLimited() {
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	clickCheck(r.T, err)
	code := r.fresh("guessed-")
	r.imported(code, fmt.Sprintf(`"password_hash":%q`, hash))
	// A node counts by itself while the owner of a count is silent, as a killed one is.
	countedAlone := func() (sum int) {
		for _, n := range r.nodes {
			sum += int(n.Metric("hopring_rate_limit_fallbacks_total"))
		}
		return sum
	}
	before := countedAlone()
	for _, allowed := range []int{guessesByAddress, guessesByLink - guessesByAddress} {
		guess := testnode.Request{Path: code, Form: "password=wrong", Headers: []string{"X-Forwarded-For", r.fresh("192.0.2.")}}
		const guesses = 12
		statuses := map[int]int{}
		for i := range guesses {
			statuses[r.nodes[i%len(r.nodes)].Insist(guess).Status]++
		}
		guess.Form = "password=right"
		last := r.nodes[0].Insist(guess)
		exact := statuses[http.StatusForbidden] == allowed && last.Status == http.StatusTooManyRequests && last.Location == ""
		if statuses[http.StatusForbidden]+statuses[http.StatusTooManyRequests] != guesses || !exact && countedAlone() == before {
			r.Errorf("with %d guesses allowed, the statuses were %v, and then the right password got %d", allowed, statuses, last.Status)
		}
	}
}
