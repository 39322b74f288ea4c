package instrument_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/oteltrain/oteltrain/instrument"
	"github.com/oteltrain/oteltrain/semconv"
)

func collectReports(into *[]instrument.Report) instrument.Option {
	return instrument.WithHooks(instrument.Callbacks{Report: func(r instrument.Report) { *into = append(*into, r) }})
}

func TestReports(t *testing.T) {
	scenario(t, "come with the first step to end after ten seconds", func(t *testing.T, rec *recorder) {
		var reports []instrument.Report
		run := rec.Start("test", collectReports(&reports))
		work(run, 9, 3*second, counts{})
		require.Len(t, reports, 2)
		assert.Equal(t, []int64{4, 8}, []int64{reports[0].Step, reports[1].Step})
		assert.Equal(t, []time.Duration{0, 3 * second}, []time.Duration{reports[0].StepTime, reports[1].StepTime})
	})
	scenario(t, "set the gauge, which shows the open interval until then", func(t *testing.T, rec *recorder) {
		run := rec.Start("test", instrument.WithReportEvery(3))
		lose(run, 1, 3)
		assert.Equal(t, 2.0, rec.Value("training.loss"))
		lose(run, 5, 100)
		assert.Equal(t, 3.0, rec.Value("training.loss"))
		assert.Equal(t, 100.0, run.Summary().Values["loss"], "the summary has the newest")
		assert.Equal(t, 3.0, rec.Event("training.report").Attributes["training.values.loss"])
	})
	scenario(t, "pass on what a hook adds", func(t *testing.T, rec *recorder) {
		var reports []instrument.Report
		run := rec.Start("test", instrument.WithReportEvery(1), instrument.WithHooks(instrument.Callbacks{
			Report: func(r instrument.Report) { r.Values["twice"] = 2 * r.Values["loss"] },
		}), collectReports(&reports))
		lose(run, 4)
		assert.Equal(t, map[string]float64{"loss": 4, "twice": 8}, reports[0].Values)
		assert.Equal(t, 8.0, rec.Value("training.value", named("twice")))
	})
	scenario(t, "take values in any order, after Done, and by the thousand", func(t *testing.T, rec *recorder) {
		run := rec.Start("test", instrument.WithLatest("lr"))
		for i, order := range []string{"a b lr", "lr b a", "b lr"} {
			step := run.BeginStep()
			for name := range strings.FieldsSeq(order) {
				step.Record(name, float64(i))
			}
			for n := range 1000 {
				step.Record("many", float64(n))
			}
			step.Done(counts{})
			step.Record("late", float64(i))
		}
		assert.Equal(t, map[string]float64{"a": 0.5, "b": 1, "lr": 2, "many": 499.5, "late": 1}, run.Summary().Values)
	})
	scenario(t, "charge no step with a lap between epochs", func(t *testing.T, rec *recorder) {
		run := rec.Start("test")
		for range run.Epochs(2) {
			work(run, 1, second, counts{})
			lap := run.Timer("shuffle").Start()
			time.Sleep(second)
			lap.Stop()
		}
		assert.Zero(t, rec.Value("training.timer.time", attribute.Bool(semconv.InStep, true)))
	})
	scenario(t, "lose no lap to a save among fast steps, or after the last", func(t *testing.T, rec *recorder) {
		run := rec.Start("test")
		timer := run.Timer("forward")
		lap := func(d time.Duration) {
			defer timer.Start().Stop()
			time.Sleep(d)
		}
		for range 2 {
			for range 3000 {
				step := run.BeginStep()
				lap(time.Microsecond)
				step.Done(counts{})
			}
			lap(7 * time.Microsecond) // the next step's, if one comes
			require.NoError(t, run.Checkpoint("last", func(context.Context) error { return nil }))
		}
		assert.InDelta(t, 6007e-6, rec.Value("training.timer.time", attribute.Bool(semconv.InStep, true)), 1e-12)
		run.End(nil)
		assert.InDelta(t, 7e-6, rec.Value("training.timer.time", attribute.Bool(semconv.InStep, false)), 1e-12)
	})
	scenario(t, "show timers per steady step, without validations", func(t *testing.T, rec *recorder) {
		var reports []instrument.Report
		run := rec.Start("test", instrument.WithWarmupSteps(1), instrument.WithReportEvery(3), collectReports(&reports))
		forward, backward := run.Timer("forward"), run.Timer("backward")
		timed := func(d time.Duration) {
			lap := forward.Start()
			time.Sleep(d)
			lap.Switch(backward)
			time.Sleep(2 * d)
			lap.Stop()
			lap.Stop()
		}
		for _, d := range []time.Duration{9 * second, second, 3 * second} {
			step := run.BeginStep()
			timed(d)
			step.Done(counts{})
			require.NoError(t, run.Validate(func(*instrument.Eval) error { timed(5 * second); return nil }))
		}
		assert.Equal(t, map[string]time.Duration{"forward": 2 * second, "backward": 4 * second}, reports[0].Timers)
		name := attribute.String(semconv.TimerName, "forward")
		assert.Equal(t, 13.0, rec.Value("training.timer.time", name, attribute.Bool(semconv.InStep, true)))
		assert.Equal(t, 15.0, rec.Value("training.timer.time", name, attribute.Bool(semconv.InStep, false)))
	})
}

func TestNames(t *testing.T) {
	scenario(t, "are capped in number and length, with one warning", func(t *testing.T, rec *recorder) {
		run := rec.Start("test")
		step := run.BeginStep()
		for _, bad := range []string{"", "\xff", strings.Repeat("n", 129)} {
			step.Record(bad, 1)
		}
		for i := range 1000 {
			step.Record(fmt.Sprint("value", i), 1)
			run.Timer(fmt.Sprint("timer", i))
		}
		step.Loss(2)
		step.Done(counts{})
		assert.Len(t, run.Summary().Values, 128)
		assert.Equal(t, 2.0, rec.Value("training.loss"))
		assert.False(t, rec.Has("training.timer.time", attribute.String(semconv.TimerName, "timer128")))
		assert.Len(t, rec.Warnings(), 1)
	})
}

func TestNotFinite(t *testing.T) {
	scenario(t, "is counted, told and left out", func(t *testing.T, rec *recorder) {
		run := rec.Start("test", instrument.WithTopology(instrument.Topology{Rank: 2, WorldSize: 4}), instrument.WithRunID("job"))
		lose(run, 1, math.NaN(), 3)
		require.NoError(t, run.Validate(pass(0, 1)))
		assert.Equal(t, 2.0, rec.Value("training.loss"))
		assert.Equal(t, 1.0, rec.Value("training.non_finite", named("loss")))
		event := rec.Event("training.non_finite")
		assert.Equal(t, slog.LevelError, event.Level)
		assert.Subset(t, event.Attributes, map[string]any{"training.step": int64(2), "training.rank": int64(2), "training.value.observed": "NaN"})

		require.NoError(t, run.Validate(pass(0, math.Inf(1))))
		assert.False(t, rec.Has("training.validation.loss"))
		assert.True(t, json.Valid(run.State()))
		_, err := json.Marshal(run.Summary())
		assert.NoError(t, err)
	})
	scenario(t, "does not flood, and its events count every one", func(t *testing.T, rec *recorder) {
		run := rec.Start("test")
		for range 10_000 {
			lose(run, math.NaN())
		}
		run.End(nil)
		events, total := rec.Events("training.non_finite"), int64(0)
		for _, e := range events {
			count, _ := e.Attributes[semconv.EventCount].(int64)
			total += max(count, 1)
		}
		assert.EqualValues(t, 10_000, total)
		assert.Less(t, len(events), 30)
	})
	scenario(t, "makes streaks of steps, skipped ones included", func(t *testing.T, rec *recorder) {
		var streaks []int
		run := rec.Start("test", instrument.WithHooks(instrument.Callbacks{
			NonFinite: func(bad instrument.NonFinite) { streaks = append(streaks, bad.Streak) },
		}))
		lose(run, math.NaN(), math.Inf(-1), 1, math.NaN())
		step := run.BeginStep()
		step.Loss(1)
		step.Accumulate(counts{})
		lose(run, math.NaN())
		for step := range instrument.Steps(run, loader(0, 2, 0)) {
			step.Loss(math.NaN())
		}
		assert.Equal(t, []int{1, 2, 1, 2, 3, 4}, streaks)
		assert.True(t, run.Status().BadLoss)
		lose(run, 1)
		assert.False(t, run.Status().BadLoss)
	})
	scenario(t, "a sum that overflows is absent", func(t *testing.T, rec *recorder) {
		lose(rec.Start("test"), math.MaxFloat64, math.MaxFloat64)
		assert.False(t, rec.Has("training.loss"))
	})
}
