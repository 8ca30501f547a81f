package safebrowsing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hopring/internal/retry"
)

const (
	listsTimeout  = 2 * time.Minute
	searchTimeout = 10 * time.Second
	maxListsBody  = 64 << 20
	maxSearchBody = 1 << 20

	// Version 5 of the reference has no schedule for back-off. A refusal gets that of version 4: 15 to 30
	// minutes, doubling up to a day. An outage starts at a second and ends where a refusal starts, as
	// verdicts must be confirmed every 30 minutes.
	refusalWait = 15 * time.Minute
	outageWait  = time.Second
	longestWait = 24 * time.Hour
)

// A service makes the two calls of the API. Its errors never hold the key.
type service struct {
	url, key, agent string
	client          *http.Client
}

func newService(cfg Config) *service {
	return &service{url: cfg.URL, key: cfg.Key, agent: cfg.UserAgent, client: &http.Client{
		Transport: cmp.Or[http.RoundTripper](cfg.transport, http.DefaultTransport.(*http.Transport).Clone()),
		// A redirect would pass the key on, in Referer.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// updates asks what has changed in some lists since their versions.
func (s *service) updates(ctx context.Context, lists []list) (answer listsAnswer, err error) {
	query := url.Values{}
	for _, l := range lists {
		if query.Add("names", l.Name); len(l.Version) > 0 {
			query.Add("version", base64.URLEncoding.EncodeToString(l.Version))
		}
	}
	err = s.get(ctx, "hashLists:batchGet", query, listsTimeout, maxListsBody, &answer)
	return answer, err
}

// search is all that tells Google anything of a destination.
func (s *service) search(ctx context.Context, prefixes []uint32) (answer searchAnswer, err error) {
	query := url.Values{}
	for _, prefix := range prefixes {
		query.Add("hashPrefixes", base64.URLEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, prefix)))
	}
	if err := s.get(ctx, "hashes:search", query, searchTimeout, maxSearchBody, &answer); err != nil {
		return answer, err
	}
	for _, full := range answer.Hashes {
		if len(full.Hash) != sha256.Size {
			return answer, fmt.Errorf("the answer has a hash of %d bytes", len(full.Hash))
		}
	}
	return answer, nil
}

func (s *service) get(ctx context.Context, method string, query url.Values, timeout time.Duration, limit int64, into message) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	query.Set("key", s.key)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/v5/"+method+"?"+query.Encode(), nil)
	if err != nil {
		return s.withoutKey(err)
	}
	request.Header.Set("User-Agent", s.agent)
	response, err := s.client.Do(request)
	if err != nil {
		return s.withoutKey(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		wait, _ := retry.After(response.Header.Get("Retry-After"), time.Now(), longestWait)
		return &statusError{response.StatusCode, wait}
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, limit))
	if err == nil {
		switch media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); {
		case media == "application/json":
			err = json.Unmarshal(body, into)
		case strings.Contains(media, "protobuf"), media == "application/octet-stream":
			err = unmarshal(body, into)
		default:
			err = fmt.Errorf("it has the type %.50q", media)
		}
	}
	if err != nil {
		return fmt.Errorf("the answer cannot be read: %w", s.withoutKey(err))
	}
	return nil
}

// withoutKey drops the request's URL from an error, and the key from whatever a server has echoed.
func (s *service) withoutKey(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return errors.New(strings.NewReplacer(s.key, "KEY", url.QueryEscape(s.key), "KEY").Replace(err.Error()))
}

type statusError struct {
	status     int
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("the service answered %d %s", e.status, http.StatusText(e.status))
	switch e.status {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		text += "; check --safe-browsing-key, and that its project has the API turned on"
	case http.StatusNotFound:
		text += "; check --safe-browsing-url"
	case http.StatusTooManyRequests:
		text += "; the key's quota is used up"
	}
	return text
}

// A backoff spaces the calls of one method while they fail.
type backoff struct {
	// An outage is tried again far more often, so its failures must not lengthen a refusal's wait.
	outages, refusals int
	until             time.Time
}

func (b *backoff) record(err error) {
	if err == nil {
		*b = backoff{}
		return
	}
	var wait, asked time.Duration
	failed, answered := errors.AsType[*statusError](err)
	if answered {
		asked = failed.retryAfter
	}
	if answered && failed.status < http.StatusInternalServerError {
		wait, b.refusals = refusalWait<<min(b.refusals, 16), b.refusals+1
	} else {
		wait, b.outages = min(outageWait<<min(b.outages, 16), refusalWait), b.outages+1
	}
	b.until = time.Now().Add(min(max(wait+rand.N(wait), asked), longestWait))
}
