package upgrade

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"hopring/internal/testkit/testnode"
)

// A transport follows no redirect.
var transport = &http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: patience}

type answer struct {
	status int
	header http.Header
	body   string
}

func ask(t *testing.T, server, key, method, path, body string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, server+path, strings.NewReader(body))
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+key)
	request.Header.Set("Content-Type", "application/json")
	response, err := transport.RoundTrip(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return answer{response.StatusCode, response.Header, string(text)}
}

// call is a request by the admin that must get a status. Its path is under /api/v1.
func call(t *testing.T, n *testnode.Node, status int, method, path, body string) answer {
	t.Helper()
	a := ask(t, n.URL, testnode.AdminKey, method, "/api/v1"+path, body)
	if a.status != status {
		t.Fatalf("%s %s at %s: got %d %s, want %d", method, path, n.Name, a.status, a.body, status)
	}
	return a
}

// json decodes the body, or gives nil if it is not one JSON value.
func (a answer) json() (v any) {
	_ = json.Unmarshal([]byte(a.body), &v)
	return v
}

func (a answer) member(name string) string {
	object, _ := a.json().(map[string]any)
	return fmt.Sprint(object[name])
}

// losses says where now falls short of was, two decoded JSON values. An object may gain members.
func losses(path string, was, now any, same func(was, now any) bool) (found []string) {
	switch was := was.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for name, value := range was {
			if later, has := now[name]; has {
				found = append(found, losses(path+"/"+name, value, later, same)...)
			} else {
				found = append(found, path+"/"+name+" is missing")
			}
		}
		return found
	case []any:
		if now, ok := now.([]any); ok && len(now) == len(was) {
			for i := range was {
				found = append(found, losses(fmt.Sprint(path, "/", i), was[i], now[i], same)...)
			}
			return found
		}
	default:
		if same(was, now) {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %.200s, and is %.200s", path, fmt.Sprint(was), fmt.Sprint(now))}
}

func sameValue(was, now any) bool { return was == now }

// sameType lets null stand for a value that is not there yet, such as a rate before any request.
func sameType(was, now any) bool { return was == nil || reflect.TypeOf(was) == reflect.TypeOf(now) }
