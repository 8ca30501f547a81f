package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"hopring/internal/client"
	"hopring/internal/wire"
	"hopring/store"
)

// A campaign makes links with what a search goes by. Hosts and words follow Zipf's law, and each
// destination has a word of its own, as one with a recipient's token does.
type campaign struct {
	words *rand.Zipf
	made  int
}

func newCampaign() *campaign {
	return &campaign{words: rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.01, 1, 50_000)}
}

func (c *campaign) batch() []wire.NewLink {
	links := make([]wire.NewLink, wire.MaxBatch)
	word := func() string { return fmt.Sprint("w", c.words.Uint64()) }
	for i := range links {
		links[i] = wire.NewLink{
			LongURL: fmt.Sprintf("https://h%d.example/%s/%s?to=r%d", c.words.Uint64(), word(), word(), c.made),
			Title:   word() + " " + word() + " " + word(),
		}
		c.made++
	}
	return links
}

// send returns how long a batch took.
func (c *campaign) send(s *suite, to *client.Client) (time.Duration, error) {
	links, began := c.batch(), time.Now()
	results, err := to.CreateBatch(s.ctx, links)
	return time.Since(began), cmp.Or(err, firstRefusal(results))
}

func firstRefusal(results []wire.Result) error {
	for _, result := range results {
		if result.Error != nil {
			return result.Error
		}
	}
	return nil
}

// loneOn starts a node that has all cores and an empty store.
func (s *suite) loneOn(cassandra bool) (*fixture, error) {
	var flags []string
	if cassandra {
		var err error
		if flags, err = s.newKeyspace(); err != nil {
			return nil, err
		}
	}
	return s.startUnpinned(func() (*fixture, error) { return s.newNodes(1, false, flags...) })
}

// search sets a first page at one size against that at a tenth, on each store.
// Words follow Zipf's law, but for one of each link's own. Each of nine searches goes to both nodes by
// turns.
func (s *suite) search() error {
	return errors.Join(s.searchAt("the embedded store", false, 10*s.usualLinks()), s.searchAt("Cassandra", true, s.usualLinks()))
}

func (s *suite) searchAt(kind string, cassandra bool, links int) error {
	var clients [2]*client.Client
	for i, size := range []int{links, links / 10} {
		f, err := s.loneOn(cassandra)
		if err == nil {
			clients[i], err = f.client()
		}
		if err != nil {
			return err
		}
		defer clients[i].Close()
		for c := newCampaign(); c.made < size; {
			if _, err := c.send(s, clients[i]); err != nil {
				return err
			}
		}
	}
	if err := s.awaitIdle(); err != nil {
		return err
	}
	var worst [2]float64
	var slowest string
	for _, q := range []struct {
		name   string
		search client.Search
		owner  string
		finds  bool
	}{
		{"a common word", client.Search{Query: "w1"}, "", true},
		{"a word of one link in 100", client.Search{Query: "w45"}, "", true},
		{"a word of one link in 1,000", client.Search{Query: "w450"}, "", true},
		{"the oldest link's own word", client.Search{Query: "r0"}, "", true},
		{"a word that no link has", client.Search{Query: "absent"}, "", false},
		{"two words", client.Search{Query: "w2 w5"}, "", true},
		{"a host", client.Search{Host: "h7.example"}, "", true},
		{"a word and an owner", client.Search{Query: "w3"}, "admin", true},
		{"a common word and an owner without it", client.Search{Query: "w1"}, "nobody", false},
	} {
		var took [2][]float64
		var found [2]int
		for range 41 {
			for i, c := range clients {
				began := time.Now()
				page, err := c.Find(s.ctx, q.search, store.ListQuery{Owner: q.owner})
				took[i], found[i] = append(took[i], time.Since(began).Seconds()*1000), len(page.URLs)
				// A page that was cut short would pass for a quick one.
				if err != nil || page.Indexing || found[i] > 0 != q.finds || found[i] < 50 && page.NextCursor != "" {
					return errors.Join(err, fmt.Errorf("%s found %d links, with the cursor %q", q.name, found[i], page.NextCursor))
				}
			}
		}
		large, small := median(took[0]), median(took[1])
		log.Printf("%s: %s on %s: %.2f ms for %d links against %.2f for %d", s.row, q.name, kind, large, found[0], small, found[1])
		if large*worst[1] >= worst[0]*small {
			worst, slowest = [2]float64{large, small}, q.name
		}
	}
	s.add(fmt.Sprintf("A first page of a search at %s links against %s, on %s", commas(float64(links)), commas(float64(links/10)), kind), atMost(3), worst[0]/worst[1],
		"%.2f (the worst of nine searches, %s: %.2f ms against %.2f)", worst[0]/worst[1], slowest, worst[0], worst[1])
	return nil
}

// batches sets batch creates against those of an earlier commit, which keeps no index.
func (s *suite) batches() error {
	return errors.Join(s.batchesOn("the embedded store", false, 3*s.usualLinks()), s.batchesOn("Cassandra", true, s.usualLinks()/2))
}

func (s *suite) batchesOn(kind string, cassandra bool, links int) error {
	lone := func() (*fixture, error) { return s.loneOn(cassandra) }
	ours, errOurs := lone()
	theirs, errTheirs := s.atCommit(cmp.Or(s.before, s.released), lone)
	if err := errors.Join(errOurs, errTheirs); err != nil {
		return err
	}
	var sides [2]func() (time.Duration, error)
	for i, f := range []*fixture{ours, theirs} {
		c, err := f.client()
		if err != nil {
			return err
		}
		defer c.Close()
		links := newCampaign()
		c.NoRetry, sides[i] = true, func() (time.Duration, error) { return links.send(s, c) }
	}
	rates, err := inTurns(links/wire.MaxBatch, sides)
	if err == nil {
		s.add(fmt.Sprintf("Links a second in batches on %s, against %s", kind, s.earlier()), atLeast(0.8), rates[0]/rates[1],
			"%.2f (%s against %s)", rates[0]/rates[1], commas(rates[0]), commas(rates[1]))
	}
	return err
}

// inTurns returns the links a second of two ways to send a batch. They take turns, so that both see
// the stores grow and compact alike.
func inTurns(rounds int, sides [2]func() (time.Duration, error)) (rates [2]float64, _ error) {
	var sum [2]time.Duration
	for round := range rounds + 1 {
		for turn := range sides {
			side := (round + turn) % 2
			took, err := sides[side]()
			if err != nil {
				return rates, err
			} else if round > 0 { // the first warms up
				sum[side] += took
			}
		}
	}
	for i := range rates {
		rates[i] = float64(rounds*wire.MaxBatch) / sum[i].Seconds()
	}
	return rates, nil
}
