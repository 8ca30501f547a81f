package wire

// What a visitor gets.
const (
	// OutcomeRedirect is one of the link's destinations.
	OutcomeRedirect   = "redirect"
	OutcomeNotStarted = "not_started"
	OutcomeExpired    = "expired"
	OutcomeUsedUp     = "used_up"
	OutcomeDisabled   = "disabled"
	// OutcomeBlocked means that the destination is on the blocklist, or flagged by Safe Browsing.
	OutcomeBlocked = "blocked"
	// OutcomeBadPath means that the path would climb above the destination's.
	OutcomeBadPath = "bad_path"
)

// A Preview says where a visitor would go. Making one spends no click.
type Preview struct {
	Outcome string `json:"outcome"`
	// LongURL is where the visitor ends up, with any forwarded path and query. It is empty for none.
	LongURL string `json:"long_url,omitempty"`
	// ChosenBy is the field that gave LongURL: rules, split, nearest, long_url or fallback_url.
	ChosenBy string `json:"chosen_by,omitempty"`
	// Index is its place in that field, from 0, if that is a list.
	Index *int `json:"index,omitempty"`
	// Blocked says why, for that outcome.
	Blocked *Blocked `json:"blocked,omitempty"`
	// AsksPassword is set if the visitor must give the password first.
	AsksPassword bool `json:"asks_password,omitempty"`
	// Visitor is what the node made of the request.
	Visitor Visitor `json:"visitor"`
}

// A Visitor is all that rules ask about. What is not known is "unknown", or left out.
type Visitor struct {
	Country  string   `json:"country"`
	Language string   `json:"language"`
	System   string   `json:"system"`
	Device   string   `json:"device"`
	Lat      *float64 `json:"lat,omitempty"`
	Lon      *float64 `json:"lon,omitempty"`
}

// RuleTerms says what rules may name, and what the node can tell of a visitor.
type RuleTerms struct {
	Systems []string `json:"systems"`
	Devices []string `json:"devices"`
	// Countries and Positions are false where the node lacks the flags, and refuses links that need them.
	Countries bool `json:"countries"`
	Positions bool `json:"positions"`
}
