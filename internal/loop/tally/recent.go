package tally

import (
	"cmp"
	"slices"
)

// A value keeps its last entries, for the mean of the last steps.
const (
	mostRecent = 100
	tailSize   = 128
)

type entry struct {
	step  int64 // only among workers, whose entries have to be put in order
	value float64
}

func (v *value) addEntries(entries []float64) {
	kept := entries[max(0, len(entries)-mostRecent):]
	v.entries += int64(len(entries))
	copied := copy(v.tail[(v.entries-int64(len(kept))+1)%tailSize:], kept)
	copy(v.tail[:], kept[copied:])
}

// dateEntries spreads the entries since the last fold evenly over the steps since.
func (v *value) dateEntries(since, step int64) {
	fresh := v.entries - v.folded
	for back := range min(fresh, mostRecent) {
		v.tailSteps[(v.entries-back)%tailSize] = step - (step-since)*back/fresh
	}
}

// recent returns the last entries, the newest first.
func (v *value) recent() []entry {
	entries := make([]entry, min(v.entries, mostRecent))
	for back := range entries {
		i := (v.entries - int64(back)) % tailSize
		entries[back] = entry{v.tailSteps[i], v.tail[i]}
	}
	return entries
}

// newest returns the last entries of two loops, the newest first.
func newest(a, b []entry) []entry {
	both := slices.Concat(a, b)
	slices.SortStableFunc(both, func(x, y entry) int { return cmp.Compare(y.step, x.step) })
	return both[:min(len(both), mostRecent)]
}

func (v *value) absorbRecent(worker *value) {
	entries := newest(worker.recent(), v.recent())
	v.entries += worker.entries
	for back, e := range entries {
		i := (v.entries - int64(back)) % tailSize
		v.tailSteps[i], v.tail[i] = e.step, e.value
	}
	v.folded, v.weight = v.entries, 0
}

func (v *Value) averageRecent() {
	if v.RecentEntries = min(max(v.allEntries/20, 10), int64(len(v.recent))); v.Entries > 0 {
		v.RecentEntries = min(v.RecentEntries, v.Entries)
	}
	var mean Mean
	for _, e := range v.recent[:v.RecentEntries] {
		mean.Add(e.value, 1)
	}
	v.Recent = mean.Value
}
