package instrument

import (
	"github.com/oteltrain/oteltrain/internal/loop/stopping"
	"github.com/oteltrain/oteltrain/internal/loop/tally"
	"github.com/oteltrain/oteltrain/internal/loop/timers"
)

// Counts is the size of the batch that this process saw. A negative count is
// left out, and counted as invalid.
type Counts struct {
	Samples int
	Tokens  int // real tokens only
	Padding int // tokens added to fill the batch
}

// A Step is the open batch of a loop. It ends with [Step.Done], or with
// [Step.Accumulate] if more micro-batches follow. Each loop has one Step, which
// it hands out again for every batch; use it on the loop's goroutine only.
type Step struct {
	rec  tally.Recorder
	loop stepLoop
	stop *stopping.State
}

// A stepLoop is what differs between training and an evaluation.
type stepLoop interface {
	tally.Owner
	// goesOn reports whether [Steps] should ask for another batch, and mayTrain
	// whether it should yield one that has begun.
	goesOn(midStep bool) bool
	mayTrain() bool
	dropped()
	left(leaving)
	loadFailed(error)
	owner() *Run
}

func (s *Step) init(loop stepLoop, t *tally.Tally, laps *timers.Set) {
	s.loop, s.stop = loop, loop.owner().stop
	s.rec.Init(t, loop, laps)
}

// BeginStep opens a batch, for loops that cannot use [Steps]. Call it once a
// micro-batch, when the data is at hand: the time since the last batch ended,
// within one epoch, counts as data wait.
func (r *Run) BeginStep() *Step { return r.loopStep().begin() }

func (s *Step) begin() *Step {
	s.rec.Begin(tally.DataWait)
	return s
}

// StepDone ends a step that began when the last one ended, for a trainer that
// owns the loop and only calls back. All of it counts as compute. Give its values
// to [Run.Record] first. The first step begins at [Start], so load the data before
// that. Call it from one goroutine at a time.
func (r *Run) StepDone(c Counts) {
	if s := r.loopStep(); s != &r.main || !r.crew.Job.Has(tally.Ended) {
		s.rec.EndWhole(c.Samples, c.Tokens, c.Padding)
	} else {
		r.warnOnce("a step after End is not recorded")
	}
}

// Loss records the value named "loss". A process that has none, such as an
// early pipeline stage, does not call it.
func (s *Step) Loss(v float64) { s.rec.Loss(v) }

// Record records a value of this batch, such as a gradient norm. Micro-batches
// within a step, and batches within an evaluation, are weighted by their samples:
// see also [WithPerToken]. Training counts values that are not finite, and leaves
// them out.
func (s *Step) Record(name string, v float64) { s.rec.Record(name, v) }

// Accumulate ends a micro-batch. The optimizer step stays open.
func (s *Step) Accumulate(c Counts) { s.rec.End(c.Samples, c.Tokens, c.Padding, false) }

// Done ends the last micro-batch and the optimizer step. Hooks and reports that
// are due run before it returns.
func (s *Step) Done(c Counts) { s.rec.End(c.Samples, c.Tokens, c.Padding, true) }

// Warmup makes the open step a warm-up step, as one that compiles for a new
// batch shape should be. Call it before the slow part where you can: a step
// that is marked is never taken for a hang.
func (s *Step) Warmup() { s.rec.MarkWarmup() }

// skip gives up a batch that the loop passed over. It was drawn, so it counts
// towards the position in the epoch.
func (s *Step) skip() {
	s.loop.owner().warnMisuse("an iteration ended with neither Done nor Accumulate, and is left out of every figure")
	s.rec.Skip()
	s.loop.dropped()
}

// drop leaves the open batch, if any, and the wait for one, out of all steps.
func (s *Step) drop() {
	s.rec.Drop()
	s.loop.dropped()
}

func (r *Run) misused(s *Step, kind tally.Misuse, name string) {
	switch kind {
	case tally.NotEnded:
		s.skip()
	case tally.NotOpen:
		r.warnMisuse("Done or Accumulate was called on a batch that had ended, and is ignored")
	case tally.BadCount:
		r.warnOnce("a count was negative or above 2^40; such counts are left out")
	case tally.BadName:
		r.refuseNames(name)
	}
}

// warnMisuse gives one warning for all the ways in which steps that overlap can show.
func (r *Run) warnMisuse(message string) {
	if r.journal.Once("overlap") {
		r.warn(message + "; if several goroutines take steps, give each its own Run.Worker")
	}
}
