package api

import (
	"context"
	"errors"
	"slices"

	strict "github.com/go-json-experiment/json"
	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/core"
	"hopring/edge/internal/policy/validate"
	"hopring/edge/internal/web/visit"
	"hopring/internal/wire"
	"hopring/store"
)

// foresee returns where link i is, if no code was in its way. It makes none of a create's checks, since
// what passed them at the first try may fail them now.
func (o *once) foresee(i int) (namespace string, codes []string) {
	var in struct {
		Alias    *string `json:"custom_alias"`
		Strategy string  `json:"strategy"`
		Domain   string  `json:"domain"`
	}
	err := strict.Unmarshal(o.list[i], &in)
	if err == nil && in.Domain != "" {
		namespace, err = o.namespaceOf("domain", in.Domain)
	}
	switch {
	case err != nil || in.Strategy == "hash":
		return namespace, nil
	case in.Alias == nil:
		return namespace, []string{o.propose(in.Strategy, i, 0)}
	}
	alias, err := validate.Alias(*in.Alias)
	if err != nil {
		return namespace, nil
	}
	return namespace, slices.Compact([]string{alias, norm.NFC.String(visit.LowerCase(*in.Alias))})
}

// recall returns the row that an earlier try has for link i, or nil.
func (o *once) recall(ctx context.Context, i int) (*store.Link, error) {
	if o.pledge.First() {
		return nil, nil
	}
	namespace, codes := o.foresee(i)
	told, answered := o.receipts[i]
	if answered {
		codes = []string{told}
	}
	for _, code := range codes {
		switch row, err := o.cfg.Core.ReadBack(ctx, store.Key{Namespace: namespace, Code: code}); {
		case err == nil && (answered || row.CreateNonce == o.pledge.Nonce(i)):
			return &row, nil
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return nil, err
		}
	}
	return nil, nil
}

// asked returns what link i asks for, if its row is one that the hash strategy found. Like a draft, it
// is for the request's own goroutine.
func (o *once) asked(i int, row store.Link) *store.Link {
	if row.CreateNonce == o.pledge.Nonce(i) || row.Owner != o.request.owner() {
		return nil
	}
	d, err := o.draft(o.request, o.list[i])
	if err != nil {
		return nil
	}
	return &d.link
}

// replay shows a row that recall has found, once it has done what the earlier try may not have lived to.
func (o *once) replay(ctx context.Context, i int, row store.Link, asked *store.Link) (_ wire.Link, err error) {
	ours := row.CreateNonce == o.pledge.Nonce(i)
	if _, answered := o.receipts[i]; ours && !answered && row.Version == 1 {
		// This changes no row, but adds any entry that the lists or the journal lack.
		if row, err = o.insert(ctx, i, row); err == nil && o.chained(row) {
			err = o.recheckChain(ctx, row)
		}
	} else if ours && row.Code == o.pledge.Codes[i] {
		err = o.cfg.Core.LogGenerated(ctx, row)
	}
	shown := o.showMade(o.request, row)
	if shown.Existed = !ours; asked != nil {
		shown.Differs = o.differences(*asked, row)
	}
	return shown, err
}

// keepReceipts records the codes that a repeat could not work out. Those of the hash strategy depend on
// the owner's other links, which may have changed by then.
func (o *once) keepReceipts(results []wire.Result) error {
	fresh := core.Receipts{}
	for i, result := range results {
		if link := result.Link; link != nil && link.Code != o.pledge.Codes[i] && o.receipts[i] == "" {
			if _, codes := o.foresee(i); !slices.Contains(codes, link.Code) {
				fresh[i] = link.Code
			}
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	return o.cfg.Core.AddReceipts(o.request.Ctx, o.name, o.pledge, fresh)
}
