// Package durations counts step times in fixed memory, finely enough to give
// percentiles to within 1.6% and the default histogram's buckets exactly.
package durations

import (
	"iter"
	"math"
	"time"

	"github.com/oteltrain/oteltrain/semconv"
)

// An octave has 32 slices of equal width. A slice is one bin, or two if a bound
// of the default histogram falls in it, so no bin lies across a bound.
const (
	subBits    = 5
	octaves    = 47
	longest    = 1<<octaves - 1 // 39 hours; longer steps share the last bin
	sliceCount = octaves << subBits
	binCount   = sliceCount + 64

	// The top bits of a float64 are its octave and its slice in that. Converting is
	// also faster than finding the highest bit, on some processors by far.
	sliceShift = 52 - subBits
	firstSlice = 1023 << subBits // that of 1

	// No bound lies below 2^13 ns, so steps that are short enough to feel the cost of
	// the table do without it.
	shortSlices = 13 << subBits
)

type slice struct {
	bound time.Duration // above it, a duration is in the next bin
	bin   int
}

var (
	sliceTable [sliceCount]slice
	middles    [binCount]time.Duration // of each bin's slice
	buckets    [binCount]int           // of the default histogram
)

func init() {
	bounds, bucket := semconv.StepDurationBounds(), 0
	for i := range sliceTable {
		start := func(i int) time.Duration {
			return time.Duration(math.Float64frombits(uint64(firstSlice+i) << sliceShift))
		}
		low, width := start(i), start(i+1)-start(i)
		bin := i + bucket
		sliceTable[i], middles[bin], buckets[bin] = slice{math.MaxInt64, bin}, low+width/2, bucket
		if bucket == len(bounds) {
			continue
		}
		if bound := time.Duration(math.Round(bounds[bucket] * 1e9)); bound < low+width {
			bucket++
			sliceTable[i].bound, middles[bin+1], buckets[bin+1] = bound, low+width/2, bucket
		}
	}
}

func binOf(d time.Duration) int {
	i := math.Float64bits(float64(d))>>sliceShift - firstSlice
	if i < shortSlices {
		return int(i)
	}
	if i >= sliceCount {
		if d <= 0 {
			return 0
		}
		i = sliceCount - 1
	}
	s := &sliceTable[i]
	if d > s.bound {
		return s.bin + 1
	}
	return s.bin
}

// Bucket is the index of a duration's bucket in the default histogram.
func Bucket(d time.Duration) int { return buckets[binOf(d)] }

type bin struct {
	count int64
	sum   time.Duration
}

// Histogram counts durations, which must not be negative. The zero value is empty.
type Histogram struct {
	Count         int64
	Sum, Min, Max time.Duration
	bins          [binCount]bin
}

// Add counts a duration.
func (h *Histogram) Add(d time.Duration) { h.AddAll([]int64{int64(d)}, d, d, d) }

// AddAll counts durations in nanoseconds whose sum, minimum and maximum are known.
func (h *Histogram) AddAll(nanoseconds []int64, sum, least, most time.Duration) {
	for _, n := range nanoseconds {
		b := &h.bins[binOf(time.Duration(n))]
		b.count++
		b.sum += time.Duration(n)
	}
	h.addTotals(int64(len(nanoseconds)), sum, least, most)
}

func (h *Histogram) addTotals(count int64, sum, least, most time.Duration) {
	if h.Count == 0 || least < h.Min {
		h.Min = least
	}
	h.Count, h.Sum, h.Max = h.Count+count, h.Sum+sum, max(h.Max, most)
}

// used returns the range of the bins that can hold anything.
func (h *Histogram) used() (from, to int) {
	if h.Count == 0 {
		return 0, 0
	}
	return binOf(h.Min), binOf(h.Max) + 1
}

// Merge counts all that other has.
func (h *Histogram) Merge(other *Histogram) {
	from, to := other.used()
	for i := from; i < to; i++ {
		h.bins[i].count += other.bins[i].count
		h.bins[i].sum += other.bins[i].sum
	}
	if other.Count > 0 {
		h.addTotals(other.Count, other.Sum, other.Min, other.Max)
	}
}

// Clear empties the histogram.
func (h *Histogram) Clear() {
	from, to := h.used()
	clear(h.bins[from:to])
	h.Count, h.Sum, h.Min, h.Max = 0, 0, 0, 0
}

// Quantile returns the duration that a share q of all are at or below; 0 with none.
func (h *Histogram) Quantile(q float64) time.Duration {
	rank := int64(math.Ceil(q * float64(h.Count)))
	if rank >= h.Count {
		return h.Max
	}
	i, _ := h.used()
	for ; rank > h.bins[i].count; i++ {
		rank -= h.bins[i].count
	}
	return max(h.Min, min(middles[i], h.Max))
}

// Buckets returns the counts of the default histogram.
func (h *Histogram) Buckets() []uint64 {
	counts := make([]uint64, Bucket(longest)+1)
	from, to := h.used()
	for i := from; i < to; i++ {
		counts[buckets[i]] += uint64(h.bins[i].count)
	}
	return counts
}

// Seconds yields durations, each with how often it stands, that have the same
// count, sum, minimum, maximum and default buckets as those that were counted.
// All but the minimum and the maximum are the means of their bins.
func (h *Histogram) Seconds() iter.Seq2[float64, int64] {
	return func(yield func(float64, int64) bool) {
		from, to := h.used()
		for i := from; i < to; i++ {
			b := h.bins[i]
			for _, exact := range []time.Duration{h.Min, h.Max} {
				if b.count > 0 && binOf(exact) == i {
					if b.count, b.sum = b.count-1, b.sum-exact; !yield(float64(exact)/1e9, 1) {
						return
					}
				}
			}
			if b.count > 0 && !yield(float64(b.sum)/float64(b.count)/1e9, b.count) {
				return
			}
		}
	}
}
