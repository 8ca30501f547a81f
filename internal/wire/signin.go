package wire

// The routes of signing in and out.
const (
	SignInPath   = "/api/v1/sign-in"
	SessionPath  = "/api/v1/session"
	SessionsPath = "/api/v1/sessions"
)

// SignInOffer says how else than with a key someone can sign in.
type SignInOffer struct {
	// Provider is the issuer's host, or empty if there is none.
	Provider string `json:"provider"`
}

// NewSignIn asks to sign in.
type NewSignIn struct {
	ConsoleURL string `json:"console_url"`
}

// SignInStart sends a browser to the provider, with a ticket to keep meanwhile.
type SignInStart struct {
	URL    string `json:"url"`
	Ticket string `json:"ticket"`
}

// SignInEnd is that ticket, with what the browser has brought back.
type SignInEnd struct {
	Ticket string `json:"ticket"`
	Code   string `json:"code"`
	State  string `json:"state"`
}
