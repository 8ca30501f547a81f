// Package apitest calls the API in tests, and holds every exchange to the OpenAPI document.
package apitest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Spec is an OpenAPI document, and a record of the operations that have succeeded.
type Spec struct {
	root node

	mu        sync.Mutex
	compiler  *jsonschema.Compiler
	succeeded map[string]bool
}

// A node is a place in the document. Its value is nil if there is nothing there.
type node struct {
	pointer string
	value   any
}

func (n node) at(names ...string) node {
	for _, name := range names {
		object, _ := n.value.(map[string]any)
		n = node{n.pointer + "/" + url.PathEscape(strings.ReplaceAll(name, "/", "~1")), object[name]}
	}
	return n
}

func (n node) names() []string {
	object, _ := n.value.(map[string]any)
	return slices.Sorted(maps.Keys(object))
}

func (s *Spec) follow(n node) node {
	if ref, ok := n.at("$ref").value.(string); ok {
		return s.root.at(strings.Split(ref, "/")[1:]...)
	}
	return n
}

// ParseSpec reads a document, and is stricter than it in one way: a field that an object's schema
// does not list is an error. Clients must allow for new fields, but the server has no such excuse.
func ParseSpec(document []byte) (*Spec, error) {
	root, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil {
		return nil, err
	}
	closeObjects(root)
	s := &Spec{root: node{"#", root}, compiler: jsonschema.NewCompiler(), succeeded: map[string]bool{}}
	s.compiler.AssertFormat()
	return s, s.compiler.AddResource("urn:openapi", root)
}

func closeObjects(value any) {
	switch v := value.(type) {
	case []any:
		for _, child := range v {
			closeObjects(child)
		}
	case map[string]any:
		for _, child := range v {
			closeObjects(child)
		}
		if v["properties"] != nil && v["additionalProperties"] == nil {
			v["additionalProperties"] = false
		}
	}
}

// Operations returns the query parameters of each operation, which is named as "GET /path/{id}".
func (s *Spec) Operations() map[string][]string {
	operations := map[string][]string{}
	for _, path := range s.root.at("paths").names() {
		item := s.root.at("paths", path)
		for _, method := range item.names() {
			if item.at(method, "responses").value == nil {
				continue
			}
			var query []string
			shared, _ := item.at("parameters").value.([]any)
			own, _ := item.at(method, "parameters").value.([]any)
			for _, p := range slices.Concat(shared, own) {
				if p := s.follow(node{value: p}); p.at("in").value == "query" {
					query = append(query, fmt.Sprint(p.at("name").value))
				}
			}
			operations[strings.ToUpper(method)+" "+path] = query
		}
	}
	return operations
}

// Unexercised lists the operations that Check has not seen succeed.
func (s *Spec) Unexercised() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Operations())), func(name string) bool { return s.succeeded[name] })
}

var placeholder = regexp.MustCompile(`\{[^}]*\}`)

// Check holds an answer to the document, and the request too if it was accepted.
func (s *Spec) Check(req *http.Request, sent []byte, answer Answer) error {
	var name string
	operation := node{}
	for _, path := range s.root.at("paths").names() {
		found := s.root.at("paths", path, strings.ToLower(req.Method))
		if ok, _ := regexp.MatchString("^"+placeholder.ReplaceAllString(path, "[^/]+")+"$", req.URL.EscapedPath()); ok && found.value != nil {
			name, operation = req.Method+" "+path, found
		}
	}
	response := operation.at("responses", strconv.Itoa(answer.Status))
	if response.value == nil && answer.Status >= 400 {
		if response = operation.at("responses", "default"); name == "" {
			response = s.root.at("components", "responses", "Problem")
		}
	}
	if response = s.follow(response); response.value == nil {
		return fmt.Errorf("the document has no status %d for this request", answer.Status)
	}
	for _, header := range response.at("headers").names() {
		if response.at("headers", header, "required").value == true && answer.Header.Get(header) == "" {
			return fmt.Errorf("the answer has no %s header", header)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkBody(response, answer.Header, answer.Body); err != nil {
		return fmt.Errorf("answer: %w", err)
	}
	// A batch succeeds as a whole although some of its links are invalid.
	if answer.Status >= 300 || bytes.Contains(answer.Body, []byte(`"error":{`)) {
		return nil
	}
	s.succeeded[name] = true
	if err := s.checkBody(s.follow(operation.at("requestBody")), req.Header, sent); err != nil {
		return fmt.Errorf("accepted request: %w", err)
	}
	return nil
}

func (s *Spec) checkBody(described node, header http.Header, body []byte) error {
	if described.at("content").value == nil && len(body) == 0 {
		return nil
	}
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	content := described.at("content", mediaType)
	if described.at("content", "*/*").value != nil {
		return nil
	} else if content.value == nil {
		return errors.New("the document has no body of type " + cmp.Or(mediaType, "(none)"))
	}
	if !strings.HasSuffix(mediaType, "/json") && !strings.HasSuffix(mediaType, "+json") {
		return nil
	}
	schema, err := s.compiler.Compile("urn:openapi" + content.at("schema").pointer)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}
