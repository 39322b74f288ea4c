package tally

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oteltrain/oteltrain/internal/loop/durations"
)

const ms = time.Millisecond

// Step n has n samples, 2n tokens and the loss n, so a count of steps implies all
// other sums. Without the race detector, this tests amd64's plain store.
func TestAReaderNeverSeesATornOrBackwardSnapshot(t *testing.T) {
	const steps = 200_000
	l := newLoop(Config{Window: 10})
	var done atomic.Bool
	var readers sync.WaitGroup
	read := func(before Snapshot) (Snapshot, bool) {
		s := l.sums()
		n, sum := s.Steps, s.Steps*(s.Steps+1)/2
		whole := s.Samples == sum && s.Tokens == 2*sum && s.Batches == n && s.Last.Number == n &&
			s.Loss.Entries == n && s.Loss.Sum == float64(sum) && s.Loss.Last == float64(n)
		forward := n >= before.Steps && s.Steady.Time >= before.Steady.Time && s.Last.DataWait >= 0 && s.Last.Compute >= 0
		if !whole || !forward {
			t.Errorf("read %+v\nafter %+v", s, before)
		}
		return s, whole && forward
	}
	for range 2 {
		readers.Go(func() {
			for s, ok := (Snapshot{}), true; ok && !done.Load(); {
				s, ok = read(s)
			}
		})
	}
	for n := 1; n <= steps; n++ {
		l.Ask()
		l.Begin(Other)
		l.Loss(float64(n))
		l.End(n, 2*n, 0, true)
	}
	done.Store(true)
	readers.Wait()
	last, _ := read(Snapshot{})
	assert.EqualValues(t, steps, last.Steps)
}

func TestTimeThatIsNoStepsIsBookedAsOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(Config{Window: 10})
		time.Sleep(7 * ms)
		l.step(1*ms, 2*ms)

		l.Ask()
		time.Sleep(10 * ms)
		l.Begin(Other)
		l.Loss(5)
		time.Sleep(20 * ms)
		l.Recorder.Skip()

		l.Ask()
		time.Sleep(4 * ms)
		l.EndOfData()

		s := l.sums()
		assert.Equal(t, Times{Startup: 7 * ms, DataWait: 5 * ms, Compute: 2 * ms, Other: 30 * ms}, s.Times)
		assert.Equal(t, Counts{Steps: 1, Batches: 2, Samples: 1}, s.Counts)
		assert.Equal(t, 3*ms, s.Steady.Time)
		assert.Zero(t, s.Loss.Entries)
	})
}

func TestAMarkedStepIsLeftOutOfTheRates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(Config{Window: 10})
		l.step(0, 10*ms)
		l.Begin(Other)
		l.MarkWarmup()
		time.Sleep(time.Second)
		assert.True(t, l.sums().Marked)
		l.End(1, 0, 0, true)
		l.step(0, 10*ms)

		s := l.sums()
		assert.Equal(t, Times{Warmup: time.Second, Compute: 20 * ms}, s.Times)
		assert.InDelta(t, 100, s.Rates.Steps, 1e-9)
	})
}

func TestSlowAndStalledSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(Config{Window: 20})
		for range 8 {
			l.step(0, time.Second)
		}
		l.step(10*time.Second, 51*time.Second)
		l.step(0, 4*time.Second) // four times the median is not yet slow

		stalled, s := l.heard[8], l.sums()
		assert.True(t, stalled.Slow)
		assert.Equal(t, time.Second, stalled.Median)
		assert.EqualValues(t, 1, s.SlowSteps)
		assert.Equal(t, []time.Duration{60 * time.Second, 50 * time.Second}, []time.Duration{s.StalledTime, s.StalledCompute})
		assert.InDelta(t, 10.0/73, s.Rates.Steps, 1e-9)
		assert.InDelta(t, 10.0/13, s.Pace, 1e-9)

		var times [2]durations.Histogram
		l.TakeStepTimes(&times)
		assert.True(t, stalled.Withheld)
		assert.Equal(t, 12*time.Second, times[0].Sum, "the owner adds a withheld step")
	})
}

func TestASuspensionIsNoPartOfAStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(Config{Window: 10})
		l.Begin(Other)
		time.Sleep(time.Second)
		l.job.Clock.Beat(l.job.Clock.Now())
		time.Sleep(time.Hour)
		l.End(1, 0, 0, true)
		assert.Equal(t, Times{Compute: time.Second, Other: time.Hour}, l.sums().Times)
	})
}

func TestAStreakCountsStepsInARow(t *testing.T) {
	l, nan := newLoop(Config{Window: 10}), math.NaN()
	for i, step := range []struct {
		losses []float64
		streak int
	}{{[]float64{nan, nan}, 1}, {[]float64{1, math.Inf(1)}, 2}, {[]float64{nan, 1}, 3}, {nil, 3}, {[]float64{1}, 0}, {[]float64{nan}, 1}} {
		l.step(0, 0, step.losses...)
		s := l.sums()
		assert.Equal(t, step.streak, s.Loss.Streak, "step %d", i+1)
		assert.Equal(t, step.streak > 0, s.BadLoss, "step %d", i+1)
	}
}

func TestMisuseIsToldAndLeftOut(t *testing.T) {
	l := newLoop(Config{Window: 10})
	l.End(1, 0, 0, true)
	l.Begin(Other)
	l.Recorder.Record("", 1)
	l.End(-1, 5, MaxCount+1, true)
	assert.Equal(t, []Misuse{NotOpen, BadName, BadCount}, l.misuses)
	assert.Equal(t, Counts{Steps: 1, Batches: 1, Tokens: 5, Invalid: 2}, l.sums().Counts)
}

func TestAnIgnoredEndLeavesTheStepOpen(t *testing.T) {
	l := newLoop(Config{Window: 10})
	l.microBatch(1, 1, false)
	l.End(1, 0, 0, true)
	assert.True(t, l.MidStep())
}

func TestNamesAreBounded(t *testing.T) {
	names := NewNames()
	for i := 1; i <= MaxNames; i++ {
		_, ok := names.Add(fmt.Sprint(i))
		require.Equal(t, i < MaxNames, ok)
	}
	index, ok := names.Add("7")
	assert.True(t, ok)
	assert.Equal(t, 7, index)
}

func TestABatchMayHaveMoreReadingsThanTheRing(t *testing.T) {
	const n = 2*maxReadings + 1
	l := newLoop(Config{Window: 10})
	l.Begin(Other)
	for i := range n {
		l.Loss(float64(i))
	}
	l.End(4, 0, 0, true)
	loss := l.loss()
	assert.Equal(t, []int64{1, n}, []int64{loss.Entries, loss.Readings})
	assert.InEpsilon(t, maxReadings, loss.Mean(), 1e-9)
}

func TestAReadingAfterItsStepBelongsToIt(t *testing.T) {
	l := newLoop(Config{Window: 10})
	l.job.KeepHistory(true)
	l.step(0, 0)
	l.Loss(3)
	v, ok := l.ValueIn(&l.heard[0], "loss")
	assert.True(t, ok)
	assert.Equal(t, 3.0, v)
	l.step(0, 0, 5)

	losses := map[int64]float64{}
	for _, p := range l.TakeHistory(nil) {
		if p.Name == "loss" {
			losses[p.Step] = p.Value
		}
	}
	assert.Equal(t, map[int64]float64{1: 3, 2: 5}, losses)
}

func TestAPassWeighsItsBatches(t *testing.T) {
	l := newLoop(Config{Pass: true})
	l.microBatch(0, 100, true) // an empty batch has no say beside others
	l.microBatch(3, 1, true)
	l.microBatch(1, 5, true)
	assert.Equal(t, map[string]Mean{"loss": {2, 4}}, l.PassMeans())
	l.microBatch(1, math.NaN(), true)
	assert.True(t, math.IsNaN(l.PassMeans()["loss"].Value))
}

func TestAbsorbTakesOverAWorkersValuesAndTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		main := newLoop(Config{Window: 10})
		main.step(0, 2*ms, 1)
		worker := loopOf(main.job, main.job.NewWorker(Other))
		worker.step(0, 3*ms, 2)
		worker.step(0, 4*ms, 6)
		main.Absorb(worker.Tally)

		assert.Equal(t, Stats{9, 3, 3, 1, 6}, main.loss().Stats)
		assert.Equal(t, 6.0, main.loss().Last)
		var times [2]durations.Histogram
		main.TakeStepTimes(&times)
		assert.Equal(t, 9*ms, times[0].Sum)
	})
}

func TestABatchThatWaitedOutAPauseWaitsOutTheNext(t *testing.T) {
	main := newLoop(Config{Window: 10})
	worker, waits := loopOf(main.job, main.job.NewWorker(Other)), 0
	worker.before = func() bool {
		main.job.Lower(Paused)
		if waits++; waits == 1 {
			main.job.Raise(Paused) // the next pause finds no loop in a batch, and goes ahead
		}
		return true
	}
	main.job.Raise(Paused)
	worker.Begin(Other)
	assert.True(t, worker.InBatch())
	assert.False(t, main.job.Has(Paused), "the batch began in a pause")
}

func TestABatchMayBeginInItsOwnersPause(t *testing.T) {
	l := newLoop(Config{Window: 10})
	l.job.Raise(Paused)
	l.Begin(Other)
	assert.True(t, l.InBatch())
}

func TestTheMainLoopGoesOnFromTheWorkersSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		main := newLoop(Config{Window: 10, WarmupSteps: 2})
		main.step(0, ms)
		worker := loopOf(main.job, main.job.NewWorker(Other))
		for range 3 {
			worker.step(0, ms)
		}
		main.step(0, ms)
		main.step(0, ms)

		assert.Equal(t, []int64{1, 5, 6}, []int64{main.heard[0].Number, main.heard[1].Number, main.heard[2].Number})
		assert.False(t, main.heard[1].Warm)
		assert.EqualValues(t, 6, main.job.Steps())
	})
}

func TestAReportInMidStepDoesNotSkewTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(Config{Window: 10})
		l.step(0, 0)
		l.microBatch(1, 1, false)
		l.Values(nil, true)
		l.microBatch(1, 9, true)
		l.microBatch(1, 2, true)
		assert.Equal(t, One(2), l.loss().Stats)
	})
}

func TestASpikeInAMicroBatchIsToldAtItsStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(Config{Window: 10, Spikes: []string{"loss"}})
		for step := 1; step <= 100; step++ {
			l.microBatch(1, 1+map[int]float64{70: 9}[step], false)
			l.microBatch(1, 1, true)
		}
		l.sums()
		l.takeAnomalies()
		assert.Equal(t, []Anomaly{{Step: 70, Name: "loss", Value: 10, Count: 1, Spiked: true, Expected: 1, Loss: true}}, l.anomalies)
	})
}

func TestAFastPassKnowsItsLastBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(Config{Pass: true})
		for range 3 * leastRegular {
			l.microBatch(4, 1, true)
		}
		assert.EqualValues(t, 4, l.sums().Last.Samples)
	})
}

func TestAFastPassWeighsEachStretchByItsCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(Config{Pass: true})
		for range 3 * ringSize {
			l.microBatch(3, 1, true)
		}
		for range 3 * ringSize {
			l.microBatch(1, 5, true)
		}
		loss := l.PassMeans()["loss"]
		assert.InEpsilon(t, 2, loss.Value, 1e-9)
		assert.EqualValues(t, 12*ringSize, loss.Weight)
	})
}

func TestFastStepsAreNumberedOnFromAResume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := loopOf(NewJob(Config{Window: 10, Spikes: []string{"loss"}}, NewClock(), NewNames(), 5000))
		for step := 5001; step <= 6000; step++ {
			l.microBatch(1, 1+map[int]float64{5700: 9}[step], true)
		}
		assert.EqualValues(t, 6000, l.sums().Last.Number)
		require.Len(t, l.anomalies, 1)
		assert.EqualValues(t, 5700, l.anomalies[0].Step)
	})
}

func TestEachBadCountIsLeftOutAndTheNextGoodOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(Config{Window: 10})
		for _, samples := range []int{4, 4, -1, -1, 4, 4} {
			l.microBatch(samples, 1, true)
		}
		assert.Equal(t, Counts{Steps: 6, Batches: 6, Samples: 16, Invalid: 2}, l.sums().Counts)
	})
}

func TestLossesKeepTheirOrderByEitherCall(t *testing.T) {
	l := newLoop(Config{Window: 10, Latest: []string{"loss"}})
	l.Begin(Other)
	l.Recorder.Record("loss", 1)
	l.Loss(2)
	l.End(1, 0, 0, true)
	assert.Equal(t, 2.0, l.loss().Last)
	l.Begin(Other)
	l.Loss(3)
	l.Recorder.Record("loss", 4)
	l.End(1, 0, 0, true)
	assert.Equal(t, 4.0, l.loss().Last)
	assert.EqualValues(t, 4, l.loss().Readings)
}

func TestTheWindowTakesCountsThatChangedInAWarmUpStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(Config{Window: 10})
		steps := func(samples int) {
			for range 700 {
				l.Begin(DataWait)
				time.Sleep(time.Microsecond)
				l.End(samples, 0, 0, true)
			}
		}
		steps(1)
		l.Begin(DataWait)
		l.MarkWarmup()
		l.End(2, 0, 0, true)
		steps(2)
		assert.InEpsilon(t, 2e6, l.sums().Rates.Samples, 1e-9)
	})
}
