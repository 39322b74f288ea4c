package tally

import (
	"math"
	"time"
)

// Ask, Begin and End run for every batch. Each instruction in them counts, so all
// that is rare is behind a few comparisons, in functions of its own.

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
	// Among workers, a pause raises its alert and then looks at the head. This does
	// the reverse, so at least one of the two sees the other.
	if r.publish(head | uint64(began)); r.job.Has(Paused | Ended) {
		r.beginLater()
	}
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
	head := r.ring.head + oneStep
	step := r.job.FirstStep + int64(head/oneStep)
	if r.midStep = false; r.job.Has(Crowded|Synced|Timed) || !r.Open() || !endsStep {
		if !r.Open() {
			r.owner.Misused(NotOpen, "")
			return
		}
		head, step = r.number(endsStep)
	}
	w := work{int64(samples), int64(tokens), int64(padding)}
	if w != r.work {
		r.recount(w)
	}
	ring, row := r.ring, openRow(head)
	ring.counts[0][row], ring.counts[1][row], ring.counts[2][row] = w.samples, w.tokens, w.padding
	ring.steps[row], ring.shapes[row] = step, r.shape|openStage(head)
	if r.shape &= phaseBits; step >= r.dueStep {
		r.dueTime = 0
	}
	// Reading the clock waits for all that came before it. What is above overlaps
	// with the end of the caller's work, but the loss is the result of that work.
	now := time.Since(r.started)
	ring.ended[row], ring.losses[row] = now, r.loss
	if !Finite(r.loss) || now >= r.dueTime {
		r.endAlone(head)
	} else if r.publish(head&^uint64(stageBits) + oneBatch); r.job.Has(r.alerts) || row >= r.lastRow {
		r.endPile()
	}
}

func (r *Recorder) recount(w work) {
	if r.shape |= recounted; uint64(w.samples|w.tokens|w.padding) <= MaxCount {
		r.work = w
	} else {
		r.dueTime = 0
	}
}

// number returns the head after the open batch, and the step that it ends.
func (r *Recorder) number(endsStep bool) (head uint64, step int64) {
	if !endsStep {
		r.shape, r.midStep = r.shape|more, true
		return r.ring.head, 0
	}
	if r.job.Sync != nil {
		r.job.Sync()
	}
	if r.job.Has(Crowded) {
		r.share()
		return r.ring.head, r.job.nextShared()
	}
	r.timers.EndStep()
	head = r.ring.head + oneStep
	return head, r.job.FirstStep + int64(head/oneStep)
}

// endAlone adds the batches to the sums, and then the one that is not yet published.
func (r *Recorder) endAlone(head uint64) {
	ring, row, invalid := r.ring, openRow(head), 0
	for i := range ring.counts {
		if n := &ring.counts[i][row]; uint64(*n) > MaxCount {
			*n, invalid = 0, invalid+1
		}
	}
	if ring.steps[row] != 0 && !r.shares && r.job.Has(Crowded) { // the first worker came after End had numbered it
		head, ring.steps[row] = head-oneStep, r.job.nextShared()
	}
	r.loss = 0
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
	r.dueStep, r.dueTime = min(r.dueStep, dueStep), min(dueTime, r.step.EndedAt+quietTime)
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
