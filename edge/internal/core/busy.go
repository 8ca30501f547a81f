package core

// Busy reports whether links are being written, or visitors have left little room at the store. Work
// that needs CPU, and no turn, should then go slowly.
func (c *Core) Busy() bool { return c.turns.Usage().Held > 0 || c.room.get(false) < c.room.most }
