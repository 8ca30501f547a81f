package region

// Status is what hopring store regions status finds in a keyspace.
type Status struct {
	// Enabled is set if the keyspace is in the mode for several regions.
	Enabled bool `json:"enabled"`
	// Regions are the datacenters that have replicas, in the order of --regions if that is recorded.
	Regions []Replicas `json:"regions"`
	// The rest is set only if Enabled.

	// Ordered is set once an order is recorded for these regions.
	Ordered bool `json:"ordered"`
	// Filled is false while the datacenter that was asked has yet to be rebuilt.
	Filled bool `json:"filled"`
	// NoMajority says why a majority of all replicas does not answer, and NotEverywhere why one in
	// every region does not.
	NoMajority    string `json:"no_majority,omitempty"`
	NotEverywhere string `json:"not_everywhere,omitempty"`
}

// Replicas are those of one region.
type Replicas struct {
	Name     string `json:"name"`
	Replicas int    `json:"replicas"`
}
