package instrument

import (
	"iter"

	"github.com/oteltrain/oteltrain/internal/loop/tally"
)

// A Loop is a [*Run], a [*Worker] or an [*Eval].
type Loop interface {
	BeginStep() *Step
	loopStep() *Step
}

func (r *Run) loopStep() *Step {
	if r.eval.Load() != nil {
		return r.stepInEvaluation()
	}
	return &r.main
}

func (r *Run) stepInEvaluation() *Step {
	e := r.eval.Load()
	if e == nil || !r.crew.HasTurn(r.crew.Caller()) { // it is a worker's evaluation
		return &r.main
	}
	r.warnOnce("the run's loop was used inside an evaluation; its batches count as the evaluation's")
	return &e.step
}

// leaving is how a loop over batches ended.
type leaving int

const (
	byPanic leaving = iota
	byBreak
	byDataEnd
)

// Steps yields each batch with its open [Step], and counts the time inside
// batches as data wait. It never skips a batch: after a resume, start batches
// at [Status].EpochBatches.
//
// In training it ends early, between optimizer steps, once the run has stopped.
// In an evaluation it ends early when the run is canceled.
func Steps[B any](l Loop, batches iter.Seq[B]) iter.Seq2[*Step, B] {
	return func(yield func(*Step, B) bool) {
		s := l.loopStep()
		if batches == nil {
			s.loop.owner().warnOnce("Steps was given no batches: its iterator is nil")
			return
		}
		if !s.rec.Open() {
			s.drop() // a wait that BeginStep began is not this loop's
		}
		if !s.ask() {
			return
		}
		inBody := false
		defer func() {
			if inBody {
				s.loop.left(byPanic)
			}
		}()
		for batch := range batches {
			if s.rec.Begin(tally.Other); s.rec.Watched() && !s.loop.mayTrain() {
				s.drop()
				return
			}
			inBody = true
			more := yield(s, batch)
			if inBody = false; !more {
				s.drop()
				s.loop.left(byBreak)
				return
			}
			if !s.ask() {
				return
			}
		}
		s.rec.EndOfData()
		s.loop.left(byDataEnd)
	}
}

// TrySteps is [Steps] for batches that can fail to load. An error ends the
// loop. It fails an evaluation, or else stops the run as [Failed]; [Run.Err]
// then returns it.
func TrySteps[B any](l Loop, batches iter.Seq2[B, error]) iter.Seq2[*Step, B] {
	if batches == nil {
		return Steps[B](l, nil)
	}
	return Steps(l, func(yield func(B) bool) {
		for batch, err := range batches {
			if err != nil {
				l.loopStep().loop.loadFailed(err)
				return
			}
			if !yield(batch) {
				return
			}
		}
	})
}

// ask begins the wait for a batch, unless the loop should end.
func (s *Step) ask() bool {
	if (s.rec.Open() || !s.stop.Calm()) && !s.goesOn() {
		return false
	}
	s.rec.Ask()
	return true
}

func (s *Step) goesOn() bool {
	midStep := s.rec.MidStep()
	if s.rec.Open() {
		s.skip()
		midStep = false // the loop has given that step up
	}
	return s.loop.goesOn(midStep)
}
