package bench

import "time"

const reportFormat = 1

// Report is the result of a run, and the document that --json prints. Latencies are in
// milliseconds, offsets in seconds from Started, and rates in a second.
type Report struct {
	Format   int       `json:"format"`
	Started  time.Time `json:"started"`
	Settings Settings  `json:"settings"`
	// Passed is true if there are no Failures.
	Passed      bool     `json:"passed"`
	Failures    []string `json:"failures"`
	Notes       []string `json:"notes"`
	Interrupted bool     `json:"interrupted"`

	Seconds float64 `json:"seconds"`
	// Rate counts answers, right or not.
	Rate     float64       `json:"rate"`
	Counts   Counts        `json:"counts"`
	Statuses map[int]int64 `json:"statuses"`
	// Examples describe the first few failures of each kind.
	Examples []string `json:"examples"`
	Reads    Latency  `json:"reads"`
	Writes   Latency  `json:"writes"`
	// EditDelay is the longest that an acknowledged edit was seen not to show.
	EditDelay float64 `json:"edit_delay_ms"`
	// Sent is the number of requests that went to each of Settings.Targets.
	Sent    []int64 `json:"sent"`
	Harness Harness `json:"harness"`
	// Nodes are those whose metrics showed lookups. HitRatio and StoreReads cover them all.
	Nodes      []Node  `json:"nodes"`
	HitRatio   float64 `json:"hit_ratio"`
	StoreReads int64   `json:"store_reads"`

	Samples []Sample `json:"samples"`
	Marks   []Mark   `json:"marks"`
	Search  *Search  `json:"search,omitempty"`
	Steps   []Step   `json:"steps,omitempty"`
	// Runs are there if the run was repeated. The rest of the report then covers them all together.
	Runs []*Report `json:"runs,omitempty"`
}

// Settings are what must be equal for two runs to be comparable.
type Settings struct {
	Targets       []string `json:"targets"`
	Workload      string   `json:"workload"`
	Seed          uint64   `json:"seed"`
	Links         int      `json:"links"`
	ZipfExponent  float64  `json:"zipf,omitempty"`
	ReadsPerWrite int      `json:"reads_per_write,omitempty"`
	Connections   int      `json:"connections"`
	Rate          float64  `json:"rate,omitempty"`
	RampTo        float64  `json:"ramp_to,omitempty"`
	Speed         float64  `json:"speed,omitempty"`

	NewConnections bool `json:"new_connections,omitempty"`
	// Headers are the names of the extra ones. Their values may be secret.
	Headers []string `json:"headers,omitempty"`
}

// Counts sorts requests by what became of them. Requests is the sum of the rest.
type Counts struct {
	Requests int64 `json:"requests"`
	Right    int64 `json:"right"`
	// Guessed are random codes of a flood that were links.
	Guessed int64 `json:"guessed"`

	WrongDestination int64 `json:"wrong_destination"`
	// False404 includes a 410 for a live link.
	False404 int64 `json:"false_404"`
	// Stale redirects were asked for more than a second after an edit replaced them.
	Stale int64 `json:"stale"`

	BadStatus int64 `json:"bad_status"`
	Timeouts  int64 `json:"timeouts"`
	Transport int64 `json:"transport_errors"`
	// Unsent requests found no free connection within the timeout.
	Unsent int64 `json:"unsent"`
	// WrittenOff are failures at a node that a scenario had killed or frozen.
	WrittenOff int64 `json:"written_off"`
}

// Wrong counts the answers that were untrue.
func (c Counts) Wrong() int64 { return c.WrongDestination + c.False404 + c.Stale }

// Failed counts the requests that got no answer or a refusal.
func (c Counts) Failed() int64 { return c.BadStatus + c.Timeouts + c.Transport + c.Unsent }

// Latency counts from the planned send in an open loop, and from the send in a closed one. It
// includes timeouts and unsent requests, at the time that they had waited.
type Latency struct {
	Count int64   `json:"count"`
	Mean  float64 `json:"mean_ms"`
	P50   float64 `json:"p50_ms"`
	P90   float64 `json:"p90_ms"`
	P99   float64 `json:"p99_ms"`
	P999  float64 `json:"p999_ms"`
	P9999 float64 `json:"p9999_ms"`
	Max   float64 `json:"max_ms"`
	// Histogram is in microseconds, in HdrHistogram's compressed V2 encoding and Base64.
	Histogram string `json:"hdr_histogram,omitempty"`
}

// Harness tells how the load generator itself fared.
type Harness struct {
	// Cores is the CPU that it used, of the MaxCores that it may use.
	Cores         float64 `json:"cores"`
	MaxCores      int     `json:"max_cores"`
	CPUPerRequest float64 `json:"cpu_us_per_request"`
	// LateP99 is how late it released its planned sends.
	LateP99 float64 `json:"late_p99_ms"`
	// Bottleneck means that the figures show the harness's limit rather than the server's.
	Bottleneck bool `json:"bottleneck"`
}

// Node is what one node's metrics grew by.
type Node struct {
	Ops        string  `json:"ops"`
	Lookups    int64   `json:"lookups"`
	StoreReads int64   `json:"store_reads"`
	CPUSeconds float64 `json:"cpu_seconds"`
}

// Sample covers the time from the sample before it. Its latencies are those of reads.
type Sample struct {
	At   float64 `json:"at"`
	Rate float64 `json:"rate"`
	// Planned is the rate that an open loop asked for.
	Planned float64 `json:"planned,omitempty"`
	P50     float64 `json:"p50_ms"`
	P99     float64 `json:"p99_ms"`
	Max     float64 `json:"max_ms"`
	Wrong   int64   `json:"wrong"`
	Failed  int64   `json:"failed"`
	// HitRatio is nil if the nodes' metrics showed no lookups.
	HitRatio   *float64 `json:"hit_ratio"`
	StoreReads float64  `json:"store_reads_per_second"`
}

// Mark is an event on the plots.
type Mark struct {
	At    float64 `json:"at"`
	Label string  `json:"label"`
}

// Search gives the highest Rate that kept P99, or 0. The rest of its report is that of the trial.
type Search struct {
	P99    float64 `json:"p99_ms"`
	Rate   float64 `json:"rate"`
	Trials []Trial `json:"trials"`
}

// Trial is one rate that a search tried.
type Trial struct {
	Rate         float64 `json:"rate"`
	P99          float64 `json:"p99_ms"`
	Failed       int64   `json:"failed"`
	Held         bool    `json:"held"`
	HarnessBound bool    `json:"harness_bound"`
}

// Step is one change to the ring, and the time after it in which every link was asked for.
type Step struct {
	Name string `json:"name"`
	// The steady start, and the return of a node after a Fault, are neither.
	Planned bool    `json:"planned"`
	Fault   bool    `json:"fault"`
	At      float64 `json:"at"`
	// Took is how long the node needed to turn ready or to exit.
	Took   float64 `json:"took"`
	Counts Counts  `json:"counts"`
	// Moved is the number of links, all cached, that changed owner.
	Moved int `json:"moved"`
	// StoreReads leaves out what the step's writes would have caused in a steady ring.
	StoreReads int64   `json:"store_reads"`
	P99        float64 `json:"p99_ms"`
	// Recovery is the time from the step's start until p99 was back to normal, or -1.
	Recovery float64 `json:"recovery"`
}
