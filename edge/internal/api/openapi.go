package api

import (
	"embed"
	"encoding/json"
	"fmt"
	"net/http"

	"go.yaml.in/yaml/v3"
)

// Each feature describes its routes in a file of its own, and together they are the document.
//
//go:embed openapi/*.yaml
var openAPIParts embed.FS

func (s *Server) mountOpenAPI() error {
	doc, err := openAPI(s.cfg.Prefix)
	if err != nil {
		return fmt.Errorf("the OpenAPI document: %w", err)
	}
	s.add(route{method: http.MethodGet, path: "/api/v1/openapi.json", access: public, load: light, handle: func(r *Request) error {
		r.HTTP.Success("application/json", doc)
		return nil
	}})
	return nil
}

func openAPI(prefix string) ([]byte, error) {
	files, err := openAPIParts.ReadDir("openapi")
	if err != nil {
		return nil, err
	}
	doc := map[string]any{}
	if prefix != "" {
		doc["servers"] = []any{map[string]string{"url": prefix}}
	}
	for _, file := range files {
		var part map[string]any
		data, err := openAPIParts.ReadFile("openapi/" + file.Name())
		if err == nil {
			err = yaml.Unmarshal(data, &part)
		}
		if err == nil {
			err = merge(doc, part)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	return json.MarshalIndent(doc, "", "  ")
}

func merge(into, from map[string]any) error {
	for name, value := range from {
		old, taken := into[name]
		if !taken {
			into[name] = value
			continue
		}
		a, _ := old.(map[string]any)
		b, _ := value.(map[string]any)
		if a == nil || b == nil {
			return fmt.Errorf("%s is defined twice", name)
		}
		if err := merge(a, b); err != nil {
			return fmt.Errorf("%s/%w", name, err)
		}
	}
	return nil
}
