package tally

import (
	"iter"
	"strings"
	"time"
	"unsafe"

	"github.com/oteltrain/oteltrain/semconv"
)

// A batch that records more than this has its readings taken in early.
const maxReadings = 1 << 16

// slots remember the name that was recorded at each place in the last batch.
// Loops record the same names in the same order, so this spares the lookup. Two
// uses of a constant are the same memory, so addresses are compared: comparing
// bytes would take a call, which doubles the cost.
type slots struct {
	names   [1 << 8]string
	indexes [1 << 8]uint8
}

// noName fills the slots at first. It is memory that no caller has.
var noName = strings.Clone("none")

// Loss records the value named "loss". It is short enough to be inlined.
func (r *Recorder) Loss(v float64) {
	if r.shape&noLoss != 0 {
		r.loss = v
		r.shape ^= noLoss
		return
	}
	r.recordSlowly(LossIndex, v)
}

// Record records a value of the open batch, or else of the one that just ended.
// A step may call it dozens of times, so it does without the check of the stack.
//
//go:nosplit
func (r *Recorder) Record(name string, v float64) {
	used, shape, indexes, numbers := uint(r.used), r.shape, r.readings.indexes, r.readings.numbers
	slot := uint8(shape.width())
	if known := &r.slots.names[slot]; Finite(v) && unsafe.StringData(*known) == unsafe.StringData(name) && len(*known) == len(name) &&
		used < uint(len(numbers)) && used < uint(len(indexes)) && shape&open != 0 {
		indexes[used], numbers[used], r.used, r.shape = r.slots.indexes[slot], v, int(used)+1, shape+oneReading
		return
	}
	r.recordByName(name, v)
}

func (r *Recorder) recordByName(name string, v float64) {
	if name == semconv.LossName {
		r.Loss(v)
	} else if index, ok := r.job.Names.Add(name); ok {
		slot := uint8(r.shape.width())
		r.slots.names[slot], r.slots.indexes[slot] = name, uint8(index)
		r.recordSlowly(uint8(index), v)
	} else {
		r.owner.Misused(BadName, name)
	}
}

func (r *Recorder) put(index uint8, v float64) bool {
	all, used := r.readings, uint(r.used)
	if used >= uint(len(all.indexes)) || used >= uint(len(all.numbers)) {
		return false
	}
	all.indexes[used], all.numbers[used], r.used = index, v, int(used)+1
	r.shape += oneReading
	return true
}

func (r *Recorder) recordSlowly(index uint8, v float64) {
	if !r.Open() {
		r.tally.addLate(int(index), v)
		if !r.midStep && r.job.Has(Attend) {
			r.endPile() // for hooks, as if it had come before the step's end
		}
		return
	}
	if !Finite(v) {
		r.hurry()
	}
	if !r.put(index, v) {
		r.makeRoom()
		r.put(index, v)
	}
}

// makeRoom is for a batch that has more readings than the one before.
func (r *Recorder) makeRoom() {
	r.locked(func(*ledger, time.Duration) {}) // which moves its readings to the front
	r.locked(func(*ledger, time.Duration) {
		if r.used >= maxReadings {
			r.tally.addEarly(r.openReadings())
			r.used, r.shape = 0, r.shape%oneReading|noLoss
		}
		r.growReadings(2 * r.used)
	})
}

// fitReadings has the ring take as many batches like the last as is worth the
// memory. It needs the tally's lock.
func (r *Recorder) fitReadings(last shape) {
	const worthwhile = 4096
	width := max(last.width(), 1)
	if !r.job.Pass {
		r.growReadings(min(width*ringSize, worthwhile))
	}
	r.lastRow = uint8(max(0, min(len(r.readings.numbers)/width, ringSize-1)-1))
}

func (r *Recorder) growReadings(n int) {
	if n = min(n, maxReadings); n > len(r.readings.numbers) {
		grown := makeReadings(n)
		copy(grown.indexes, r.readings.indexes)
		copy(grown.numbers, r.readings.numbers)
		r.readings, r.ring.readings = grown, grown
	}
}

func (r *Recorder) openReadings() iter.Seq[reading] {
	s := r.shape
	if !r.Open() {
		s = noLoss
	}
	return r.readings.of(s, r.loss, r.used-s.width())
}
