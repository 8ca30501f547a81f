package api

import (
	"encoding/json"
	"path"
	"strings"
	"testing"
)

// A generator of clients names a type after the place where it stands, unless it has a name.
func TestEveryObjectAndEnumHasAName(t *testing.T) {
	var doc map[string]any
	if err := json.Unmarshal(must(openAPI("")), &doc); err != nil {
		t.Fatal(err)
	}
	var walk func(at string, value any)
	walk = func(at string, value any) {
		switch v := value.(type) {
		case []any:
			for _, child := range v {
				walk(at+"/-", child)
			}
		case map[string]any:
			_, isMap := v["additionalProperties"].(map[string]any)
			if (v["properties"] != nil || v["enum"] != nil || isMap) && path.Dir(at) != "/components/schemas" && !strings.HasSuffix(at, "/allOf/-") {
				t.Errorf("%s needs a schema of its own", at)
			}
			for name, child := range v {
				walk(at+"/"+name, child)
			}
		}
	}
	walk("", doc)
}
