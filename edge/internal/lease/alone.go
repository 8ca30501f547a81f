package lease

// Alone says, before the first use, that the store has no other node. The lease is then taken at once
// after a crash, as its holder can only have been this node's last run.
func (l *Lease[State]) Alone() { l.id = "alone" }
