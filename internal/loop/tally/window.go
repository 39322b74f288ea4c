package tally

import (
	"slices"
	"time"
)

// recentSteps are what a step is compared with to tell whether it is slow.
const recentSteps = 32

// A window holds the last steps. Its sums are integers, so they never drift, and
// adding a step costs the same however many it holds.
type window struct {
	size  int
	rings [3][]int64 // times, samples and tokens; of at least recentSteps
	next  int
	count int // steps in the rings
	sums  [3]int64
	same  [3]int // how many of the newest entries are known to be equal
	stale bool   // the sums are, since all steps were replaced at once
}

var windowColumns = [...]int{timeColumn, samplesColumn, tokensColumn}

func newWindow(size int) window {
	w := window{size: size}
	for i := range w.rings {
		w.rings[i] = make([]int64, max(size, recentSteps))
	}
	return w
}

func (w *window) len() int { return min(w.count, w.size) }

// length is how many steps it holds, which may be more than it sums.
func (w *window) length() int { return len(w.rings[0]) }

func (w *window) work() Work {
	for i := 0; w.stale && i < len(w.sums); i++ {
		older, newer := w.last(w.rings[i], w.len(), 0)
		w.sums[i] = sum(older) + sum(newer)
	}
	w.stale = false
	return Work{int64(w.len()), w.sums[1], w.sums[2], time.Duration(w.sums[0])}
}

func (w *window) clear() { w.next, w.count, w.sums, w.same = 0, 0, [3]int64{}, [3]int{} }

// last returns n entries of a ring, in two pieces, that end skip entries before the newest.
func (w *window) last(ring []int64, n, skip int) (older, newer []int64) {
	end := (w.next - skip + len(ring)) % len(ring)
	if n <= end {
		return nil, ring[end-n : end]
	}
	return ring[len(ring)-(n-end):], ring[:end]
}

// add may overwrite room, which has a row for each step.
func (w *window) add(m *measures, room []int64) {
	n, length := len(m.times), w.length()
	kept, entering := min(n, length), min(n, w.size)
	leaving := max(0, w.len()+entering-w.size)
	w.stale = w.stale || n > w.size
	for i, fresh := range [...][]int64{m.times, m.samples, m.tokens} {
		ring, last := w.rings[i], m.last[windowColumns[i]]
		if fresh != nil || ring[(w.next+length-1)%length] != last {
			w.same[i] = 0
		}
		if fresh == nil {
			if w.same[i] >= length {
				continue // it holds nothing else
			}
			w.same[i], fresh = w.same[i]+n, room[:n]
			for row := range fresh {
				fresh[row] = last
			}
		}
		if !w.stale {
			older, newer := w.last(ring, leaving, w.len()-leaving)
			w.sums[i] += sum(fresh[n-entering:]) - sum(older) - sum(newer)
		}
		copied := copy(ring[w.next:], fresh[n-kept:])
		copy(ring, fresh[n-kept+copied:])
	}
	w.next, w.count = (w.next+kept)%length, min(w.count+kept, length)
}

func sum(numbers []int64) (total int64) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// recent appends the times of the last n steps, or of as many as there are.
func (w *window) recent(times []int64, n int) []int64 {
	older, newer := w.last(w.rings[0], min(n, w.count), 0)
	return append(append(times, older...), newer...)
}

// longest is the time of the slowest step. It reads the whole window.
func (w *window) longest() (longest time.Duration) {
	older, newer := w.last(w.rings[0], w.len(), 0)
	for _, piece := range [][]int64{older, newer} {
		if len(piece) > 0 {
			longest = max(longest, time.Duration(slices.Max(piece)))
		}
	}
	return longest
}
