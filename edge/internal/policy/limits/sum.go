package limits

import (
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// Sum is equal on nodes that have the same rules in force, however their files are laid out.
func (l *Limiter) Sum() uint64 {
	sum := xxhash.New()
	for _, class := range l.rules() {
		for _, r := range class {
			fmt.Fprintln(sum, r.id)
		}
	}
	return sum.Sum64()
}
