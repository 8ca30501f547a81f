package https

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/internal/testkit/shim"
	"hopring/internal/testkit/testacme"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/cassandra"
)

var shimmed = sync.OnceValues(shim.Build)

// A ring is three nodes over Cassandra.
type ring struct {
	t     *testing.T
	ca    *testacme.CA
	store cassandra.Config
	nodes []*node
	wires shim.Dir
	// hosts are those that have a certificate.
	hosts []string
}

func startRing(t *testing.T, lifetime time.Duration) *ring {
	r := &ring{t: t, store: testcassandra.Config(t), ca: testacme.Start(t, lifetime), wires: shim.Dir(t.TempDir()), hosts: []string{home}}
	binary, err := shimmed()
	check(t, err)
	var seeds []*testnode.Node
	for i := range 3 {
		member := testnode.NewMember(t, fmt.Sprint("n", i+1), nil, "--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", r.store.Keyspace, "--drain-delay", "0")
		member.Binary, member.Env = binary, []string{r.wires.Env()}
		r.nodes, seeds = append(r.nodes, withHTTPS(t, r.ca, member)), append(seeds, member)
	}
	// The first order waits until the CA can reach every node.
	_, release := r.ca.Hold(testacme.NewOrder)
	defer release()
	for i, n := range r.nodes {
		for _, seed := range seeds {
			n.Args = append(n.Args, "--join", seed.Gossip)
		}
		if n.Launch(); i == 0 {
			n.AwaitReady()
		}
	}
	for _, n := range r.nodes {
		n.AwaitReady()
	}
	open(r.ca, r.nodes...)
	return r
}

// serials returns each host's, which must be the same at every node.
func (r *ring) serials() (serials []string) {
	r.t.Helper()
	for _, host := range r.hosts {
		serials = append(serials, r.nodes[0].serial(host))
		for _, n := range r.nodes[1:] {
			if n.serial(host) != serials[len(serials)-1] {
				r.t.Errorf("%s has another certificate for %s", n.Name, host)
			}
		}
	}
	return serials
}

// keeps fails the test if anything is ordered, or any certificate changes, during a step.
func (r *ring) keeps(step func()) {
	r.t.Helper()
	serials, orders := r.serials(), r.ca.Orders()
	if step(); !slices.Equal(r.serials(), serials) || r.ca.Orders() != orders {
		r.t.Errorf("%d more orders, or other certificates", r.ca.Orders()-orders)
	}
}

func (r *ring) sum(metric string) (sum float64) {
	for _, n := range r.nodes {
		sum += n.Metric(metric)
	}
	return sum
}

func TestARing(t *testing.T) {
	t.Parallel()
	r := startRing(t, quarter)
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"orders each certificate once", r.ordersOnce},
		{"shows a failing order", r.showsFailure},
		{"finishes the order of a node that dies", r.outlivesTheOrderer},
		{"serves and restarts without the store", r.outlivesTheStore},
		{"rotates its secret", r.rotates},
	} {
		began := time.Now()
		if step.run(); t.Failed() {
			t.Fatalf("a ring %s: failed", step.name)
		}
		t.Logf("a ring %s: %s", step.name, time.Since(began).Round(time.Second))
	}
}

func (r *ring) ordersOnce() {
	await(home, wire.CertificateValid, r.nodes...)
	for _, n := range r.nodes {
		if answered := n.Metric("hopring_certificate_challenges_total"); answered != 1 {
			r.t.Errorf("%s answered %v of the three requests of one challenge", n.Name, answered)
		}
		if _, _, _, err := n.get("https://unknown.example.test/"); err == nil || !strings.Contains(err.Error(), "unrecognized name") {
			r.t.Errorf("an unknown name at %s: %v", n.Name, err)
		}
	}
	for _, n := range r.nodes {
		r.hosts = append(r.hosts, n.Name+".example.test")
		n.addDomain(n.Name + ".example.test")
	}
	for _, host := range r.hosts {
		await(host, wire.CertificateValid, r.nodes...)
	}
	r.serials()
	if orders := r.ca.Orders(); orders != len(r.hosts) || r.ca.Count("accounts in memory") != 1 {
		r.t.Errorf("%d orders for %d names, or several accounts", orders, len(r.hosts))
	}
	r.nodes[0].addLink(r.hosts[1], "sale")
	for _, n := range r.nodes {
		n.expect("https://"+r.hosts[1]+"/sale", http.StatusFound, destination)
		n.expect("http://"+r.hosts[1]+"/sale", http.StatusFound, destination)
		n.checkKeysAreHidden(r.hosts...)
	}
	records := 0
	check(r.t, testcassandra.Open(r.t, r.store).ScanDocuments(r.t.Context(), "", func(doc store.Document) error {
		if doc.Kind == "certificate" {
			records++
		}
		if showsKey(doc.Data, 2) {
			r.t.Errorf("the store shows a private key in %s", doc.Name)
		}
		return nil
	}))
	if records != len(r.hosts)+1 {
		r.t.Errorf("the store has %d records, want the account's and %d", records, len(r.hosts))
	}
}

func (r *ring) showsFailure() {
	const late = "late.example.test"
	orders := r.ca.Orders()
	r.ca.SetDNS(late, false)
	r.nodes[0].addDomain(late)
	var said wire.Certificate
	testenv.Eventually(r.t, patience, "both kinds of challenge to fail", func() bool {
		said = await(late, wire.CertificateFailing, r.nodes...)
		return strings.Contains(said.Error, "tls-alpn-01")
	})
	if !strings.Contains(said.Error, "resolve") || time.Until(said.NextOrderAt) < 10*time.Second || r.ca.Orders() != orders+2 {
		r.t.Errorf("after %d orders the API says %+v", r.ca.Orders()-orders, said)
	}
	if failing, failed := r.sum(`hopring_certificates{state="failing"}`), r.sum(`hopring_certificate_orders_total{result="failed"}`); failing != 3 || failed != 2 {
		r.t.Errorf("%v nodes count it as failing, after %v failed orders", failing, failed)
	}

	r.ca.SetDNS(late, true)
	retry := exec.Command(testenv.Binary(r.t), "domains", "edit", late, "--retry-certificate", "--server", r.nodes[1].URL, "--key", testnode.AdminKey)
	if out, err := retry.CombinedOutput(); err != nil || !strings.Contains(string(out), "failing") {
		r.t.Errorf("%v: %s", err, out)
	}
	if await(late, wire.CertificateValid, r.nodes...).Error != "" || !time.Now().Before(said.NextOrderAt) {
		r.t.Error("an edit did not bring the next order forward, or the error stays")
	}
	r.hosts = append(r.hosts, late)
}

func (r *ring) outlivesTheOrderer() {
	const orphan = "orphan.example.test"
	orders := r.ca.Orders()
	held, release := r.ca.Hold(testacme.Finalize)
	defer release()
	r.nodes[0].addDomain(orphan)
	select {
	case <-held:
	case <-time.After(patience):
		r.t.Fatal("no order was finalized")
	}
	at := slices.IndexFunc(r.nodes, func(n *node) bool { return strings.Contains(n.Log(), `"ordering a certificate" host=`+orphan) })
	orderer, others := r.nodes[at], slices.Delete(slices.Clone(r.nodes), at, at+1)
	orderer.Kill()
	open(r.ca, others...)
	r.ca.Intercept(nil)
	await(orphan, wire.CertificateValid, others...)
	orderer.Start()
	open(r.ca, r.nodes...)
	r.hosts = append(r.hosts, orphan)
	if r.serials(); r.ca.Orders() != orders+1 {
		r.t.Errorf("%d orders", r.ca.Orders()-orders)
	}
}

func (r *ring) outlivesTheStore() {
	link, n := "https://"+r.hosts[1]+"/sale", r.nodes[1]
	each := func(do func(string) error) {
		for _, host := range testcassandra.Hosts(r.t) {
			check(r.t, do(net.JoinHostPort(host, "9042")))
		}
	}
	lag := func(n *node) float64 { return n.Metric("hopring_journal_lag_seconds") }
	for _, n := range r.nodes {
		n.expect(link, http.StatusFound, destination)
	}
	r.keeps(func() {
		each(r.wires.Cut)
		for _, n := range r.nodes {
			testenv.Eventually(r.t, patience, n.Name+" to lose the store", func() bool { return lag(n) > 1 })
		}
		r.keeps(func() { n.restart() })
		n.expect(link, http.StatusFound, destination)
		n.expect("http://"+home+"/.well-known/acme-challenge/"+strings.Repeat("a", 43), http.StatusServiceUnavailable, "")
		each(r.wires.Mend)
		for _, n := range r.nodes {
			testenv.Eventually(r.t, patience, n.Name+" to reach the store", func() bool { return lag(n) < 1 })
		}
	})
	// The node that started without the store follows it again.
	r.hosts = append(r.hosts, "after.example.test")
	r.nodes[0].addDomain("after.example.test")
	await("after.example.test", wire.CertificateValid, r.nodes...)
}

// rotates takes each node's copies away, so that only the store can carry the certificates over.
func (r *ring) rotates() {
	const old, next = testnode.ClusterSecret, "the-next-secret-for-tests"
	r.keeps(func() {
		for _, round := range [][2]string{{old, next}, {next, old}, {next, ""}} {
			for _, n := range r.nodes {
				n.Stop()
				check(r.t, os.RemoveAll(filepath.Join(n.DataDir, "certificates")))
				n.Args = append(n.Args, "--cluster-secret", round[0], "--cluster-secret-accept", round[1], "--handover-rate", "0")
				n.Start()
				r.serials()
			}
			awaitWritten(r.nodes...)
		}
	})
	r.nodes[0].addDomain("last.example.test")
	if await("last.example.test", wire.CertificateValid, r.nodes...); r.ca.Count("accounts in memory") != 1 {
		r.t.Error("the account was lost")
	}
}

func TestARingRenewsOnceAndInTime(t *testing.T) {
	t.Parallel()
	const removed = "removed.example.test"
	r := startRing(t, 45*time.Second)
	n := r.nodes[0]
	n.addDomain(removed)
	n.addLink(removed, "sale")
	await(removed, wire.CertificateValid, r.nodes...)
	n.call(http.MethodDelete, wire.DomainPath(removed), nil, nil)
	n.expect("https://"+removed+"/sale", http.StatusGone, "")

	first := await(home, wire.CertificateValid, r.nodes...)
	testenv.Eventually(t, patience, "the renewal", func() bool {
		for _, n := range r.nodes {
			n.serial(home) // no handshake fails meanwhile
		}
		time.Sleep(200 * time.Millisecond) // spares the CPU
		return await(home, wire.CertificateValid, r.nodes...).ExpiresAt.After(first.ExpiresAt)
	})
	if r.serials(); time.Now().Before(first.NextOrderAt) || r.ca.Orders() != 3 || r.ca.Count("is a replacement of") != 1 {
		t.Errorf("%d orders, or the renewal came early or named no certificate", r.ca.Orders())
	}
	testenv.Eventually(t, patience, "the removed domain's certificate to lapse", func() bool {
		time.Sleep(200 * time.Millisecond)
		_, _, _, err := n.get("https://" + removed + "/sale")
		return err != nil && strings.Contains(err.Error(), "unrecognized name")
	})
	if strings.Count(r.nodes[0].Log()+r.nodes[1].Log()+r.nodes[2].Log(), `"ordering a certificate" host=`+removed) != 1 {
		t.Error("a removed domain was renewed")
	}
}
