package faults

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// searchTime is far more than one link's history takes. Running out of it counts as a breach.
const searchTime = time.Minute

// A row is a link in a store that does one thing at a time. Its version is 0 until it is made.
type row struct {
	version           int64
	url               string
	disabled, deleted bool
}

// apply returns what such a store would answer, and the row afterwards.
func (r row) apply(op *Op) (int, row) {
	creates := op.Kind == Generate || op.Kind == Alias
	switch {
	case creates && r.version == 0:
		return http.StatusCreated, row{version: 1, url: op.URL}
	case creates:
		return http.StatusConflict, r
	case r.deleted && op.Kind == Delete:
		return http.StatusNoContent, r
	case r.deleted || r.version == 0:
		return http.StatusNotFound, r
	case op.Kind == Get:
		return http.StatusOK, r
	case op.IfVersion != 0 && op.IfVersion != r.version:
		return http.StatusPreconditionFailed, r
	case op.Kind == Delete:
		return http.StatusNoContent, row{version: r.version + 1, deleted: true}
	}
	return http.StatusOK, row{version: r.version + 1, url: op.URL, disabled: op.Disabled}
}

var model = porcupine.Model{
	Init: func() any { return row{} },
	Step: func(state, input, _ any) (bool, any) {
		op := input.(*Op)
		status, next := state.(row).apply(op)
		shown := row{version: op.Version, url: op.URL, disabled: op.Disabled}
		return op.Failed() || status == op.Status && (status != http.StatusOK || shown == next), next
	},
}

func (c *checker) checkLinearizable(calls []*Op) {
	var history []porcupine.Operation
	for _, op := range calls {
		end := int64(op.End)
		switch {
		case op.Failed() && op.writes():
			// It never returns, so it may be placed after everything else, where it does nothing.
			end = math.MaxInt64
		case op.Failed(), op.Expires && op.Status == http.StatusBadRequest: // by that node's clock it was past
			continue
		}
		history = append(history, porcupine.Operation{Input: op, Call: int64(op.Start), Return: end})
	}
	if c.Verdicts[Linearizable].Checked += len(history); len(history) == 0 {
		return
	}
	if result := porcupine.CheckOperationsTimeout(model, history, searchTime); result != porcupine.Ok {
		c.breach(Linearizable, func() string {
			var text strings.Builder
			for _, op := range calls {
				fmt.Fprint(&text, "\n    ", op)
			}
			return string(result) + text.String()
		})
	}
}
