package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"hopring/edge/internal/core"
	"hopring/internal/clicks"
	"hopring/internal/hostname"
	"hopring/internal/linkkey"
	"hopring/internal/transfer/exporter"
	"hopring/internal/wire"
)

const (
	totalsTimeout = 45 * time.Second
	// A total holds so much of its links' keys at once, each with keyOverhead. That is some 300,000.
	summedBytes, keyOverhead = 16 << 20, 48
)

func (a *statsAPI) totals(r *Request) error {
	chart, err := a.chart(r)
	if err != nil {
		return err
	}
	list, err := listQuery(r)
	if err != nil {
		return err
	}
	namespace, err := a.filterDomain(r)
	if err != nil {
		return err
	}
	totals := wire.Totals{Owner: list.Owner}
	if totals.Tags, err = listTags(r); err != nil {
		return err
	}
	sum := clicks.NewStats()
	missing, err := a.read(r, core.Rankings, func() (err error) {
		totals.Links, err = a.addUp(r.Ctx, sum, linkkey.Selection{List: a.confine(list, namespace), Tags: totals.Tags}, chart.span)
		if err != nil && totals.Links > 0 && errors.Is(r.Ctx.Err(), context.DeadlineExceeded) {
			return errTooLarge(totals.Links)
		}
		return err
	})
	if err != nil {
		return err
	}
	sum.Fold()
	if totals.Stats = chart.show(sum, missing); namespace != nil {
		totals.Domain = hostname.Shown(*namespace)
	}
	return r.replyStats(totals, func(w io.Writer) error { return exporter.TotalsCSV(w, totals) })
}

// errTooLarge is no 503, which clients would repeat.
func errTooLarge(links int64) error {
	return wire.Problemf(http.StatusGatewayTimeout,
		"the clicks could not be added up within %v, which ended at link %d; choose fewer links or a shorter range, or try when the store is less busy", totalsTimeout, links)
}

// addUp adds the selected links' clicks to sum, and counts the links.
func (a *statsAPI) addUp(ctx context.Context, sum *clicks.Stats, sel linkkey.Selection, s span) (links int64, _ error) {
	keys := new(clicks.Keys)
	flush := func() error {
		if keys.Len() == 0 {
			return nil
		}
		part, err := a.reader.Total(ctx, keys, s.from, s.to)
		if err == nil {
			sum.Add(part)
		}
		keys = new(clicks.Keys)
		return err
	}
	err := a.cfg.Core.ListKeys(ctx, sel, func(flat []byte) error {
		links++
		if keys.Add(flat); keys.Bytes()+keyOverhead*keys.Len() >= a.summedBytes {
			return flush()
		}
		return nil
	})
	if err != nil {
		return links, err
	}
	return links, flush()
}
