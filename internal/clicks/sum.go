package clicks

// MaxSummedNames bounds the names in one dimension of a sum. Those that come later are Other.
const MaxSummedNames = 1 << 14

// NewStats returns those of no clicks.
func NewStats() *Stats {
	s := &Stats{Hours: map[int64]int64{}}
	for d := range s.By {
		s.By[d] = map[string]int64{}
	}
	return s
}

// Add counts other links' clicks too, but for their destinations.
func (s *Stats) Add(more *Stats) {
	s.People, s.Bots = s.People+more.People, s.Bots+more.Bots
	for hour, people := range more.Hours {
		s.Hours[hour] += people
	}
	for d, names := range s.By {
		for _, count := range Ranked(more.By[d]) {
			if _, known := names[count.Name]; !known && len(names) >= MaxSummedNames {
				count.Name = Other
			}
			names[count.Name] += count.Clicks
		}
	}
}

// Fold keeps MaxNames in each dimension.
func (s *Stats) Fold() {
	for _, names := range s.By {
		FoldTail(names, MaxNames)
	}
}

// FoldTail keeps the most clicked names, and adds the rest to Other.
func FoldTail(names map[string]int64, keep int) {
	if len(names) <= keep {
		return
	}
	other := names[Other]
	delete(names, Other)
	for _, count := range Ranked(names)[keep:] {
		other += count.Clicks
		delete(names, count.Name)
	}
	names[Other] = other
}
