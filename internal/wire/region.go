package wire

// The states of a region.
const (
	// RegionUp has a node that answers and keeps up with the journal.
	RegionUp = "up"
	// RegionLagging has nodes that answer, and none that keeps up: it has lost its Cassandra, or a
	// majority of all replicas.
	RegionLagging = "lagging"
	// RegionUnreachable has no node that answers.
	RegionUnreachable = "unreachable"
)

// RingRegion is one region, as the node that answers sees it. An unreachable one has only Name, State and Error.
type RingRegion struct {
	Name  string `json:"name"`
	State string `json:"state"`
	// Error says why a region is unreachable.
	Error string `json:"error,omitempty"`
	// Nodes counts the members of its ring, dead ones too, and Active those that are active and answer.
	Nodes  int `json:"nodes"`
	Active int `json:"active"`
	// RequestRate is that of all its members.
	RequestRate float64 `json:"request_rate"`
	// JournalLag is the highest of its members'.
	JournalLag float64 `json:"journal_lag_seconds"`
	// RoundTrip is how long it took to answer, and 0 for the node's own region.
	RoundTrip float64 `json:"round_trip_seconds"`
	// Appender names the member that appends to the journal for every region. Only the first
	// region that is up has one.
	Appender string `json:"appender,omitempty"`
	// URL is where one of its members serves the API and the console.
	URL string `json:"url,omitempty"`
	// DifferingSettings names the flags, without their dashes, that must be the same in every
	// region and have another value there than at this node.
	DifferingSettings []string `json:"differing_settings,omitempty"`
}
