package signin

import "testing"

func TestASecretTravelsOnlyOverTLSOrLoopback(t *testing.T) {
	for address, want := range map[string]bool{
		"https://login.example/realm": true, "http://127.0.0.1:9400": true, "http://[::1]/": true, "http://localhost": true,
		"http://login.example": false, "http://localhost.example": false, "http://192.0.2.1": false,
		"https://user:password@login.example": false, "https:///": false, "javascript://localhost/": false, "": false,
	} {
		if secure(address) != want {
			t.Errorf("%q passes: %v", address, !want)
		}
	}
}
