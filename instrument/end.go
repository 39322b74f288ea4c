package instrument

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/oteltrain/oteltrain/internal/loop/figures"
	"github.com/oteltrain/oteltrain/internal/loop/ranks"
	"github.com/oteltrain/oteltrain/internal/loop/stopping"
	"github.com/oteltrain/oteltrain/internal/loop/tally"
)

// historyTimeout is how long End waits for a disk that hangs.
const historyTimeout = 5 * time.Second

// final is the figures of a run that has ended.
type final struct {
	figures   figures.Figures
	details   *figures.Details
	stepTimes figures.StepTimes
}

// End ends the run: it settles the outcome, calls the last hooks, writes the
// run's span and leaves the final figures for the next export. Defer it, as in
//
//	defer run.End(&err)
//
// and it records *err, or a panic, as the reason; the panic then goes on. If the
// run's last save failed, the run fails, and End sets *err to say so. After a
// panic, or with a step still open, the model may be half updated, and nothing is
// saved. A nil err is allowed, and a second call does nothing.
func (r *Run) End(err *error) {
	if r == nil || !r.ending.CompareAndSwap(false, true) {
		return
	}
	if err == nil {
		err = new(error)
	}
	var reason stopping.Stop
	if *err != nil {
		reason = r.stop.For(*err)
	}
	panicked := recover()
	if panicked != nil {
		defer panic(panicked)
		reason = stopping.Stop{Outcome: stopping.Failed, Reason: fmt.Sprintf("panic: %v", panicked)}
	}
	stepOpen := r.crew.AnyInBatch() || !r.crew.Crowded() && r.main.rec.Open()
	if r.saves.BeginEnd(r.step(), panicked != nil, stepOpen) && reason.Outcome != stopping.Failed {
		reason = stopping.Stop{Outcome: stopping.Failed, Reason: "panic"}
		*err = cmp.Or(*err, reason.Err()) // the caller may have recovered it
	}
	r.main.drop()
	r.endEpoch(false)
	r.crew.EndWaits()
	if !r.crew.HasWorkers() {
		r.crew.Timers.BookRest()
	}
	r.betweenSteps(func() {
		defer r.finish() // even if a save panics
		r.stop.Conclude(reason, r.position.RanOut(r.step()))
		if unsaved := r.lastSaves(); unsaved != nil {
			r.stop.FailUnsaved(unsaved)
			*err = stopping.WithUnsaved(*err, reason.Outcome, unsaved)
		}
	})
}

// lastSaves gives the hooks their last chance, and returns the error of the last save.
func (r *Run) lastSaves() error {
	r.tellAnomalies(true)
	r.awaitSave()
	r.saves.BeginLastSaves()
	fire(r.hooks, func(c *Callbacks) func(Outcome) { return c.BeforeEnd }, r.outcome())
	r.tellCauses()
	if r.awaitSave(); r.ranks.AwaitsSave() && r.outcome() != Failed { // a rank that has failed leaves at once
		r.agree(ranks.Ballot{})
	}
	return r.saves.Failure()
}

// finish freezes the figures and exports the end. Whatever the loops do from here
// on reaches no figure, hook or other rank.
func (r *Run) finish() {
	r.hooks.ended = true
	r.crew.End()
	if r.ranks.Leave(); r.lockstep != nil {
		r.lockstep.Advance(math.MaxInt64)
	}
	r.monitor.stop()
	r.reportRest()
	stop := r.stop.Freeze()
	f, d := r.measureAll()
	r.checkMFU(f)
	f.End()
	last := &final{*f, d, r.observer.StepTimes()}
	r.final.Store(last)

	ctx, cancel := context.WithTimeout(context.Background(), historyTimeout)
	defer cancel()
	if r.recording.Close(ctx) != nil {
		r.warn("the last of the history may be lost, because the disk does not take it")
	}
	summary := r.Summary()
	r.journal.EndRun(f.Sums.Step, stop, r.endAttributes(f, &summary))
	r.observer.End(f, d)
	r.cfg.providers.Release()
	r.hooks.end(summary)
}

// reportRest shows the values of the last steps, and writes an event for those
// that no report has covered. Hooks and other ranks have no part in it.
func (r *Run) reportRest() {
	f, d := r.measureAll()
	r.tellReports(true)
	if rest := tally.Values(d.Means()); len(rest) > 0 {
		steps, stepTime := r.reports.Interval(f.Sums.Steady.Steps, f.Sums.SteadyStepTime)
		r.reports.Add(f.Sums.Step, steps, stepTime, rest, d.Stats)
		r.tellReports(true)
	}
	r.results.PostReport(d.LastValues(f.Results.Reported, r.cfg.reportEvery > 0))
}
