package tally

import (
	"iter"
	"sync/atomic"
	"time"
)

const ringSize = 256 // so that a uint8 is always an index

// A shape is how the loop took a batch, and what it recorded. It is one word, so
// that the loop notes it with one store.
type shape uint32

const (
	open     shape = 1 << iota // it has begun and not ended
	noLoss                     // it has no loss, or none yet
	more                       // further micro-batches follow in its step
	counted                    // its row has its counts; else they are those of the batch before
	numbered                   // its row has its step; else that is the loop's next
	onePhase                   // three bits for the phase that is assumed to follow it, or Other
	_
	_
	asked // these two say which of its times are set
	began
	oneReading // the rest counts its readings

	phaseBits = 7 * onePhase
	stageBits = asked | began
	wayBits   = more | numbered | phaseBits | stageBits
	valueBits = noLoss | ^(oneReading - 1)
)

func then(p Phase) shape { return shape(p) * onePhase }

func (s shape) next() Phase { return Phase(s & phaseBits / onePhase) }

func (s shape) width() int { return int(s / oneReading) }

type reading struct {
	index  int
	number float64
}

// readings has the numbers that batches recorded, with their names' indexes. A
// batch's first loss is not among them, since it has a column of its own.
type readings struct {
	indexes []uint8
	numbers []float64
}

func makeReadings(n int) readings { return readings{make([]uint8, n), make([]float64, n)} }

// between allows for the nonsense that two goroutines on one recorder can leave.
func (r readings) between(from, to int) ([]uint8, []float64) {
	if from < 0 || from > to || to > min(len(r.indexes), len(r.numbers)) {
		return nil, nil
	}
	return r.indexes[from:to], r.numbers[from:to]
}

// of yields the loss and the other readings of a batch, which begin at from.
func (r readings) of(s shape, loss float64, from int) iter.Seq[reading] {
	return func(yield func(reading) bool) {
		if s&noLoss == 0 && !yield(reading{LossIndex, loss}) {
			return
		}
		indexes, numbers := r.between(from, from+s.width())
		for i, index := range indexes {
			if !yield(reading{int(index), numbers[i]}) {
				return
			}
		}
	}
}

// A ring carries batches from a [Recorder] to its [Tally], a row for each.
type ring struct {
	_ [0]atomic.Uint64 // aligns head
	// head publishes all that comes before it. From the lowest bit up, it has the
	// number of ended batches in the ring, the open batch's stage, and the number
	// of steps that the loop has taken alone.
	head     uint64
	readings readings // replaced only under the tally's lock

	asked, began, ended [ringSize]time.Duration
	counts              [3][ringSize]int64 // samples, tokens and padding
	steps               [ringSize]int64    // that they end; 0 if more micro-batches follow
	losses              [ringSize]float64
	shapes              [ringSize]shape
}

const (
	oneBatch = 1
	oneStep  = uint64(began) << 1
)

func (r *ring) loadHead() uint64 { return atomic.LoadUint64(&r.head) }

func (r *ring) ownSteps() int64 { return int64(r.loadHead() / oneStep) }

func (r *ring) work(row int) work { return work{r.counts[0][row], r.counts[1][row], r.counts[2][row]} }

func (r *ring) setWork(row int, w work) {
	r.counts[0][row], r.counts[1][row], r.counts[2][row] = w.samples, w.tokens, w.padding
}

// openRow is also the number of ended batches.
func openRow(head uint64) uint8 { return uint8(head) }

func openStage(head uint64) shape { return shape(head) & stageBits }

// A pile is the rows from one up to another.
type pile struct{ from, to int }

func (p pile) len() int { return p.to - p.from }
