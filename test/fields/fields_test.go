// Package fields sends a link with every field set along each way that a link can go. A new field
// of store.Link must survive them all, unless it is excused here. The stores' own conformance suite
// does the same for their reads and writes.
package fields

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hopring/edge"
	"hopring/internal/client"
	"hopring/internal/feature"
	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/storetest"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/transfer/backup"
	"hopring/internal/transfer/exporter"
	"hopring/internal/transfer/importer"
	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/embedded"
)

var (
	// These belong to a write, go by another name, or are the node's own notes.
	internal = []string{"UpdatedAt", "UpdatedBy", "UpdatedByName", "CreateNonce", "EditNonce", "Namespace", "Requires", "FormerURLs"}
	// A deleted link is not shown, the statistics show its imported clicks, and its code is its alias. Of a
	// password and a limit, a link shows only has_password and clicks_left.
	notShown = append([]string{"Deleted", "ImportedClicks", "Alias", "PasswordHash", "SpentClicks"}, internal...)
	// The node chooses these.
	notSet = append([]string{"Code", "Owner", "CreatedAt", "Version"}, notShown...)
	// Only an edit disables or locks a link.
	notCreated = append([]string{"Disabled", "Locked"}, notSet...)
	// A deleted link keeps these, none of which says anything about a person.
	notErased = []string{"Code", "Owner", "CreatedAt", "ExpiresAt", "Disabled", "Deleted", "Alias", "RedirectStatus", "ForwardQuery", "ForwardPath", "Version", "ImportedClicks"}
)

const adminKey = "an-admin-key-for-the-field-tests"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// members returns a link's fields as JSON would have them, but for those left out.
func members(t *testing.T, link store.Link, without []string) map[string]any {
	all := map[string]any{}
	for _, field := range reflect.VisibleFields(reflect.TypeOf(link)) {
		if !field.Anonymous && !slices.Contains(without, field.Name) {
			all[strings.ToLower(wordStart.ReplaceAllString(field.Name, "${1}_$2"))] = reflect.ValueOf(link).FieldByIndex(field.Index).Interface()
		}
	}
	return asMembers(t, all)
}

func text(t *testing.T, v any) string {
	data, err := json.Marshal(v)
	check(t, err)
	return string(data)
}

func asMembers(t *testing.T, v any) (m map[string]any) {
	check(t, json.Unmarshal([]byte(text(t, v)), &m))
	return m
}

// same compares the members that want has.
func same(t *testing.T, what string, got, want map[string]any) {
	t.Helper()
	for name := range want {
		if diff := cmp.Diff(want[name], got[name]); diff != "" {
			t.Errorf("%s does not survive %s (-want +got):\n%s", name, what, diff)
		}
	}
}

func row(t *testing.T, s store.Store, key store.Key) store.Link {
	t.Helper()
	link, err := s.GetQuorum(t.Context(), key)
	check(t, err)
	return link
}

// serve starts a node, whose every exchange is held to the OpenAPI document.
func serve(t *testing.T, s store.Store) (apitest.Caller, *client.Client) {
	node, err := edge.Start(t.Context(), edge.Config{Store: s, API: edge.APIConfig{AdminKey: adminKey},
		Policy: edge.PolicyConfig{TrustedProxies: []string{"127.0.0.1"}},
		Clicks: edge.ClicksConfig{CountryHeader: "Country", LatitudeHeader: "Lat", LongitudeHeader: "Lon"},
	})
	check(t, err)
	transport := new(http.Transport)
	c, err := client.New(node.URL(), adminKey)
	check(t, err)
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		c.Close()
		check(t, node.Shutdown(context.Background()))
	})
	return apitest.New(t, transport, node.URL(), adminKey), c
}

func openEmbedded(t *testing.T) store.Store {
	s, err := embedded.Open(t.TempDir())
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// Without a feature, a field would be accepted beside earlier nodes, and exported in a version from
// which the first release's importer drops it.
func TestEveryLaterFieldBelongsToAFeature(t *testing.T) {
	first := strings.Fields(`Code Owner LongURL CreatedAt UpdatedAt ExpiresAt Disabled Deleted Alias RedirectStatus Title Tags
		ForwardQuery Requires ImportedClicks Version CreateNonce EditNonce`)
	// An author is in no export, and a store that cannot keep one goes without.
	first = append(first, "UpdatedBy", "UpdatedByName")
	full := reflect.ValueOf(storetest.FullLink(t))
	for _, field := range slices.DeleteFunc(reflect.VisibleFields(full.Type()), func(f reflect.StructField) bool { return f.Anonymous }) {
		var link store.Link
		reflect.ValueOf(&link).Elem().FieldByIndex(field.Index).Set(full.FieldByIndex(field.Index))
		if used := feature.Known.UsedBy(link).Names(); (used == nil) != slices.Contains(first, field.Name) {
			t.Errorf("a link with only %s uses the features %q", field.Name, used)
		}
	}
}

func TestOnTheEmbeddedStore(t *testing.T) { everyWay(t, openEmbedded) }

func TestOnCassandra(t *testing.T) {
	testcassandra.Hosts(t)
	everyWay(t, func(t *testing.T) store.Store { return testcassandra.Open(t, testcassandra.Config(t)) })
}

func everyWay(t *testing.T, open func(*testing.T) store.Store) {
	s, full := open(t), storetest.FullLink(t)
	plain := full
	plain.Namespace, plain.Requires = "", []string{feature.Rules.Name}
	// The API takes a split or places, and not both.
	placed := plain
	plain.Nearest, placed.Split, placed.Code = nil, nil, "placed"
	for _, link := range []store.Link{plain, placed} {
		_, err := s.Insert(t.Context(), link)
		check(t, err)
	}
	api, c := serve(t, s)

	t.Run("the API", func(t *testing.T) {
		api := api
		api.T = t
		throughTheAPI(t, api, c, s, plain)
		throughTheAPI(t, api, c, s, placed)
	})

	t.Run("export and import", func(t *testing.T) {
		export, err := c.Export(t.Context(), true)
		check(t, err)
		defer export.Close()
		var file strings.Builder
		_, err = exporter.Copy(exporter.JSONLines(&file), export)
		check(t, err)

		to := open(t)
		_, there := serve(t, to)
		reader, err := importer.NewReader(importer.Options{})
		check(t, err)
		opened, err := reader.Open(t.Context(), strings.NewReader(file.String()))
		check(t, err)
		run := importer.Run{Client: there, Note: func(string) {}, Report: func(results []importer.Result) (err error) {
			for _, result := range results {
				if result.Outcome != importer.Imported {
					t.Errorf("%+v", result)
				}
			}
			return nil
		}}
		check(t, run.Import(t.Context(), opened))
		check(t, s.ScanLinks(t.Context(), func(link store.Link) error {
			same(t, "an export", members(t, row(t, to, link.Key), nil), members(t, link, internal))
			return nil
		}))
	})

	t.Run("backup and restore", func(t *testing.T) {
		_, err := s.Insert(t.Context(), full)
		check(t, err)
		file, to := filepath.Join(t.TempDir(), "backup"), open(t)
		check(t, backup.Save(t.Context(), s, file, edge.Reindex, func(int) {}))
		_, err = backup.Load(t.Context(), to, file, edge.Reindex, edge.Load, func(int) {})
		check(t, err)
		for _, want := range []store.Link{full, plain} {
			if diff := cmp.Diff(want, row(t, to, want.Key)); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		}
	})
}

func throughTheAPI(t *testing.T, api apitest.Caller, c *client.Client, s store.Store, full store.Link) {
	stored := func(code string) map[string]any { return members(t, row(t, s, store.Key{Code: code}), nil) }
	var shown map[string]any
	api.Do("GET", wire.LinkPath(full.Code), "").Want(200).Into(&shown)
	same(t, "a read", shown, members(t, full, notShown))
	same(t, "a read", shown, map[string]any{"has_password": true, "clicks_left": float64(full.MaxClicks - full.SpentClicks), "password_hash": nil})

	body := members(t, full, notCreated)
	made := api.Create(text(t, body))
	same(t, "a create", stored(made.Code), body)
	var in wire.NewLink
	check(t, json.Unmarshal([]byte(text(t, body)), &in))
	made, err := c.Create(t.Context(), in)
	check(t, err)
	same(t, "the client", asMembers(t, made), body)

	code := api.Create(`{"long_url":"https://example.com/"}`).Code
	bare, patch := members(t, row(t, s, store.Key{Code: code}), notSet), members(t, full, notSet)
	api.Do("PATCH", wire.LinkPath(code), text(t, patch)).Want(200)
	same(t, "an edit", stored(code), patch)
	api.Do("PATCH", wire.LinkPath(code), `{}`).Want(200)
	same(t, "an edit of something else", stored(code), patch)

	nulls := maps.Clone(patch)
	for name := range nulls {
		nulls[name] = nil
	}
	nulls["long_url"] = bare["long_url"]
	api.Do("PATCH", wire.LinkPath(code), text(t, nulls)).Want(200)
	same(t, "being cleared", stored(code), bare)

	full.Code += "-to-be-deleted"
	_, err = s.Insert(t.Context(), full)
	check(t, err)
	api.Do("DELETE", wire.LinkPath(full.Code), "").Want(204)
	same(t, "being erased", stored(full.Code), members(t, store.Link{}, append(notErased, internal...)))
}
