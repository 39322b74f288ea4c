// Package stopping decides whether a run has stopped, and why.
package stopping

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// An Outcome is how a run ended. It is "" while the run goes on.
type Outcome string

// The outcomes.
const (
	Completed    Outcome = "completed"
	EarlyStopped Outcome = "early_stopped"
	TimeLimit    Outcome = "time_limit"
	Canceled     Outcome = "canceled"
	Diverged     Outcome = "diverged"
	Failed       Outcome = "failed"
)

// Outcomes runs from the mildest to the gravest.
var Outcomes = []Outcome{Completed, EarlyStopped, TimeLimit, Canceled, Diverged, Failed}

// ErrDiverged is the error of a stop as [Diverged].
var ErrDiverged = errors.New("training diverged")

// A Stop is an outcome with its reason.
type Stop struct {
	Outcome Outcome
	Reason  string
	Cause   error // may be nil
}

// replaces reports whether s takes the place of an earlier stop. The first one
// stands, unless the model turns out to be unfit to save.
func (s Stop) replaces(earlier Stop) bool {
	graver := slices.Index(Outcomes, s.Outcome) > slices.Index(Outcomes, earlier.Outcome)
	return graver && (earlier.Outcome == "" || s.Outcome == Diverged || s.Outcome == Failed)
}

// Err is nil for a stop that is no error.
func (s Stop) Err() error {
	switch {
	case s.Cause != nil:
		return s.Cause
	case s.Outcome == Diverged:
		return ErrDiverged
	case s.Outcome == Canceled:
		return fmt.Errorf("%w: %s", context.Canceled, s.Reason)
	case s.Outcome == Failed:
		return fmt.Errorf("training failed: %s", s.Reason)
	}
	return nil
}

// State is a run's stop. A stop is first requested, and then settled: at once, or
// when the ranks have agreed on it. Its methods are safe from any goroutine.
type State struct {
	ctx           context.Context
	awaitsRanks   bool
	prepareReason func(string) string
	onSettled     func(Stop)

	stopped            atomic.Bool
	mu                 sync.Mutex
	requested, settled Stop
	frozen             bool
}

// New returns the state of a run that ctx cancels. A reason is kept as prepare
// returns it, and onSettled is called with no lock held.
func New(ctx context.Context, awaitsRanks bool, prepare func(string) string, onSettled func(Stop)) *State {
	return &State{ctx: ctx, awaitsRanks: awaitsRanks, prepareReason: prepare, onSettled: onSettled}
}

// Request asks for a stop.
func (s *State) Request(stop Stop) {
	s.mu.Lock()
	if stop.replaces(s.requested) && !s.frozen {
		s.requested = stop
	}
	s.mu.Unlock()
	if !s.awaitsRanks {
		s.Settle(stop)
	}
}

// Settle makes a stop take effect.
func (s *State) Settle(stop Stop) {
	s.mu.Lock()
	taken := stop.replaces(s.settled) && !s.frozen
	if taken {
		stop.Reason = s.prepareReason(stop.Reason)
		s.settled = stop
		s.stopped.Store(true)
	}
	s.mu.Unlock()
	if taken {
		s.onSettled(stop)
	}
}

// Requested returns the stop that this rank asks for.
func (s *State) Requested() Stop {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requested
}

// Settled returns the stop that is in effect.
func (s *State) Settled() Stop {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settled
}

// NoticeCancel requests a stop if the context is canceled.
func (s *State) NoticeCancel() {
	if s.ctx.Err() != nil {
		s.Request(s.For(context.Cause(s.ctx)))
	}
}

// Stopped notices a cancel, and reports whether a stop is in effect.
func (s *State) Stopped() bool {
	s.NoticeCancel()
	return s.stopped.Load()
}

// Calm reports whether there is no stop, and no cancel to notice. It is short
// enough to be inlined.
func (s *State) Calm() bool { return !s.stopped.Load() && s.ctx.Err() == nil }

// WouldStop is Stopped for an onlooker: it changes nothing.
func (s *State) WouldStop() bool { return s.stopped.Load() || !s.awaitsRanks && s.ctx.Err() != nil }

// For returns the stop that an error calls for.
func (s *State) For(err error) Stop {
	stop := Stop{Failed, fmt.Sprint(err), err} // Sprint survives a nil pointer in an error
	switch canceled := s.ctx.Err(); {
	case errors.Is(err, ErrDiverged):
		stop.Outcome = Diverged
	case errors.Is(err, context.Canceled), canceled != nil && (errors.Is(err, canceled) || errors.Is(err, context.Cause(s.ctx))):
		stop.Outcome = Canceled
	}
	return stop
}

// Err is the run's error. Once the loop has run out, a cancel comes too late to
// count, and a request has no agreement left to wait for.
func (s *State) Err(ranOut bool) error {
	if !ranOut {
		s.NoticeCancel()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if ranOut && s.requested.replaces(s.settled) {
		return s.requested.Err()
	}
	return s.settled.Err()
}

// Interruption returns the error that leaves no point in evaluating, if any. With
// other ranks it goes by what they agreed, so that all act alike.
func (s *State) Interruption() error {
	if !s.Stopped() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.frozen:
	case !s.awaitsRanks && s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case s.settled.Outcome == Canceled || s.settled.Outcome == Failed:
		return s.settled.Err()
	}
	return nil
}

// Conclude settles the outcome at the run's end, for which the caller may have a
// reason of its own.
func (s *State) Conclude(reason Stop, ranOut bool) {
	if !ranOut {
		s.NoticeCancel()
	}
	s.mu.Lock()
	requested := s.requested
	if reason.Outcome == Canceled && s.settled.Err() == nil {
		s.settled, requested = Stop{}, reason // the cancel kept the caller from finishing what a milder stop left to do
	}
	s.mu.Unlock()
	s.Settle(requested)
	s.Settle(reason)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.settled.Outcome == "" {
		s.settled.Outcome = Completed
	}
	s.stopped.Store(true)
}

// FailUnsaved fails a concluded run whose last save failed.
func (s *State) FailUnsaved(unsaved error) {
	before := s.Settled()
	s.Settle(Stop{Outcome: Failed, Reason: unsaved.Error()})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settled.Cause = WithUnsaved(before.Err(), before.Outcome, unsaved) // also if the run had failed already
}

// WithUnsaved adds the error of a save to the one that ended the run. It takes
// the place of a cancel, which callers treat as a clean exit.
func WithUnsaved(err error, outcome Outcome, unsaved error) error {
	switch {
	case err == nil || outcome == Canceled:
		return unsaved
	case errors.Is(err, errors.Unwrap(unsaved)):
		return err
	}
	return errors.Join(err, unsaved)
}

// Freeze makes the stop final, and returns it.
func (s *State) Freeze() Stop {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frozen = true
	return s.settled
}
