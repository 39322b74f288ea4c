package instrument

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/oteltrain/oteltrain/internal/history"
	"github.com/oteltrain/oteltrain/internal/loop/counters"
	"github.com/oteltrain/oteltrain/internal/loop/crew"
	"github.com/oteltrain/oteltrain/internal/loop/figures"
	"github.com/oteltrain/oteltrain/internal/loop/forecast"
	"github.com/oteltrain/oteltrain/internal/loop/journal"
	"github.com/oteltrain/oteltrain/internal/loop/launcher"
	"github.com/oteltrain/oteltrain/internal/loop/observe"
	"github.com/oteltrain/oteltrain/internal/loop/params"
	"github.com/oteltrain/oteltrain/internal/loop/position"
	"github.com/oteltrain/oteltrain/internal/loop/ranks"
	"github.com/oteltrain/oteltrain/internal/loop/recording"
	"github.com/oteltrain/oteltrain/internal/loop/resources"
	"github.com/oteltrain/oteltrain/internal/loop/results"
	"github.com/oteltrain/oteltrain/internal/loop/saves"
	"github.com/oteltrain/oteltrain/internal/loop/stopping"
	"github.com/oteltrain/oteltrain/internal/loop/tally"
	"github.com/oteltrain/oteltrain/semconv"
)

// Start begins a run, or resumes one given [WithState]. Canceling ctx stops it.
// Every bad setting fails here, by name. End the run with [Run.End].
func Start(ctx context.Context, name string, opts ...Option) (*Run, error) {
	r, err := start(ctx, strings.TrimSpace(name), opts)
	if err != nil {
		return nil, fmt.Errorf("instrument: %w", err)
	}
	return r, nil
}

func start(ctx context.Context, name string, opts []Option) (*Run, error) {
	if ctx == nil {
		return nil, errors.New("the context is nil")
	}
	cfg, errOptions := newConfig(opts)
	topology, errTopology := resolveTopology(cfg.topology)
	saved, errState := decodeState(cfg.state)
	var errName error
	if !tally.ValidName(name) {
		errName = fmt.Errorf("the run's name is %.40q: want %s", name, tally.NameRule)
	}
	if err := errors.Join(errName, errOptions, errTopology, errState); err != nil {
		return nil, err
	}
	cfg.state = nil
	cfg.fillProviders()

	sharedID := cmp.Or(cfg.runID, saved.RunID, launcher.RunID(name, topology.Rank, topology.WorldSize))
	r := &Run{cfg: cfg, identity: identity{name, cmp.Or(sharedID, randomID()), randomID(), saved.FullLine()}}
	r.assemble(ctx, ranks.Topology(topology), &saved, launchOf(sharedID, saved.Header))
	if err := r.attach(&saved); err != nil {
		cfg.providers.Release()
		return nil, err
	}
	r.begin(&saved, sharedID == "")
	return r, nil
}

// assemble makes the run's parts, each with its share of the saved state.
func (r *Run) assemble(ctx context.Context, topology ranks.Topology, saved *state, launch string) {
	cfg, clock := &r.cfg, tally.NewClock()
	r.fixed = saved.fixed(clock.Started)
	r.fixed.Topology, r.fixed.FLOPs = topology, figures.FLOPs(cfg.flops)
	r.fixed.Synced, r.resources = cfg.sync != nil, resources.New(cfg.providers.Meter)

	r.crew = crew.New(tally.Config{
		Window: cfg.window, WarmupSteps: cfg.warmupSteps, SpanEvery: cfg.spanEvery, Sync: cfg.sync,
		Latest: cfg.latest, PerToken: cfg.perToken, Spikes: cfg.spikes,
	}, clock, saved.Step)
	for name, streak := range saved.Streaks {
		r.crew.Main.RestoreStreak(name, streak)
	}
	r.position = position.New(cfg.totalSteps)
	if saved.Attempt > 0 {
		r.position.Restore(saved.Epoch, saved.Judged, saved.Step, saved.Samples, saved.resizedBy(topology))
	}

	var sum func([]float64) error
	if lasting := context.WithoutCancel(ctx); cfg.reduce != nil {
		sum = func(vector []float64) error { return cfg.reduce(lasting, vector) }
	}
	r.ranks = ranks.New(topology, sum, saved.Samples, saved.Tokens, launch)
	r.stop = stopping.New(ctx, sum != nil, func(reason string) string { return journal.Clip(reason, journal.MaxText) }, r.tellStop)
	r.main.init(&trainingLoop{run: r, member: r.crew.Main, step: &r.main}, r.crew.Main.Tally, &r.crew.Timers)
	r.counters, r.saves = counters.New(saved.Counters), saves.New(saved.Step)
	r.results, r.forecast = results.New(r.crew.Job.Names, saved.Validated), forecast.New(saved.Saved, saved.Times.Other)
	r.hooks = &hookSet{kept: keeper{saved: saved.Kept}, reportEvery: cfg.reportEvery, agrees: sum != nil}
	r.journal = journal.New(ctx, journal.Outputs{Tracer: cfg.providers.Tracer, Events: cfg.providers.Logger, Logger: cfg.logger},
		r.attributes(topology.Rank), clock.Started, saved.Step)
}

// attach is the part of Start that can still fail.
func (r *Run) attach(saved *state) (err error) {
	if r.observer, err = observe.New(r.cfg.providers.Meter, r.attributes(r.ranks.Rank), r.crew.TakeStepTimes); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			r.observer.Abandon()
		}
	}()
	if err := r.observer.Add(semconv.ProfilerMetrics(), r.findings.Observe); err != nil {
		return err
	}
	for _, hook := range r.cfg.hooks {
		if err := r.hooks.attach(r, hook); err != nil {
			return err
		}
	}
	for _, objective := range append(r.hooks.objectives(), Objective{Name: semconv.LossName}) {
		r.results.Follow(saved.best(objective))
	}
	return nil
}

func (r *Run) begin(saved *state, idIsRandom bool) {
	t := r.ranks.Topology
	if r.ending.Load() { // a hook has ended the run while it was attached
		r.observer.Abandon()
		return
	}
	r.startRecording()
	r.observer.Show(r.measureAll)
	attempt := append(r.attemptAttributes(), attribute.Int(semconv.Attempt, r.fixed.Attempt), attribute.Int(semconv.WorldSize, t.WorldSize))
	r.journal.BeginRun(saved.Trace, saved.Step, slices.Concat(attempt, params.Origin(), r.cfg.params.Attributes())...)
	r.tellChangedParams(saved)
	if t.Rank >= t.WorldSize {
		r.warn("the launcher gave a rank but no world size, so job-wide figures are this rank's alone: set WORLD_SIZE")
	}
	if idIsRandom && (t.WorldSize > 1 || t.Rank > 0) {
		r.warn("this is one of several ranks, but its run id is random, so they will not add up: use WithRunID")
	}
	if saved.resizedBy(t) != 1 && saved.Epoch.Batches > 0 {
		r.warn(fmt.Sprintf("the job had %d data-parallel ranks and now has %d, so EpochBatches no longer says where its data goes on: seek by Status.EpochSamples",
			saved.DataRanks, t.WorldSize/t.ModelParallel))
	}
	if t.WorldSize > 1 {
		r.lockstep = crew.NewLockstep(r.crew.Job, r.hooks.nextBarrier(saved.Step))
	}
	r.main.rec.WatchBatches(r.hooks.hasStepBegin)
	r.monitor.start(r.crew.Job.Clock, r.tick)
	r.inTurn(r.hooks.begin)
	// All ranks had agreed on this stop before the state was taken.
	if request := r.stop.Requested(); request.Outcome == saved.Outcome {
		r.stop.Settle(request)
	}
}

func (r *Run) startRecording() {
	recorder, ok := r.cfg.providers.Meter.(history.Recorder)
	if !ok {
		return
	}
	writer := recorder.RecordHistory(history.Attempt{
		RunName: r.name, RunID: r.id, ID: r.attemptID, ResumedFrom: r.resumedFrom(), Number: r.fixed.Attempt,
		Rank: r.ranks.Rank, WorldSize: r.ranks.WorldSize, FirstStep: r.crew.Job.FirstStep, Started: r.crew.Job.Clock.Started,
	})
	r.crew.Job.KeepHistory(writer != nil)
	r.recording = recording.Start(writer, r.crew, r.counters, r.liveFigures, func() { r.warnOnce("history is being dropped, because the disk does not take it") })
}
