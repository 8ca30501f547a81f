package embedded

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
	"pgregory.net/rapid"

	"hopring/internal/author"
	"hopring/internal/testkit/storetest"
	"hopring/store"
)

func TestRecordRoundTrip(t *testing.T) {
	instant := rapid.Map(rapid.Int64Range(zeroMillis, 253402300799999), func(ms int64) time.Time { return time.UnixMilli(ms).UTC() })
	choices := storetest.FullLink(t).Choices
	rapid.Check(t, func(t *rapid.T) {
		var want store.Link
		// Filling by reflection makes this fail when Link gains a field that the row lacks.
		for field, value := range reflect.ValueOf(&want).Elem().Fields() {
			switch v := value.Addr().Interface().(type) {
			case *time.Time:
				*v = instant.Draw(t, field.Name)
			case *[]string:
				*v = append(*v, rapid.SliceOf(rapid.String()).Draw(t, field.Name)...)
			case *store.Key:
				*v = rapid.Make[store.Key]().Draw(t, field.Name)
			case *string:
				*v = rapid.String().Draw(t, field.Name)
			case *bool:
				*v = rapid.Bool().Draw(t, field.Name)
			case *store.Choices:
				if rapid.Bool().Draw(t, field.Name) {
					*v = choices
				}
			default:
				value.Set(reflect.ValueOf(rapid.Int64().Draw(t, field.Name)).Convert(field.Type))
			}
		}
		want.UpdatedBy = fmt.Sprintf("%q", want.UpdatedBy) // an id is one line
		packed := want
		author.Pack(&packed)
		got, err := parseLink(row{appendLinkKey(nil, want.Key), encode(linkFields(&packed)...)})
		if err != nil || !reflect.DeepEqual(got, storedLink{Link: want}) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestEditKeepsFieldsOfALaterRelease(t *testing.T) {
	s, l := open(t, t.TempDir()), testLink(0)
	key := appendLinkKey(nil, l.Key)
	later := encode(append(linkFields(&l), new("password"), new(int64(7)))...)
	check(t, s.update(t.Context(), func(tx *bolt.Tx) error { return linksBucket.put(tx, key, later) }))
	wantLinks(t, s, 0, 1)

	next := l
	next.Version, next.Title = 2, "Edited"
	_, err := s.Update(t.Context(), l, next)
	check(t, err)
	var password string
	var limit int64
	_, err = view(t.Context(), s, func(tx *bolt.Tx) ([]byte, error) {
		value, err := linksBucket.get(tx, key)
		check(t, err)
		return decode(value, append(linkFields(&l), &password, &limit)...)
	})
	if err != nil || l.Title != "Edited" || password != "password" || limit != 7 {
		t.Errorf("got %q, %q, %d, %v", l.Title, password, limit, err)
	}
}

func FuzzParseLink(f *testing.F) {
	l := testLink(1)
	l.Tags = []string{"a", ""}
	f.Add(appendLinkKey(nil, l.Key), encode(append(linkFields(&l), new("later"))...))
	f.Fuzz(func(t *testing.T, key, value []byte) {
		first, err := parseLink(row{key, value})
		if err != nil {
			return
		}
		again, err := parseLink(row{key, append(encode(linkFields(&first.Link)...), first.unknown...)})
		if err != nil || !reflect.DeepEqual(again, first) {
			t.Errorf("%+v was rewritten as %+v, %v", first, again, err)
		}
	})
}
