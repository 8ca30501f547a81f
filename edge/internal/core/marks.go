package core

import (
	"hopring/edge/internal/core/journal"
	"hopring/internal/linkkey"
	"hopring/store"
)

// Among several regions, the filter also has a mark for each row that has changed since it was made
// (rule 21). These start a mark's item. A block's has a second NUL there.
const editMark, revocationMark = "\x00e", "\x00r"

// mark needs the view's lock held.
func (c *Core) mark(e journal.Entry) {
	switch {
	case c.regions == nil:
	case e.Type == journal.Code && e.Number > 1:
		c.view.filter.Add([]byte(editMark + e.Text))
	case e.Type == journal.Revocation:
		c.view.filter.Add([]byte(revocationMark + e.Text))
	}
}

// mayHaveMark needs the view's lock held. A filter that is incomplete may lack any mark.
func (v *view) mayHaveMark(kind string, name []byte) bool {
	return !v.complete || v.filter.Has(append([]byte(kind), name...))
}

// mayBeEdited needs the view's lock held.
func (c *Core) mayBeEdited(key []byte) bool {
	return c.regions != nil && c.view.mayHaveMark(editMark, key)
}

func (c *Core) mayBeRevoked(id string) bool {
	c.view.RLock()
	defer c.view.RUnlock()
	return c.view.mayHaveMark(revocationMark, []byte(id))
}

// KnowsEdit is false for a link that needs a mark and has none.
func (c *Core) KnowsEdit(link store.Link) bool {
	return c.regions == nil || link.Version <= 1 || c.view.has([]byte(editMark+linkkey.Flatten(link.Key)))
}
