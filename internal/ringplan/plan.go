// Package ringplan works out what a resize would do.
package ringplan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"hopring/internal/wire"
	"hopring/ring"
)

// maxTotalWeight keeps the time that a placement takes within seconds.
const maxTotalWeight = 512

// Plan applies change to members. Cache use is estimated from those that have a Report.
func Plan(members []wire.RingMember, change wire.RingChange) (wire.RingPlan, error) {
	before := map[string]int{}
	for _, m := range members {
		if _, twice := before[m.Name]; twice {
			return wire.RingPlan{}, fmt.Errorf("%s is named twice", m.Name)
		}
		before[m.Name] = m.Weight
	}
	after, err := apply(before, change)
	if err != nil {
		return wire.RingPlan{}, err
	}
	from, fromTotal, err := place(before)
	if err != nil {
		return wire.RingPlan{}, err
	}
	to, toTotal, err := place(after)
	if err != nil {
		return wire.RingPlan{}, err
	}

	var plan wire.RingPlan
	either, index := maps.Clone(before), map[string]int{}
	maps.Copy(either, after)
	for i, name := range slices.Sorted(maps.Keys(either)) {
		index[name] = i
		plan.Members = append(plan.Members, wire.PlanMember{
			Name:   name,
			Before: wire.PlanShare{Weight: before[name]},
			After:  wire.PlanShare{Weight: after[name]},
		})
		plan.IdealSlots += ring.Slots * max(float64(after[name])/toTotal-float64(before[name])/fromTotal, 0)
	}
	for slot := range ring.Slots {
		old, next := index[from.Owner(slot)], index[to.Owner(slot)]
		plan.Owners = append(plan.Owners, next)
		count(&plan.Members[old].Before)
		count(&plan.Members[next].After)
		if old != next {
			plan.MovedSlots++
		}
	}
	estimateCaches(&plan, members, index)
	return plan, nil
}

func count(share *wire.PlanShare) {
	share.Slots++
	share.Share += 1.0 / ring.Slots
}

func apply(before map[string]int, change wire.RingChange) (map[string]int, error) {
	after := maps.Clone(before)
	for _, name := range change.Add {
		if _, ok := after[name]; ok {
			return nil, fmt.Errorf("cannot add %q: it is in the ring already", name)
		}
		after[name] = 1
	}
	for _, name := range change.Remove {
		if _, ok := after[name]; !ok {
			return nil, fmt.Errorf("cannot remove %q: it is not in the ring", name)
		}
		delete(after, name)
	}
	for name, weight := range change.Weights {
		if _, ok := after[name]; !ok {
			return nil, fmt.Errorf("cannot weigh %q: it would not be in the ring", name)
		}
		after[name] = weight
	}
	if len(after) == 0 {
		return nil, errors.New("no member would be left")
	}
	return after, nil
}

func place(weights map[string]int) (*ring.Ring, float64, error) {
	var members []ring.Member
	total := 0
	for name, weight := range weights {
		m := ring.Member{Name: name, Weight: weight}
		if err := m.Validate(); err != nil {
			return nil, 0, err
		}
		members, total = append(members, m), total+weight
	}
	if total > maxTotalWeight {
		return nil, 0, fmt.Errorf("the weights add up to %d; keep them within %d", total, maxTotalWeight)
	}
	r, err := ring.New(members)
	return r, float64(total), err
}

// estimateCaches assumes that every slot holds the same, as the hash spreads links evenly.
func estimateCaches(plan *wire.RingPlan, members []wire.RingMember, index map[string]int) {
	var slots, links, bytes, smallest int64
	for _, m := range members {
		if m.Report == nil {
			continue
		}
		p := &plan.Members[index[m.Name]]
		p.Before.CacheBytes, p.CacheCapacity = m.Report.CacheBytes, m.Report.CacheCapacity
		slots, links, bytes = slots+int64(p.Before.Slots), links+m.Report.CachedLinks, bytes+m.Report.CacheBytes
		if smallest == 0 || p.CacheCapacity < smallest {
			smallest = p.CacheCapacity
		}
	}
	if slots == 0 {
		return
	}
	plan.MovedLinks, plan.Fits = new(links*int64(plan.MovedSlots)/slots), new(true)
	for i := range plan.Members {
		p := &plan.Members[i]
		if p.CacheCapacity == 0 {
			p.CacheCapacity = smallest
		}
		if p.After.CacheBytes = bytes * int64(p.After.Slots) / slots; p.After.CacheBytes > p.CacheCapacity {
			*plan.Fits = false
		}
	}
}
