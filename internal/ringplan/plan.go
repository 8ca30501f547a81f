// Package ringplan works out what a resize would do.
package ringplan

import (
	"errors"
	"fmt"
	"maps"
	"math"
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
	flows := map[flow]int64{}
	for slot := range ring.Slots {
		old, next := index[from.Owner(slot)], index[to.Owner(slot)]
		plan.Owners = append(plan.Owners, next)
		count(&plan.Members[old].Before)
		count(&plan.Members[next].After)
		if flows[flow{old, next}]++; old != next {
			plan.MovedSlots++
		}
	}
	for _, m := range plan.Members {
		plan.LeastSlots += max(m.After.Slots-m.Before.Slots, 0)
	}
	estimateCaches(&plan, members, index, flows)
	return plan, nil
}

// A flow is a pair of indexes into a plan's members.
type flow struct{ from, to int }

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

// estimateCaches assumes that a member's slots all hold the same, as the hash spreads links evenly.
func estimateCaches(plan *wire.RingPlan, members []wire.RingMember, index map[string]int, flows map[flow]int64) {
	reports := map[int]*wire.RingReport{}
	smallest := int64(math.MaxInt64)
	for _, m := range members {
		if m.Report != nil {
			reports[index[m.Name]], smallest = m.Report, min(smallest, m.Report.CacheCapacity)
		}
	}
	if len(reports) == 0 {
		return
	}
	plan.MovedLinks, plan.Fits = new(int64), new(true)
	for f, slots := range flows {
		if r := reports[f.from]; r != nil {
			held := int64(plan.Members[f.from].Before.Slots)
			plan.Members[f.to].After.CacheBytes += r.CacheBytes * slots / held
			if f.from != f.to {
				*plan.MovedLinks += r.CachedLinks * slots / held
			}
		}
	}
	for i := range plan.Members {
		p := &plan.Members[i]
		if p.CacheCapacity = smallest; reports[i] != nil {
			p.Before.CacheBytes, p.CacheCapacity = reports[i].CacheBytes, reports[i].CacheCapacity
		}
		if p.After.CacheBytes > p.CacheCapacity {
			*plan.Fits = false
		}
	}
}
