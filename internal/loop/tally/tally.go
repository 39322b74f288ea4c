package tally

import (
	"sync"
	"time"

	"github.com/oteltrain/oteltrain/internal/loop/durations"
)

// A Tally is the sums of one loop. Its methods are safe from any goroutine.
type Tally struct {
	job      *Job
	openedAt int64 // the job's step when a worker was opened
	ring     ring

	mu      sync.Mutex
	applied position
	gap     *Gap // the last suspension that is booked
	ledger  ledger
	counts  Counts
	open    work // of the open step's ended batches
	work    work // of the last batch
	last    Step

	markedWarm bool
	steady     Work
	window     window
	stalls     stalls
	times      *[2]durations.Histogram      // of steady and warm-up steps, since they were last taken
	columns    [columnCount][ringSize]int64 // room to measure steps in
	gathered   [ringSize]float64            // and for one value of each

	values []value
	serial int64 // counts steps and dropped batches, from 1
	// lastWeights are those of the last batch, if its step goes on or it is a pass's.
	lastWeights [2]float64
	midStep     bool
	cell        cell
}

// position is how much of the ring is in the sums.
type position struct {
	batches, readings int
	stage             shape // of the open batch
}

// Counts is what a loop has done, warm-up included.
type Counts struct {
	Steps, Batches           int64 // Batches are all that were drawn, micro-batches singly
	Samples, Tokens, Padding int64

	Invalid, NonFinite, Spikes, SlowSteps int64
}

// Add returns the sums.
func (c Counts) Add(d Counts) Counts {
	return Counts{c.Steps + d.Steps, c.Batches + d.Batches, c.Samples + d.Samples, c.Tokens + d.Tokens, c.Padding + d.Padding,
		c.Invalid + d.Invalid, c.NonFinite + d.NonFinite, c.Spikes + d.Spikes, c.SlowSteps + d.SlowSteps}
}

// Work is a sum of steps, as this process counted them.
type Work struct {
	Steps, Samples, Tokens int64
	Time                   time.Duration
}

// Add returns the sums.
func (w Work) Add(more Work) Work {
	return Work{w.Steps + more.Steps, w.Samples + more.Samples, w.Tokens + more.Tokens, w.Time + more.Time}
}

// Since returns the work that was done after earlier.
func (w Work) Since(earlier Work) Work {
	return Work{w.Steps - earlier.Steps, w.Samples - earlier.Samples, w.Tokens - earlier.Tokens, w.Time - earlier.Time}
}

func newTally(j *Job, phase Phase, now time.Duration) *Tally {
	t := &Tally{job: j, serial: 1, ledger: ledger{Activity: Activity{Phase: phase}, since: now, began: now}, gap: j.Clock.LastGap(now)}
	t.ring.readings = makeReadings(ringSize)
	if !j.Pass {
		t.window, t.times = newWindow(j.Window), new([2]durations.Histogram)
	}
	t.cell.clear()
	return t
}

// lock takes the lock, adds all that is published, and returns the time.
func (t *Tally) lock() time.Duration {
	t.mu.Lock()
	head := t.ring.loadHead()
	now := t.job.Clock.Now()
	t.catchUp(head, now)
	return now
}

func (t *Tally) catchUp(head uint64, now time.Duration) {
	t.growValues()
	ended := int(openRow(head))
	for t.applied.batches < ended {
		t.add(t.withinCell(pile{t.applied.batches, ended}), false)
	}
	// A step that ends after a suspension is late, so no batch above lies across one.
	gap := t.job.Clock.LastGap(now)
	t.addStage(ended, openStage(head), gap)
	t.skipGap(gap, now)
}

// addStage books the changes of phase of a batch that are not yet booked.
func (t *Tally) addStage(row int, stage shape, gap *Gap) {
	fresh := stage &^ t.applied.stage
	t.applied.stage |= stage
	if fresh&asked != 0 {
		t.skipGap(gap, t.ring.asked[row])
		t.ledger.enter(Activity{Phase: DataWait}, t.ring.asked[row])
	}
	if fresh&began != 0 {
		t.skipGap(gap, t.ring.began[row])
		t.ledger.enter(Activity{Phase: Compute}, t.ring.began[row])
	}
}

// skipGap books a suspension that began before a time.
func (t *Tally) skipGap(gap *Gap, before time.Duration) {
	if gap != t.gap && gap != nil && before > gap.From+suspendedAfter {
		t.gap = gap
		t.ledger.skip(gap.From, min(gap.To, before))
	}
}

// addLast adds all that is published, and with alone the next row too. It describes
// the last step in last, and calls restart with the lock held.
func (t *Tally) addLast(alone bool, invalid int, last *Step, restart func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	head := t.ring.loadHead()
	if row := int(openRow(head)); alone {
		t.catchUp(head, t.ring.ended[row])
		t.add(pile{row, row + 1}, true)
	} else {
		t.catchUp(head, t.ledger.since)
	}
	t.counts.Invalid += int64(invalid)
	*last = t.last
	t.last.Heard = true
	restart()
}

// change calls do with the lock held. The loop may leave its batch by it, so it
// then tells a pause to look again.
func (t *Tally) change(do func(*ledger, time.Duration)) {
	do(&t.ledger, t.lock())
	t.mu.Unlock()
	t.job.noteLeft()
}

// Enter opens a phase, and returns the one that was open. The time before the
// first batch stays start-up, whatever else is done in it.
func (t *Tally) Enter(a Activity) (was Activity) {
	t.change(func(l *ledger, now time.Duration) {
		if was = l.Activity; was.Phase != Startup || a.Phase != Other {
			l.enter(a, now)
		}
	})
	return was
}

// StandBy ends start-up, or a phase that was only assumed, since other loops
// now take the steps.
func (t *Tally) StandBy() {
	now := t.lock()
	defer t.mu.Unlock()
	if t.ledger.Assumed {
		t.ledger.dropBatch(now)
	} else if t.ledger.Phase == Startup {
		t.ledger.enter(Activity{Phase: Other}, now)
	}
}

// CountInvalid counts a number that was left out.
func (t *Tally) CountInvalid() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts.Invalid++
}

// Skip keeps a stretch in which the loop was held up out of its open step.
func (t *Tally) Skip(from, to time.Duration) {
	t.lock()
	defer t.mu.Unlock()
	t.ledger.skip(from, to)
}

// InBatch reports whether a batch has begun, and the loop is working on it.
func (t *Tally) InBatch() bool {
	t.lock()
	defer t.mu.Unlock()
	return t.ledger.Activity == Activity{Phase: Compute}
}

// TakeStepTimes moves the times of the steady and the warm-up steps into sums.
func (t *Tally) TakeStepTimes(sums *[2]durations.Histogram) {
	t.lock()
	defer t.mu.Unlock()
	for i := range sums {
		sums[i].Merge(&t.times[i])
		t.times[i].Clear()
	}
}

// Absorb takes over the values, step times and history of a worker that has closed.
func (t *Tally) Absorb(worker *Tally) {
	t.job.workers.Add(-1)
	t.lock()
	defer t.mu.Unlock()
	worker.TakeStepTimes(t.times)
	for _, p := range worker.TakeHistory(nil) {
		t.cell.points.add(p)
	}
	worker.mu.Lock()
	defer worker.mu.Unlock()
	t.growValues()
	for i := range worker.values {
		t.values[i].absorb(&worker.values[i])
	}
}
