package wire

import "encoding/json"

// BatchEditPath takes an EditBatch, and answers with BatchResults.
const BatchEditPath = "/api/v1/batch/edit"

// EditBatch changes several links, each on its own.
type EditBatch struct {
	URLs []Edit `json:"urls"`
}

// An Edit has a Patch, or deletes its link.
type Edit struct {
	Code   string          `json:"code"`
	Domain string          `json:"domain,omitempty"`
	Patch  json.RawMessage `json:"patch,omitempty"`
	Delete bool            `json:"delete,omitempty"`
	// Version, unless it is 0, is the one that the link must have.
	Version int64 `json:"version,omitempty"`
}
