package tally

import (
	"iter"
	"sync/atomic"
	"time"
)

const ringSize = 256 // so that a uint8 is always an index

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
	losses              [ringSize]float64
	shapes              [ringSize]shape
	// The loop writes these only where a row's shape says so, and the tally fills in the rest.
	counts [3][ringSize]int64 // samples, tokens and padding
	steps  [ringSize]int64    // that they end; 0 if more micro-batches follow
}

const (
	oneBatch = 1
	oneStep  = 4 * ringSize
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
