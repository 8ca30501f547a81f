package hostname

import "testing"

func FuzzPlainHostAgreesWithBrowsers(f *testing.F) {
	for _, seed := range []string{"A.example:80/x", "1.2.3.4", "01.2.3.4", "a.0x1", "a.b.?", "a:1@b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		want := parsedHost("http://" + rest)
		if got, ok := plainHost(nil, []byte("http://"+rest)); ok && want != "" && string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
