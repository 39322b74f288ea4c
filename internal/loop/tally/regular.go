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
		m.last[samplesColumn+i], m.extents[samplesColumn+i] = n, extent{n * int64(p.len()), n, n}
		if vary {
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
	v, column := &t.values[index], numbers[:p.len()]
	if !v.watched || stride > 1 {
		column = t.gathered[:p.len()]
		if sum, least, most := gather(&t.gathered, numbers, stride); !v.watched {
			v.fresh.include(sum, least, most)
		}
	}
	for i := 0; v.watched && i < len(column); i++ {
		usual := v.detector.AddUsual(column[i:])
		v.fresh.include(usual.Sum, usual.Least, usual.Most)
		if i += usual.Count; i < len(column) {
			v.fresh.include(column[i], column[i], column[i])
			t.watch(reading{index, column[i]}, t.stepAt(p, p.from+i))
		}
	}
	v.addEntries(column)
	v.goodAt, v.weight = t.serial+int64(len(column))-1, 1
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

// gather fills a column with every stride-th number, and sums it. It compares
// integers, which takes no branch.
//
//go:noinline
func gather(column *[ringSize]float64, numbers []float64, stride int) (sum, least, most float64) {
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for row, at := uint8(0), 0; uint(at) < uint(len(numbers)); row, at = row+1, at+stride {
		x := numbers[at]
		rank := flipNegative(int64(math.Float64bits(x)))
		column[row], sum, low, high = x, sum+x, min(low, rank), max(high, rank)
	}
	return sum, math.Float64frombits(uint64(flipNegative(low))), math.Float64frombits(uint64(flipNegative(high)))
}

// flipNegative turns a float's bits into an integer that sorts as the float does, and back.
func flipNegative(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) }
