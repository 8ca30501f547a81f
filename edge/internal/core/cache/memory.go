package cache

// A region is one shard's share of the memory. The shards' pages alternate, so a cache that is
// partly full uses one dense stretch, which huge pages can cover without waste.
type region struct {
	memory []byte
	// stride is the distance from one of the region's pages to its next.
	stride int
	size   int
}

// from returns the memory at an offset in the region. It is the region's up to the end of the page.
func (r *region) from(offset int) []byte {
	return r.memory[int(uint(offset)/pageSize)*r.stride+offset&(pageSize-1):]
}
