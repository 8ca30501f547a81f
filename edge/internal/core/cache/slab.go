package cache

import "slices"

const (
	pageSize  = 16 << 10
	cellAlign = 16
)

// A ref is the offset of a cell in its shard, in units of cellAlign.
type ref uint32

const none ref = 0

const refSize = 4

// cellSizes rise in small steps through the sizes of usual links, then by an eighth.
var cellSizes = func() (sizes []int) {
	for size := 3 * cellAlign; size < pageSize; {
		sizes = append(sizes, size)
		if size < 512 {
			size += cellAlign
		} else {
			size = (size + size/8) &^ (cellAlign - 1)
		}
	}
	return append(sizes, pageSize)
}()

// A slab hands out cells from pages. The cells of each size are kept dense: a freed cell is
// refilled with the last of its size. So an emptied page can go to any size, and the slab follows
// the mix of sizes as it changes.
type slab struct {
	region
	fresh   int   // offset of the first page never used
	spare   []int // pages given back
	classes []class
	used    int
}

type class struct {
	pages []int
	// filled counts the bytes taken in the last page.
	filled int
}

func classOf(size int) int {
	i, _ := slices.BinarySearch(cellSizes, size)
	return i
}

// take returns a cell of at least size bytes, or none if there is no room.
func (s *slab) take(size int) ref {
	i := classOf(size)
	c, size := &s.classes[i], cellSizes[i]
	if len(c.pages) == 0 || c.filled+size > pageSize {
		switch last := len(s.spare) - 1; {
		case last >= 0:
			c.pages, s.spare = append(c.pages, s.spare[last]), s.spare[:last]
		case s.fresh+pageSize <= s.size:
			c.pages = append(c.pages, s.fresh)
			s.fresh += pageSize
		default:
			return none
		}
		c.filled = 0
	}
	offset := c.pages[len(c.pages)-1] + c.filled
	c.filled += size
	s.used += size
	return ref(offset / cellAlign)
}

// free gives up a cell by copying another over it, and returns where that one was.
func (s *slab) free(at ref, size int) (moved ref) {
	i := classOf(size)
	c, size := &s.classes[i], cellSizes[i]
	page := c.pages[len(c.pages)-1]
	c.filled -= size
	s.used -= size
	moved = ref((page + c.filled) / cellAlign)
	copy(s.cell(at)[:size], s.cell(moved))
	if c.filled == 0 {
		s.spare = append(s.spare, page)
		c.pages, c.filled = c.pages[:len(c.pages)-1], pageSize/size*size
	}
	return moved
}

func (s *slab) cell(at ref) []byte { return s.from(int(at) * cellAlign) }
