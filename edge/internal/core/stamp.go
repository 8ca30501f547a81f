package core

import (
	"encoding/binary"
	"math"
	"time"

	"hopring/edge/internal/core/journal"
)

// A stamp goes with every link that a node sends to a peer. It is taken before the link is read,
// and says that the link reflects every change up to the cursor (rule 6).
//
//	cursor 16 | lag 4 (ms)
type stamp struct {
	cursor journal.Cursor
	lag    time.Duration
}

const stampSize = cursorSize + 4

func (c *Core) appendStamp(dst []byte) []byte {
	lag := min(c.syncs.Lag().Milliseconds(), math.MaxUint32)
	return binary.LittleEndian.AppendUint32(appendCursor(dst, c.view.cachedAsOf()), uint32(lag))
}

func readStamp(data []byte) stamp {
	return stamp{readCursor(data), time.Duration(binary.LittleEndian.Uint32(data[cursorSize:])) * time.Millisecond}
}

// trusts reports whether a link from a peer is as fresh as this node's own cache would be. It needs
// the view's lock held.
func (c *Core) trusts(s stamp, key []byte, target Target) bool {
	if !c.view.complete || c.view.outdates(key, target) {
		return false
	}
	if s.cursor.Next <= c.view.cursor.Next {
		return c.view.recent.Covers(s.cursor)
	}
	// A peer that is ahead, yet last synced well before this node did, follows a journal that has
	// since been restored.
	return s.lag < c.syncs.Lag()+maxLag
}
