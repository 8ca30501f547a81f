// Package testsafebrowsing is a server written from the reference of Google Safe Browsing, version 5. It
// shares no code with hopring's client, and fails its test for any request that the reference does not
// allow, or that holds more than list names, versions and hash prefixes of 4 bytes.
package testsafebrowsing

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Key is the only one that the server accepts.
const Key = "safe-browsing-key-for-tests"

var listNames = []string{"se-4b", "mw-4b", "uws-4b", "uwsa-4b", "pha-4b"}

// A Detail describes a listed hash. Each value is a name from the reference, or a number that it lacks.
type Detail struct {
	Threat     any   `json:"threatType"`
	Attributes []any `json:"attributes,omitempty"`
}

// A Fault is a way to answer badly.
type Fault int

// The faults.
const (
	None Fault = iota
	// Down answers 503, and OverQuota 429.
	Down
	OverQuota
	// Slow answers only once the fault is over.
	Slow
	// Corrupt gives lists a wrong checksum, and cuts a search's answer short.
	Corrupt
)

// Settings say how the server answers.
type Settings struct {
	// Wait is the minimum between two requests for a list, and Cache how long a search's answer lasts.
	Wait, Cache time.Duration
	// JSON takes the place of protocol buffers.
	JSON bool
	// Lists and Search are the faults of the two methods.
	Lists, Search Fault
}

// A Request is one that has reached the server.
type Request struct {
	At time.Time
	// Search is false for a request for lists.
	Search bool
	// Prefixes are a search's, and Versions how many the other kind had.
	Prefixes []uint32
	Versions int
}

// A Server is an http.Handler. Its lists start empty.
type Server struct {
	t testing.TB

	mu       sync.Mutex
	settings Settings
	// versions has every state of each list.
	versions map[string][][]uint32
	details  map[[sha256.Size]byte][]Detail
	requests []Request
}

// New returns a server that listens nowhere.
func New(t testing.TB, settings Settings) *Server {
	s := &Server{t: t, settings: settings, versions: map[string][][]uint32{}, details: map[[sha256.Size]byte][]Detail{}}
	for _, name := range listNames {
		s.versions[name] = [][]uint32{nil}
	}
	return s
}

// Listen serves on loopback until the test ends, and returns the flags that lead a node there.
func (s *Server) Listen() []string {
	server := httptest.NewServer(s)
	s.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return []string{"--safe-browsing-key", Key, "--safe-browsing-url", server.URL}
}

// Change changes the settings.
func (s *Server) Change(change func(*Settings)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.settings)
}

// Prefix is that of an expression's hash.
func Prefix(expression string) uint32 {
	sum := sha256.Sum256([]byte(expression))
	return binary.BigEndian.Uint32(sum[:])
}

// List puts an expression, such as "example.com/path/", on the list of phishing, by default as that.
func (s *Server) List(expression string, details ...Detail) {
	if details == nil {
		details = []Detail{{Threat: "SOCIAL_ENGINEERING"}}
	}
	s.Describe(expression, details...)
	s.Edit("se-4b", []uint32{Prefix(expression)}, nil)
}

// Unlist reverses List.
func (s *Server) Unlist(expression string) {
	s.Describe(expression)
	s.Edit("se-4b", nil, []uint32{Prefix(expression)})
}

// Describe sets what a search says of an expression, and changes no list.
func (s *Server) Describe(expression string, details ...Detail) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.details[sha256.Sum256([]byte(expression))] = details
}

// Edit makes a new version of a list.
func (s *Server) Edit(name string, add, remove []uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	versions := s.versions[name]
	next := slices.DeleteFunc(slices.Clone(versions[len(versions)-1]), func(p uint32) bool { return slices.Contains(remove, p) })
	next = append(next, add...)
	slices.Sort(next)
	s.versions[name] = append(versions, slices.Compact(next))
}

// Requests returns the searches so far, or the requests for lists.
func (s *Server) Requests(searches bool) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return r.Search != searches })
}

func (s *Server) fault(search bool) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if search {
		return s.settings.Search
	}
	return s.settings.Lists
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	asked, err := s.read(r)
	if err != nil {
		s.t.Errorf("Safe Browsing got %s %s: %v", r.Method, r.URL, err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.requests = append(s.requests, asked.Request)
	s.mu.Unlock()
	for s.fault(asked.Search) == Slow && r.Context().Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	switch fault := s.fault(asked.Search); {
	case r.URL.Query().Get("key") != Key:
		http.Error(w, "no such key: "+r.URL.Query().Get("key"), http.StatusBadRequest)
	case fault == Down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case fault == OverQuota:
		w.WriteHeader(http.StatusTooManyRequests)
	default:
		s.answer(w, asked, fault == Corrupt)
	}
}

type question struct {
	Request
	names    []string
	versions map[string]int
}

func (s *Server) read(r *http.Request) (q question, err error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	q = question{Request: Request{At: time.Now(), Search: r.URL.Path == "/v5/hashes:search"}, names: query["names"], versions: map[string]int{}}
	allowed := []string{"key", "names", "version"}
	if q.Search {
		allowed = []string{"key", "hashPrefixes"}
	}
	switch {
	case err != nil:
		return q, err
	case r.Method != http.MethodGet || r.ContentLength != 0 || !q.Search && r.URL.Path != "/v5/hashLists:batchGet":
		return q, errors.New("no such method")
	case !only(query, allowed...) || !only(r.Header, "User-Agent", "Accept-Encoding"):
		return q, fmt.Errorf("it says more than it needs to; its headers are %v", r.Header)
	case !strings.HasPrefix(r.UserAgent(), "hopring/"):
		return q, errors.New("the client does not name itself")
	case q.Search:
		return q, q.readPrefixes(query["hashPrefixes"])
	}
	return q, q.readVersions(query["version"])
}

func only[Map ~map[string][]string](m Map, names ...string) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(m)), func(name string) bool { return !slices.Contains(names, name) })
}

func (q *question) readPrefixes(texts []string) error {
	if len(texts) == 0 || len(texts) > 1000 {
		return fmt.Errorf("it has %d prefixes", len(texts))
	}
	for _, text := range texts {
		prefix, err := base64.URLEncoding.DecodeString(text)
		if err != nil || len(prefix) != 4 {
			return fmt.Errorf("%q is not a prefix of 4 bytes", text)
		}
		q.Prefixes = append(q.Prefixes, binary.BigEndian.Uint32(prefix))
	}
	return nil
}

// versionMark is no text, and its Base64 differs between the two alphabets.
const versionMark = "\xfb\xff\xfe"

func (q *question) readVersions(texts []string) error {
	for i, name := range q.names {
		if !slices.Contains(listNames, name) || slices.Contains(q.names[:i], name) {
			return fmt.Errorf("the list %q is unknown, or asked for twice", name)
		}
	}
	for _, text := range texts {
		version, _ := base64.URLEncoding.DecodeString(text)
		name, digits, _ := strings.Cut(string(version), versionMark)
		number, err := strconv.Atoi(digits)
		if _, twice := q.versions[name]; err != nil || twice {
			return fmt.Errorf("the version %q is not one of the server's, or a list's second", text)
		}
		q.versions[name] = number
	}
	if q.Versions = len(texts); len(q.names) == 0 {
		return errors.New("it names no list")
	}
	return nil
}

func (s *Server) answer(w http.ResponseWriter, q question, corrupt bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var body []byte
	var err error
	if q.Search {
		if body, err = encode("SearchHashesResponse", s.search(q.Prefixes), s.settings.JSON); corrupt {
			body = body[:len(body)-1]
		}
	} else {
		var lists []object
		for _, name := range q.names {
			lists = append(lists, s.update(name, q.versions, corrupt))
		}
		body, err = encode("BatchGetHashListsResponse", object{"hashLists": lists}, s.settings.JSON)
	}
	if err != nil {
		s.t.Error(err)
	}
	if w.Header().Set("Content-Type", "application/x-protobuf"); s.settings.JSON {
		w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	}
	_, _ = w.Write(body) // the client may have given up
}

func (s *Server) search(prefixes []uint32) object {
	var found []object
	for sum, details := range s.details {
		if len(details) > 0 && slices.Contains(prefixes, binary.BigEndian.Uint32(sum[:])) {
			found = append(found, object{"fullHash": sum[:], "fullHashDetails": details})
		}
	}
	return object{"fullHashes": found, "cacheDuration": seconds(s.settings.Cache)}
}

func (s *Server) update(name string, known map[string]int, corrupt bool) object {
	versions := s.versions[name]
	number, partial := known[name]
	old, latest := versions[number], versions[len(versions)-1]
	list := object{"name": name, "version": fmt.Append(nil, name, versionMark, len(versions)-1), "partialUpdate": partial}
	if s.settings.Wait > 0 {
		list["minimumWaitDuration"] = seconds(s.settings.Wait)
	}
	var removals, additions []uint32
	for i, prefix := range old {
		if _, kept := slices.BinarySearch(latest, prefix); !kept {
			removals = append(removals, uint32(i))
		}
	}
	sum := sha256.New()
	for _, prefix := range latest {
		if _, had := slices.BinarySearch(old, prefix); !had {
			additions = append(additions, prefix)
		}
		sum.Write(binary.BigEndian.AppendUint32(nil, prefix))
	}
	if removals != nil {
		list["compressedRemovals"] = riceForMean(removals)
	}
	if additions != nil {
		list["additionsFourBytes"] = riceForMean(additions)
	}
	if corrupt {
		sum.Write([]byte{0})
	}
	if !partial || corrupt || removals != nil || additions != nil {
		list["sha256Checksum"] = sum.Sum(nil)
	}
	return list
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3fs", d.Seconds()) }
