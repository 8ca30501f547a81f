package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// domains follows the other steps, as a second domain changes what a link may lead to.
func (s apiSuite) domains(t *testing.T) {
	s.T = t
	const name, path = "xn--r8jz45g.example", wire.DomainsPath + "/%E4%BE%8B%E3%81%88.example"
	everywhere := func(code string, status int, location string) {
		t.Helper()
		for _, n := range s.nodes {
			testenv.Eventually(t, time.Minute, fmt.Sprint(status, " for /", code, " at ", n.Name), func() bool {
				gotStatus, got := n.VisitOn(name, code)
				return gotStatus == status && got == location
			})
		}
	}
	if added := s.node(0).Do("POST", wire.DomainsPath, `{"name":"例え.example"}`); !added.Repeated {
		added.Want(201)
	}
	s.node(1).Do("GET", wire.DomainsPath, "").Want(200, name)
	s.node(1).Do("PATCH", path, `{"ignore_case":true,"not_found_url":"https://example.com/none"}`).Want(200)
	s.node(2).Create(`{"long_url":"https://example.com/tea","custom_alias":"Tea","domain":"例え.example"}`)
	s.node(2).Do("GET", "/api/v1/urls/tea?domain="+name, "").Want(200, `"code":"tea"`)
	everywhere("TEA", 302, "https://example.com/tea")
	everywhere("coffee", 302, "https://example.com/none")
	testenv.Eventually(t, time.Minute, "the clicks", func() bool {
		var stats wire.Stats
		s.node(0).Do("GET", "/api/v1/urls/tea/stats?domain="+name, "").Want(200).Into(&stats)
		return stats.Clicks+stats.BotClicks == int64(len(s.nodes))
	})

	s.node(0).Do("PUT", path+"/files/assetlinks.json", "[]").Want(204)
	s.node(1).Do("GET", path+"/files/assetlinks.json", "").Want(200, "[]")
	everywhere(".well-known/assetlinks.json", 200, "")
	s.node(2).Do("DELETE", path+"/files/assetlinks.json", "").Want(204)
	everywhere(".well-known/assetlinks.json", 404, "")
	s.node(0).Do("DELETE", path, "").Want(204)
	s.node(1).Do("GET", path, "").Want(200, `"state":"removed"`)
	everywhere("tea", 410, "")
}

// Every node has the default domain's link of the same code in memory, and has answered with it for the host.
func TestANewDomainsLinkIsRightAtOnceAtEveryNode(t *testing.T) {
	t.Parallel()
	nodes := testnode.Ring(t, 3, "--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.Keyspace(t), "--base-url", "https://sho.rt")
	create := func(at *testnode.Node, domain, code string) error {
		_, err := at.Client().Create(t.Context(), wire.NewLink{LongURL: "https://example.com/" + domain, CustomAlias: &code, Domain: domain})
		return err
	}
	// A starved Cassandra may give 503, which is no wrong answer.
	want := func(n *testnode.Node, host, code, domain string) {
		status, location := n.VisitOn(host, code)
		for deadline := time.Now().Add(time.Minute); status == http.StatusServiceUnavailable && time.Now().Before(deadline); {
			status, location = n.VisitOn(host, code)
		}
		if status != http.StatusFound || location != "https://example.com/"+domain {
			t.Errorf("%s/%s at %s: got %d %s", host, code, n.Name, status, location)
		}
	}
	if err := create(nodes[0], "default", "promo"); err != nil {
		t.Fatal(err)
	}
	round := func(i int, before, after func()) {
		name := fmt.Sprint("brand", i, ".example")
		for _, n := range append(nodes[:3:3], nodes...) {
			want(n, name, "promo", "default")
		}
		before()
		err := nodes[i%2].Client().Do(t.Context(), http.MethodPost, wire.DomainsPath, wire.NewDomain{Name: name}, nil)
		for _, code := range []string{"promo", "only"} {
			if err == nil {
				err = create(nodes[(i+1)%2], name, code)
			}
		}
		var visiting sync.WaitGroup
		for _, n := range nodes {
			for _, code := range []string{"promo", "only"} {
				if err == nil {
					visiting.Go(func() { want(n, name, code, name) })
				}
			}
		}
		after()
		if visiting.Wait(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}

	var rounds sync.WaitGroup
	for first := range 4 {
		rounds.Go(func() {
			for i := first; i < testenv.Size(t, "HOPRING_TEST_DOMAINS", 12); i += 4 {
				round(i, func() {}, func() {})
			}
		})
	}
	rounds.Wait()
	// The visits wait in the frozen node's queue, so they are the first thing that it sees.
	round(1_000_000, func() { nodes[2].Signal(syscall.SIGSTOP) }, func() {
		time.Sleep(100 * time.Millisecond)
		nodes[2].Signal(syscall.SIGCONT)
	})
}
