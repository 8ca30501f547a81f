package clicks

// Keys are many links' flat keys, in memory that the garbage collector need not look through.
type Keys struct {
	packed []byte
	ends   []uint32
}

// KeysOf returns those that are given.
func KeysOf(flat ...string) *Keys {
	k := new(Keys)
	for _, key := range flat {
		k.Add([]byte(key))
	}
	return k
}

// Add copies a key.
func (k *Keys) Add(flat []byte) {
	k.packed = append(k.packed, flat...)
	k.ends = append(k.ends, uint32(len(k.packed)))
}

// Len counts the keys.
func (k *Keys) Len() int { return len(k.ends) }

// Bytes is the length of them all.
func (k *Keys) Bytes() int { return len(k.packed) }

// At returns the key that was added after i others.
func (k *Keys) At(i int) []byte {
	if i == 0 {
		return k.packed[:k.ends[0]]
	}
	return k.packed[k.ends[i-1]:k.ends[i]]
}

// Strings returns a copy.
func (k *Keys) Strings() []string {
	all, start, flat := string(k.packed), uint32(0), make([]string, len(k.ends))
	for i, end := range k.ends {
		flat[i], start = all[start:end], end
	}
	return flat
}
