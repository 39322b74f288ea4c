package tally

import (
	"bytes"
	"math"
	"slices"
	"time"
	"unsafe"
)

// Batches are regular if each is a whole step, taken in the same way and with the
// same names in the same order. A fast loop's nearly always are, and they are
// summed column by column, in a third of the time. The sums are the same.

// leastRegular is the number of batches from which that pays.
const leastRegular = 8

// addRegularTimes is addTimes for regular batches. For others it reports false,
// and changes nothing that addTimes reads.
func (t *Tally) addRegularTimes(p pile, m *measures) bool {
	l, r := &t.ledger, &t.ring
	way := r.shapes[p.from] & wayBits
	if l.Phase != way.next() || t.applied.stage != 0 || t.midStep || l.step.total()+l.spent[DataWait]+l.spent[Compute] != 0 ||
		!sameWay(r.shapes[p.from:p.to]) {
		return false
	}
	starts, begins, ends := r.asked[p.from:p.to], r.began[p.from:p.to], r.ended[p.from:p.to]
	switch way {
	case asked | began | then(Other):
	case then(Compute):
		begins = starts
		fallthrough
	case began | then(DataWait):
		starts[0] = l.since
		copy(starts[1:], ends)
	default:
		return false
	}
	times, waits := t.columns[timeColumn][:p.len()], t.columns[waitColumn][:p.len()]
	took, waited := measureTimes(starts, begins, ends, times)
	if l.since > starts[0] || took.least < 0 || waited.least < 0 {
		return false
	}
	last := p.len() - 1
	waits[last] = int64(begins[last] - starts[last]) // no other is read
	l.spent[Other] += ends[last] - l.since - time.Duration(took.sum)
	l.since, l.began = ends[last], ends[last]

	m.columns[timeColumn], m.columns[waitColumn], m.extents[timeColumn], m.extents[waitColumn] = times, waits, took, waited
	for i := range r.counts {
		counts := r.counts[i][p.from:p.to]
		e := extent{counts[0] * int64(len(counts)), counts[0], counts[0]}
		if !allEqual(counts) {
			e = extentOf(counts)
		}
		m.columns[samplesColumn+i], m.extents[samplesColumn+i] = counts, e
	}
	return true
}

func sameWay(shapes []shape) bool {
	return allEqual(shapes) || !slices.ContainsFunc(shapes, func(s shape) bool { return (s^shapes[0])&wayBits != 0 })
}

// allEqual compares a column with itself, a row further on. As bytes, that takes
// the processor's widest instructions.
func allEqual[T shape | int64](column []T) bool {
	size := int(unsafe.Sizeof(column[0]))
	b := unsafe.Slice((*byte)(unsafe.Pointer(&column[0])), len(column)*size)
	return bytes.Equal(b[size:], b[:len(b)-size])
}

// addRegularReadings is addReadings for whole steps that each have the same names
// once. For others it reports false, and changes nothing.
func (t *Tally) addRegularReadings(p pile) bool {
	r := &t.ring
	from, s, steps := t.applied.readings, r.shapes[p.from], r.steps[p.from:p.to]
	width := s.width()
	indexes, numbers := r.readings.between(from, from+p.len()*width)
	if !allEqual(r.shapes[p.from:p.to]) || len(indexes) != p.len()*width || t.job.Pass || t.values[LossIndex].goodAt == t.serial ||
		!bytes.Equal(indexes[width:], indexes[:len(indexes)-width]) {
		return false
	}
	for i, index := range indexes[:width] {
		if index == LossIndex || int(index) >= len(t.values) || bytes.IndexByte(indexes[:i], index) >= 0 || t.values[index].goodAt == t.serial {
			return false
		}
	}
	// A reading that is not finite ends the loop's fast path, so none is here.
	if s&noLoss == 0 {
		t.addColumn(LossIndex, r.losses[p.from:p.to], 1, steps)
	}
	for i, index := range indexes[:width] {
		t.addColumn(int(index), numbers[i:], width, steps)
	}
	t.applied.readings += len(indexes)
	t.serial += int64(p.len())
	return true
}

// addColumn takes in every stride-th number, one for each step.
func (t *Tally) addColumn(index int, numbers []float64, stride int, steps []int64) {
	v := &t.values[index]
	skipped := max(0, len(steps)-mostRecent)
	recent := numbers[skipped*stride:]
	if n := copyColumn(v.tail[(v.entries+int64(skipped)+1)%tailSize:], recent, stride); n*stride < len(recent) {
		copyColumn(v.tail[:], recent[n*stride:], stride)
	}
	v.entries, v.goodAt, v.weight = v.entries+int64(len(steps)), t.serial+int64(len(steps))-1, 1
	if !v.watched {
		v.fresh.include(sumColumn(numbers, stride))
		return
	}
	for i := 0; i < len(numbers); i += stride {
		usual := v.detector.AddUsual(numbers[i:], stride)
		v.fresh.include(usual.Sum, usual.Least, usual.Most)
		if i += stride * usual.Count; i < len(numbers) {
			v.fresh.include(numbers[i], numbers[i], numbers[i])
			t.watch(reading{index, numbers[i]}, steps[i/stride])
		}
	}
}

// The next functions are loops that run for every step. Each is kept apart, so that
// its variables stay in registers, and takes no branch in the usual case.

//go:noinline
func measureTimes(starts, begins, ends []time.Duration, times []int64) (took, waited extent) {
	begins, ends, times = begins[:len(starts)], ends[:len(starts)], times[:len(starts)]
	took.least, waited.least = math.MaxInt64, math.MaxInt64
	for i, start := range starts {
		times[i] = int64(ends[i] - start)
		took, waited = took.with(times[i]), waited.with(int64(begins[i]-start))
	}
	return took, waited
}

//go:noinline
func sumColumn(numbers []float64, stride int) (sum, least, most float64) {
	var other float64 // two sums, so that an addition need not wait for the one before
	least, most = numbers[0], numbers[0]
	for i, step := uint(0), uint(stride); i < uint(len(numbers)); i += step {
		for ; i+step < uint(len(numbers)); i += 2 * step {
			x, y := numbers[i], numbers[i+step]
			if x < least || x > most || y < least || y > most {
				break
			}
			sum, other = sum+x, other+y
		}
		if i < uint(len(numbers)) {
			x := numbers[i]
			if sum += x; x < least {
				least = x
			}
			if x > most {
				most = x
			}
		}
	}
	return sum + other, least, most
}

//go:noinline
func copyColumn(to []float64, numbers []float64, stride int) (copied int) {
	if stride == 1 {
		return copy(to, numbers)
	}
	for i := 0; copied < len(to) && uint(i) < uint(len(numbers)); i += stride {
		to[copied] = numbers[i]
		copied++
	}
	return copied
}
