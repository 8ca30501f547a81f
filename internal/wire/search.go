package wire

// SuggestionsPath is where the API completes what is being typed.
const SuggestionsPath = "/api/v1/suggestions"

// The kinds of Suggestion.
const (
	KindAlias = "alias"
	KindTag   = "tag"
)

// Suggestions are in order, the most clicked first.
type Suggestions struct {
	Suggestions []Suggestion `json:"suggestions"`
}

// A Suggestion is an alias or a tag. Only an alias has a Domain, which is as in Link, and a ShortURL.
type Suggestion struct {
	Kind     string `json:"kind"`
	Text     string `json:"text"`
	Domain   string `json:"domain,omitempty"`
	ShortURL string `json:"short_url,omitempty"`
	// Query is what a search takes for it.
	Query string `json:"q"`
}
