package client

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"hopring/internal/wire"
)

// Import stores a batch of records, and returns a result for each.
func (c *Client) Import(ctx context.Context, batch wire.ImportBatch) ([]wire.ImportResult, error) {
	var out wire.ImportResults
	if err := c.Call(ctx, Request{Method: http.MethodPost, Path: "/api/v1/import", Body: batch, Repeatable: true}, &out); err != nil {
		return nil, err
	}
	if len(out.Results) != len(batch.Links) {
		return nil, fmt.Errorf("%s gave %d results for %d links", c.server, len(out.Results), len(batch.Links))
	}
	for _, r := range out.Results {
		if (r.Error == nil) != (r.Status/100 == 2) {
			return nil, fmt.Errorf("%s gave a malformed result for an import", c.server)
		}
	}
	return out.Results, nil
}

// Adopt gives the store part of another installation. One that has links of its own answers 409.
func (c *Client) Adopt(ctx context.Context, part wire.Adoption) error {
	return c.Call(ctx, Request{Method: http.MethodPost, Path: "/api/v1/import/installation", Body: part, Repeatable: true}, nil)
}

// Export streams an export in JSON Lines. Only an admin may ask for the secrets.
func (c *Client) Export(ctx context.Context, secrets bool) (io.ReadCloser, error) {
	return c.Open(ctx, Request{Method: http.MethodGet, Path: fmt.Sprintf("/api/v1/export?secrets=%t", secrets)})
}
