package tally

import (
	"bytes"
	"math"
	"time"
	"unsafe"
)

// Batches are regular if each is a whole step, taken in the same way and with the
// same names in the same order. A fast loop's nearly always are, and they are
// summed column by column, in a third of the time. The sums are the same.

// leastRegular is the number of batches from which that pays.
const leastRegular = 8

// differences returns the bits in which shapes are not all the same.
func differences(shapes []shape) (varying shape) {
	// They nearly always are, and as bytes that takes the processor's widest instructions to see.
	const size = int(unsafe.Sizeof(shapes[0]))
	if b := unsafe.Slice((*byte)(unsafe.Pointer(&shapes[0])), len(shapes)*size); bytes.Equal(b[size:], b[:len(b)-size]) {
		return 0
	}
	for _, s := range shapes {
		varying |= s ^ shapes[0]
	}
	return varying
}

// addRegularTimes is addTimes for batches that were all taken in one way. If that
// is not as whole steps, straight after the last, it reports false and books nothing.
func (t *Tally) addRegularTimes(p pile, varying shape, m *measures) bool {
	l, r, first := &t.ledger, &t.ring, t.ring.shapes[p.from]
	way, last := first&wayBits&^numbered, p.to-1
	known := way == asked|began|then(Other) || way == began|then(DataWait) || way == then(Compute)
	if !known || l.Phase != way.next() || t.applied.stage != 0 || t.midStep || l.step.total()+l.spent[DataWait]+l.spent[Compute] != 0 ||
		way&asked != 0 && l.since > r.asked[p.from] {
		return false
	}
	start := r.ended[last-1] // of the last step
	if way&asked != 0 {
		start = r.asked[last]
	}
	took, waited := t.measureTimes(p, way&asked != 0)
	wait := r.began[last] - start
	if way&began == 0 {
		waited, wait = extent{}, 0
	}
	if took.least < 0 || waited.least < 0 {
		return false
	}
	l.spent[Other] += r.ended[last] - l.since - time.Duration(took.sum)
	l.since, l.began = r.ended[last], r.ended[last]

	m.times, m.extents[timeColumn], m.extents[waitColumn] = t.columns[timeColumn][p.from:p.to], took, waited
	m.last[timeColumn], m.last[waitColumn] = int64(r.ended[last]-start), int64(wait)
	t.measureCounts(p, (first|varying)&counted != 0 || t.job.Pass, m) // a pass weighs each batch by its counts
	return true
}

func (t *Tally) measureCounts(p pile, vary bool, m *measures) {
	if vary {
		t.fillCounts(p)
		m.samples, m.tokens = t.ring.counts[0][p.from:p.to], t.ring.counts[1][p.from:p.to]
	}
	for i, n := range [...]int64{t.work.samples, t.work.tokens, t.work.padding} {
		if m.last[samplesColumn+i], m.extents[samplesColumn+i] = n, (extent{n * int64(p.len()), n, n}); vary {
			m.extents[samplesColumn+i] = extentOf(t.ring.counts[i][p.from:p.to])
		}
	}
}

// addRegularReadings is addReadings for whole steps that each have the same names
// once. For others it reports false, and changes nothing.
func (t *Tally) addRegularReadings(p pile) bool {
	r := &t.ring
	from, s := t.applied.readings, r.shapes[p.from]
	width := s.width()
	indexes, numbers := r.readings.between(from, from+p.len()*width)
	if len(indexes) != p.len()*width || t.job.Pass || t.values[LossIndex].goodAt == t.serial ||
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
		t.addColumn(LossIndex, r.losses[p.from:p.to], 1, p)
	}
	for i, index := range indexes[:width] {
		t.addColumn(int(index), numbers[i:], width, p)
	}
	t.applied.readings += len(indexes)
	t.serial += int64(p.len())
	return true
}

// addColumn takes in every stride-th number, one for each step.
func (t *Tally) addColumn(index int, numbers []float64, stride int, p pile) {
	v := &t.values[index]
	skipped := max(0, p.len()-mostRecent)
	recent := numbers[skipped*stride:]
	if n := copyColumn(v.tail[(v.entries+int64(skipped)+1)%tailSize:], recent, stride); n*stride < len(recent) {
		copyColumn(v.tail[:], recent[n*stride:], stride)
	}
	v.entries, v.goodAt, v.weight = v.entries+int64(p.len()), t.serial+int64(p.len())-1, 1
	if !v.watched {
		v.fresh.include(sumColumn(numbers, stride))
		return
	}
	for i := 0; i < len(numbers); i += stride {
		usual := v.detector.AddUsual(numbers[i:], stride)
		v.fresh.include(usual.Sum, usual.Least, usual.Most)
		if i += stride * usual.Count; i < len(numbers) {
			v.fresh.include(numbers[i], numbers[i], numbers[i])
			t.watch(reading{index, numbers[i]}, t.stepAt(p, p.from+i/stride))
		}
	}
}

// The next functions are loops that run for every step. Each is kept apart, so that
// its variables stay in registers.

// measureTimes fills the column of step times, in the batches' own rows.
//
//go:noinline
func (t *Tally) measureTimes(p pile, asks bool) (took, waited extent) {
	r, start := &t.ring, t.ledger.since
	took.least, waited.least = math.MaxInt64, math.MaxInt64
	for row, to := uint(p.from), min(uint(p.to), ringSize); row < to; row++ {
		if asks {
			start = r.asked[row]
		}
		waited = waited.with(int64(r.began[row] - start))
		whole := int64(r.ended[row] - start)
		t.columns[timeColumn][row], took, start = whole, took.with(whole), r.ended[row]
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
