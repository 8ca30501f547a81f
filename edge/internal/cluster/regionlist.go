package cluster

import (
	"fmt"
	"slices"
	"strings"
)

// A Region is a name from --regions, with the addresses that it is given there.
type Region struct {
	Name  string
	seeds []seed
}

// ParseRegions reads entries of the form NAME=HOST:PORT, where the port may be left out if it is that
// of listen. A region takes the place of its first entry.
func ParseRegions(entries []string, listen string) (regions []Region, _ error) {
	own, _ := parseSeed(listen, 0) // New reports a wrong one
	for _, entry := range entries {
		name, address, _ := strings.Cut(entry, "=")
		s, err := parseSeed(address, own.port)
		if name = strings.TrimSpace(name); err != nil || name == "" || s.host == "" || s.port == 0 || strings.ContainsAny(name+s.host, ",=") {
			return nil, fmt.Errorf("--regions: %q is not NAME=HOST:PORT, with a datacenter's name and the --cluster-listen of a node there", entry)
		}
		i := slices.IndexFunc(regions, func(r Region) bool { return r.Name == name })
		if i < 0 {
			i, regions = len(regions), append(regions, Region{Name: name})
		}
		regions[i].seeds = append(regions[i].seeds, s)
	}
	return regions, nil
}

// Names returns that of each region.
func Names(regions []Region) (names []string) {
	for _, r := range regions {
		names = append(names, r.Name)
	}
	return names
}
