package testnode

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// Browser is a person's agent, and ChatApp that of a bot which makes previews.
const (
	Browser = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
	ChatApp = "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)"
)

// A Request is a visit. Only its Path is required, which has no slash at its start.
type Request struct {
	Method, Host, Path string
	// Form is posted.
	Form string
	// Headers are pairs of name and value.
	Headers []string
}

// An Answer that never came has the status 0, and the error for its Location.
type Answer struct {
	Status         int
	Location, Body string
	Header         http.Header
	// Refusals counts the 503s that came first.
	Refusals int
}

// Browse visits as a person, unless the request names another agent.
func (n *Node) Browse(r Request) Answer {
	r.Headers = append([]string{"User-Agent", Browser}, r.Headers...)
	return n.send(r)
}

// Insist is Browse, but asks again after a 503, which a starved Cassandra can cause at any time.
func (n *Node) Insist(r Request) Answer {
	for refusals, deadline := 0, time.Now().Add(patience/2); ; refusals++ {
		answer := n.Browse(r)
		if answer.Refusals = refusals; answer.Status != http.StatusServiceUnavailable || time.Now().After(deadline) {
			return answer
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (n *Node) send(r Request) Answer {
	if r.Form != "" {
		r.Method, r.Headers = http.MethodPost, append(r.Headers, "Content-Type", "application/x-www-form-urlencoded")
	}
	request, err := http.NewRequest(cmp.Or(r.Method, http.MethodGet), n.URL+"/"+r.Path, strings.NewReader(r.Form))
	if err != nil {
		return Answer{Location: err.Error()}
	}
	request.Host = r.Host
	for i := 0; i < len(r.Headers); i += 2 {
		request.Header.Set(r.Headers[i], r.Headers[i+1])
	}
	response, err := visitor.Do(request)
	if err != nil {
		return Answer{Location: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // the status has come
	return Answer{Status: response.StatusCode, Location: response.Header.Get("Location"), Body: string(body), Header: response.Header}
}

// Crowd sends people to a limited link, all at once and spread over the nodes. Exactly left of them
// must be redirected, and the rest get 410.
func Crowd(t testing.TB, nodes []*Node, code string, people, left int) {
	t.Helper()
	answers, start := make([]Answer, people), make(chan struct{})
	var visiting sync.WaitGroup
	for i := range answers {
		visiting.Go(func() {
			<-start
			answers[i] = nodes[i%len(nodes)].Insist(Request{Path: code})
		})
	}
	close(start)
	visiting.Wait()
	statuses, refusals := map[int]int{}, 0
	for _, answer := range answers {
		statuses[answer.Status]++
		refusals += answer.Refusals
	}
	got := fmt.Sprintf("%d people at %s got the statuses %v, after %d answers of 503", people, code, statuses, refusals)
	if statuses[http.StatusFound] != left || statuses[http.StatusGone] != people-left {
		t.Errorf("%s; want %d redirects", got, left)
	} else if refusals > 0 {
		t.Log(got)
	}
}
