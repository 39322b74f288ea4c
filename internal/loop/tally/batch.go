package tally

import (
	"math"
	"sync/atomic"
	"time"
)

// Ask, Begin and End run for every batch, and twenty instructions more in them cost
// a nanosecond. So all that is rare is behind a few comparisons, in functions of its own.

// Ask begins the wait for a batch.
func (r *Recorder) Ask() {
	if openStage(r.ring.head) != 0 {
		r.Drop()
	}
	now := time.Since(r.started)
	ring := r.ring
	head := ring.head
	ring.asked[openRow(head)] = now
	storeRelease(&ring.head, head|uint64(asked))
}

// Begin opens a batch. next is the phase that is assumed to follow it, or Other.
func (r *Recorder) Begin(next Phase) {
	if (r.Open() || r.careful) && !r.prepare() {
		return
	}
	r.shape = open | noLoss | then(next)
	now := time.Since(r.started)
	ring := r.ring
	head := ring.head
	ring.began[openRow(head)] = now
	storeRelease(&ring.head, head|uint64(began))
	if r.job.Has(Paused | Ended | Crowded) {
		if r.heeds(Paused | Ended) {
			r.beginLater()
		}
	}
}

// hurry has the open batch end alone, so that the owner hears of it at once.
func (r *Recorder) hurry() { r.dueTime = 0 }

// heeds reports whether an alert is set, as of after all that the loop has published.
// A pause raises its alert and then looks at the head, so one of the two sees the other.
func (r *Recorder) heeds(a Alert) bool {
	atomic.StoreUint64(&r.ring.head, r.ring.head) // a fence: the load below cannot overtake it
	return r.job.Has(a)
}

func (r *Recorder) prepare() bool {
	if r.Open() {
		r.owner.Misused(NotEnded, "")
	}
	return !r.careful || r.owner.BeforeBatch()
}

func (r *Recorder) beginLater() {
	for again, opened := true, r.shape; again; {
		r.locked(func(l *ledger, now time.Duration) { l.enter(Activity{Phase: Other}, now) })
		resumes, paused := r.job.resumes.Load(), r.job.Has(Paused)
		if !r.owner.BeforeBatch() {
			r.shape &= phaseBits
			return
		}
		if !r.Open() { // a hook has dropped it
			r.shape = opened
		}
		r.locked(func(l *ledger, now time.Duration) { l.enter(Activity{Phase: Compute}, now) })
		// The owner waits out any pause but its own, so one that has lasted is that.
		again = r.job.Has(Paused|Ended) && (!paused || r.job.resumes.Load() != resumes)
	}
}

// End ends the open batch, and with endsStep its step.
func (r *Recorder) End(samples, tokens, padding int, endsStep bool) {
	head, w := r.ring.head+oneStep, work{int64(samples), int64(tokens), int64(padding)}
	if r.job.Has(Crowded|Synced|Timed) || w != r.work || !r.Open() || !endsStep {
		if !r.Open() {
			r.owner.Misused(NotOpen, "")
			return
		}
		head = r.describe(w, endsStep)
	}
	// Reading the clock waits for all that came before it. What is above overlaps
	// with the end of the caller's work, but the loss is the result of that work.
	ring, row := r.ring, openRow(head)
	ring.shapes[row] = r.shape | openStage(head)
	r.shape, r.midStep = r.shape&phaseBits, r.shape&more != 0
	if r.job.FirstStep+int64(head/oneStep) >= r.dueStep {
		r.hurry()
	}
	now := time.Since(r.started)
	loss := r.loss
	ring.ended[row], ring.losses[row] = now, loss
	if !Finite(loss) || now >= r.dueTime {
		r.endAlone(head)
		return
	}
	storeRelease(&ring.head, head&^uint64(stageBits)+oneBatch)
	if r.job.Has(Paused|Ended|Attend|Crowded) || row >= r.lastRow {
		if r.heeds(r.alerts) || row >= r.lastRow {
			r.endPile()
		}
	}
}

// describe notes how the open batch differs from one more step like the last. It
// returns the head, with that step if it is the loop's own.
func (r *Recorder) describe(w work, endsStep bool) (head uint64) {
	if endsStep && w == r.work && !r.job.Has(Crowded|Synced) { // it only has timers
		r.timers.EndStep()
		return r.ring.head + oneStep
	}
	if endsStep && r.job.Sync != nil {
		r.job.Sync()
	}
	ring := r.ring
	head = ring.head
	row := openRow(head)
	if w != r.work {
		if uint64(w.samples|w.tokens|w.padding) > MaxCount {
			w, r.invalid = w.valid()
			r.hurry()
		}
		r.work, r.shape = w, r.shape|counted
		ring.setWork(int(row), w)
	}
	switch {
	case !endsStep:
		ring.steps[row], r.shape = 0, r.shape|numbered|more
	case r.job.Has(Crowded):
		r.share()
		ring.steps[row], r.shape = r.job.nextShared(), r.shape|numbered
		if ring.steps[row] >= r.dueStep {
			r.hurry()
		}
	default:
		r.timers.EndStep()
		head += oneStep
	}
	return head
}

// endAlone adds the batches to the sums, and then the one that is not yet published.
func (r *Recorder) endAlone(head uint64) {
	ring, row, invalid := r.ring, openRow(head), r.invalid
	if ring.shapes[row]&numbered == 0 && r.job.Has(Crowded) { // the first worker came after End had looked
		head, ring.steps[row], ring.shapes[row] = head-oneStep, r.job.nextShared(), ring.shapes[row]|numbered
	}
	r.loss, r.invalid = 0, 0
	r.tally.addLast(true, invalid, &r.step, func() { r.restart(head); r.fitReadings(ring.shapes[row]) })
	r.job.noteLeft()
	if invalid > 0 {
		r.owner.Misused(BadCount, "")
	}
	r.tellOwner()
}

// endPile adds the batches to the sums, when all are published.
func (r *Recorder) endPile() {
	head := r.ring.head
	r.tally.addLast(false, 0, &r.step, func() { r.restart(head); r.fitReadings(r.ring.shapes[max(openRow(head), 1)-1]) })
	r.job.noteLeft()
	r.tellOwner()
}

func (r *Recorder) tellOwner() {
	if r.midStep {
		return
	}
	r.timers.BookSteps(!r.step.Heard, r.step.Warm)
	if !r.shares && r.job.Has(Crowded) {
		r.share()
	}
	r.dueStep, r.dueTime = math.MaxInt64, math.MaxInt64 // a hook may take steps, or ask for the next one
	dueStep, dueTime := r.owner.AfterStep(&r.step)
	r.dueStep, r.dueTime = min(r.dueStep, dueStep), min(r.dueTime, dueTime, r.step.EndedAt+quietTime)
	if r.job.inWarmup(r.step.Number + 1) {
		r.dueStep = 0
	}
}

// EndWhole ends a step that nothing began. All the time since the last step, or
// since the loop's last change of phase, is its compute.
func (r *Recorder) EndWhole(samples, tokens, padding int) {
	if !r.Open() {
		if r.shape.next() != Compute {
			r.locked(func(l *ledger, _ time.Duration) { l.Activity = Activity{Compute, true} })
		}
		r.shape = open | noLoss
	}
	r.shape = r.shape&^phaseBits | then(Compute)
	r.End(samples, tokens, padding, true)
}
