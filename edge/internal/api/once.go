package api

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/strategy"
	"hopring/internal/fair"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	maxIdempotencyKey = 255
	// Anonymous callers share an owner, so only chance keeps their keys apart.
	minAnonymousKey = 20
)

// once is one try of a create that has an Idempotency-Key (rule 28).
type once struct {
	*Server
	request *Request
	list    items
	// name stands for the owner and the key, and digest for the route and the body.
	name   string
	digest []byte

	pledge   core.Pledge
	receipts core.Receipts
}

// idempotent reports whether a repeat is safe, whichever node a load balancer gives it to.
func (s *Server) idempotent(r *Request) bool {
	return s.cfg.Core.HasArchive() && s.gate.Check(r.Ctx, feature.Idempotency, false) == nil
}

// openOnce returns nil for a request without a key. A store without an archive cannot keep one, and
// its node passes over the header as the first release does.
func (s *Server) openOnce(r *Request, list items) (*once, error) {
	key, err := r.idempotencyKey()
	if key == "" || err != nil || !s.cfg.Core.HasArchive() {
		return nil, err
	}
	// The key is not stored, so the digest is no help in guessing a password, even with the secret.
	scope := s.keyed(fmt.Appendf(nil, "idempotency %q %q", r.Caller.Owner, key))
	body := hmac.New(sha256.New, scope[16:])
	body.Write([]byte(r.operation))
	for _, item := range list {
		// Spaces and the order of members do not count. An item that is too large to be read counts as it is.
		if canonical := jsontext.Value(bytes.Clone(item)); len(item) <= defaultMaxBody && canonical.Canonicalize() == nil {
			item = canonical
		}
		body.Write(binary.BigEndian.AppendUint32(nil, uint32(len(item))))
		body.Write(item)
	}
	return &once{Server: s, request: r, list: list, name: hex.EncodeToString(scope[:16]), digest: body.Sum(nil)}, nil
}

func (s *Server) keyed(text []byte) []byte {
	secret := s.cfg.Core.Secret()
	mac := hmac.New(sha256.New, secret[:])
	mac.Write(text)
	return mac.Sum(nil)
}

// idempotencyKey takes a key with or without the quotes that the header's specification has.
func (r *Request) idempotencyKey() (string, error) {
	headers := r.HTTP.Request.Header.PeekAll(wire.IdempotencyKey)
	if len(headers) == 0 {
		return "", nil
	}
	key := string(headers[0])
	if len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"' {
		key = key[1 : len(key)-1]
	}
	switch {
	case len(slices.CompactFunc(slices.Clone(headers), bytes.Equal)) > 1:
		return "", wire.Invalidf(wire.IdempotencyKey, "given twice, with different values")
	case key == "" || len(key) > maxIdempotencyKey || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }):
		return "", wire.Invalidf(wire.IdempotencyKey, "must have 1 to %d printable ASCII characters; a UUID will do", maxIdempotencyKey)
	case r.Caller.Owner == "" && len(key) < minAnonymousKey:
		return "", wire.Invalidf(wire.IdempotencyKey, "without an API key it must be random, and have at least %d characters; a UUID will do", minAnonymousKey)
	}
	return key, nil
}

// claim makes the request's pledge, or finds that of an earlier try.
func (o *once) claim() error {
	node, led := o.cfg.Core, false
	if node.GeneratesAlone() && node.Lag() > defaultTimeout {
		return cannotTell(errNoQuorum)
	}
	pledge := func() (any, error) {
		led = true
		return node.MakePledge(o.request.Ctx, o.name, core.Pledge{Digest: o.digest, Tick: o.snowflake.Reserve(node.Now(), len(o.list))}, len(o.list))
	}
	// Tries that meet at this node share one conditional write, as rivals would pre-empt each other.
	held, err, _ := o.pledges.Do(o.name, pledge)
	if !led && errors.Is(err, fair.ErrShare) { // that share may be another key's
		held, err = pledge()
	}
	switch {
	case err != nil && node.CutOff():
		return cannotTell(core.ErrCutOff)
	case err != nil && node.GeneratesAlone() && !node.Current():
		return cannotTell(errNoQuorum)
	case err != nil:
		return err
	case led:
		return o.adopt(held.(core.Pledge))
	}
	return o.adopt(held.(core.Pledge).Repeated())
}

var errNoQuorum = errors.New("this node cannot reach a quorum of the store")

// cannotTell lets a client go on without its key, where generating links needs less of the store than a pledge does.
func cannotTell(cause error) error {
	return wire.Problemf(http.StatusServiceUnavailable, "%v, so it cannot tell a repeat, and has made nothing; "+
		"it can still generate links for a request without this header", cause).In(wire.IdempotencyKey)
}

func (o *once) adopt(p core.Pledge) (err error) {
	if !hmac.Equal(p.Digest, o.digest) {
		return wire.Problemf(http.StatusUnprocessableEntity, "was used for another request in the last 24 hours; give each request a key of its own").In(wire.IdempotencyKey)
	}
	if o.pledge = p; !p.First() {
		o.request.HTTP.Response.Header.Set(wire.Replayed, "true")
		o.receipts, err = o.cfg.Core.ReadReceipts(o.request.Ctx, o.name, p)
	}
	return err
}

// createOne takes the request's draft, or the reason why it has none.
func (o *once) createOne(d draft, refusal error) (link wire.Link, err error) {
	ctx := o.request.Ctx
	if refusal == nil {
		err = o.claim()
	} else if earlier, missing := o.cfg.Core.FindPledge(ctx, o.name); missing == nil {
		err = o.adopt(earlier) // it may have been valid then, as before its expiry
	} else {
		err = refusal // which leaves the key free for the mended request
	}
	if err != nil {
		return link, err
	}
	switch row, err := o.recall(ctx, 0); {
	case err != nil:
		return link, err
	case row != nil:
		return o.replay(ctx, 0, *row, o.asked(0, *row))
	case refusal != nil:
		return link, refusal
	}
	d.once = o
	if link, err = o.create(ctx, d); err != nil {
		return link, err
	}
	return link, o.keepReceipts([]wire.Result{{Link: &link}})
}

// createBatch makes the missing links before it confirms the others, so that a batch which is too much
// for one try gets further with each.
func (o *once) createBatch() ([]wire.Result, error) {
	if err := o.claim(); err != nil {
		return nil, err
	}
	results, rows := make([]wire.Result, len(o.list)), make([]*store.Link, len(o.list))
	b := o.batchFor(o.request, results)
	defer b.wait()
	for i := 0; i < len(rows) && !o.pledge.First(); i++ {
		b.step(i, func(ctx context.Context) (err error) {
			if rows[i], err = o.recall(ctx, i); rows[i] != nil {
				results[i].Status = http.StatusCreated
			}
			return err
		})
	}
	b.wait()
	b.createMissing(o.list, results, o)
	for i, row := range rows {
		if row != nil {
			asked := o.asked(i, *row)
			b.start(i, func(ctx context.Context) error {
				link, err := o.replay(ctx, i, *row, asked)
				results[i].Link = &link
				return err
			})
		}
	}
	b.wait()
	return results, o.keepReceipts(results)
}

// propose returns the same codes in every try, for any strategy but hash.
func (o *once) propose(kind string, i, salt int) string {
	if kind != "random" && kind != "snowflake" {
		return o.pledge.Codes[i]
	}
	noise := strategy.Noise(o.keyed(fmt.Appendf(nil, "noise %x %d %d", o.digest, o.pledge.Nonce(i), salt)))
	if kind == "random" {
		return noise.Random()
	}
	return noise.Snowflake(o.pledge.Tick + uint64(i))
}

// insert stores link i, unless another try has.
func (o *once) insert(ctx context.Context, i int, link store.Link) (store.Link, error) {
	write := func(ctx context.Context, link store.Link) (store.Link, error) {
		return o.cfg.Core.CreatePledged(ctx, o.pledge, i, link)
	}
	if o.pledge.First() && link.Code == o.pledge.Codes[i] {
		return write(ctx, link) // a plain write has no rivals
	}
	made, err := o.createNamed(ctx, link, write)
	if taken, ok := errors.AsType[*core.TakenError](err); ok && taken.Link.CreateNonce == o.pledge.Nonce(i) {
		return taken.Link, nil
	}
	return made, err
}
