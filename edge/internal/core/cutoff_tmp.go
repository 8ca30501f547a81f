package core

// CutOff reports whether the node's region is on its own.
func (c *Core) CutOff() bool { return c.cutOff() }
