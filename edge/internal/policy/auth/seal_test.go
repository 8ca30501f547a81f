package auth

import "testing"

func FuzzUnwrap(f *testing.F) {
	seal := Seal{Node: new(world), Settings: "settings"}
	wrapped, err := seal.Wrap("session", "ann")
	if err != nil {
		f.Fatal(err)
	}
	for purpose, other := range map[string]Seal{"ticket": seal, "session": {Node: seal.Node}} {
		text, _ := other.Wrap(purpose, "ann") // as above
		if text == wrapped {
			f.Errorf("%+v gives the same for a %s", other, purpose)
		}
		f.Add(text)
	}
	f.Add(wrapped)
	f.Add(wrapped + "=")
	f.Add(wrapped[:len(wrapped)-43])
	f.Fuzz(func(t *testing.T, text string) {
		var got string
		if ok := seal.Unwrap("session", text, &got); ok != (text == wrapped) || ok != (got == "ann") {
			t.Errorf("%q gives %q, %v", text, got, ok)
		}
	})
}
