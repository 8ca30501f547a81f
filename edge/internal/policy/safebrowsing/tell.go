package safebrowsing

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"hopring/edge/internal/core/stops"
	"hopring/store"
)

// toldKind is that of the documents which say, one for each link, that a verdict has been reported for it.
// Without them every sweep would report it again.
func toldKind(destination stops.Digest) string {
	return kind + "/" + hex.EncodeToString(destination[:])
}

// tell reports a link once for each verdict that stops it, or again if the node dies half way.
func (c *Checker) tell(ctx context.Context, link store.Link) error {
	set := c.core.Stops()
	if set.Len(stops.Verdicts) == 0 || !c.cfg.Events.On() {
		return nil
	}
	for _, url := range destinations(link) {
		if set.Threats([]byte(url)) == 0 {
			continue
		}
		v, _ := set.Verdict(stops.DigestOf([]byte(url)))
		sum := sha256.Sum256(fmt.Appendf(nil, "%x %d %q %q", v.Destination, v.At.UnixMilli(), link.Namespace, link.Code))
		id := hex.EncodeToString(sum[:16])
		told, err := c.core.ReadDocument(ctx, toldKind(v.Destination), id)
		if err == nil && told.Version == 0 {
			if err = c.cfg.Events.Blocked(ctx, id, link); err == nil {
				_, err = c.core.ChangeDocument(ctx, told.Kind, id, func(store.Document) ([]byte, error) { return []byte("{}"), nil })
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lift removes verdicts, and what was kept of their reports.
func lift(ctx context.Context, core Core, destinations []stops.Digest) error {
	if len(destinations) == 0 {
		return nil
	}
	if err := core.Lift(ctx, destinations...); err != nil {
		return err
	}
	for _, destination := range destinations {
		err := core.ScanDocuments(ctx, toldKind(destination), func(doc store.Document) error { return core.DeleteDocument(ctx, doc.Kind, doc.Name) })
		if err != nil {
			return err
		}
	}
	return nil
}
