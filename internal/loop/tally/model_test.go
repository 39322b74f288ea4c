package tally

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/oteltrain/oteltrain/internal/history"
	"github.com/oteltrain/oteltrain/internal/loop/durations"
	"github.com/oteltrain/oteltrain/internal/loop/spike"
)

var modelNames = []string{"loss", "norm", "per token"}

// A modelStep keeps all that happened in a step.
type modelStep struct {
	ended, wait, compute     time.Duration
	samples, tokens, padding int64
	readings                 map[string][]weighted
}

type weighted struct{ value, weight float64 }

// modelValue works out a value over some steps from their readings.
func modelValue(steps []modelStep, name string) (s Stats, entries []float64, bad int64) {
	s = noStats
	for _, step := range steps {
		var sum, weight float64
		for _, r := range step.readings[name] {
			if math.IsNaN(r.value) {
				bad++
				continue
			}
			sum, weight = sum+r.value*r.weight, weight+r.weight
			s.Readings, s.Min, s.Max = s.Readings+1, min(s.Min, r.value), max(s.Max, r.value)
		}
		if weight > 0 {
			s.Sum, s.Entries, entries = s.Sum+sum/weight, s.Entries+1, append(entries, sum/weight)
		}
	}
	return s, entries, bad
}

func modelWork(steps []modelStep) (w Work) {
	for _, s := range steps {
		w = Work{w.Steps + 1, w.Samples + s.samples, w.Tokens + s.tokens, w.Time + s.wait + s.compute}
	}
	return w
}

// A trial takes the same random steps on three loops, and keeps them for the model.
type trial struct {
	*rand.Rand
	cfg Config
	// The first loop's batches pile up, and are summed by columns where they are
	// regular. The second is read too often for that, and the third's come singly.
	loops [3]*loop

	steps    []modelStep
	batches  int64
	reported int   // steps at the last report
	idle     Phase // what the time between batches is
	outside  Times
	detector spike.Detector
	spikes   int64
}

// A manner is how a stretch of steps is taken.
type manner struct {
	next         Phase // Other for Ask and Begin, DataWait for Begin alone, Compute for EndWhole
	names        []string
	microBatches int
	samples      int     // of every batch; 0 for random counts
	odd          float64 // the chance of a NaN, a spike, a missing name or a snapshot
}

func (tr *trial) all(do func(*loop)) {
	for _, l := range tr.loops {
		do(l)
	}
}

func (tr *trial) pass(s manner) time.Duration {
	d := time.Duration(1 + tr.IntN(3000))
	if time.Sleep(d); tr.Float64() < s.odd {
		tr.loops[0].sums()
	}
	return d
}

func (tr *trial) batch(s manner, step *modelStep, last bool) {
	switch idle := tr.pass(s); {
	case s.next == Compute || tr.idle == Compute:
		step.compute += idle
	case tr.idle == DataWait:
		step.wait += idle
	default:
		tr.outside[tr.idle] += idle
	}
	if s.next == Other {
		tr.all((*loop).Ask)
		step.wait += tr.pass(s)
	}
	samples, tokens, padding := s.samples, 64, 3
	if samples == 0 {
		samples, tokens, padding = 1+tr.IntN(8), 1+tr.IntN(64), tr.IntN(4)
	}
	if s.next == Compute {
		tr.all(func(l *loop) { l.EndWhole(samples, tokens, padding) })
	} else {
		tr.all(func(l *loop) { l.Begin(s.next) })
		tr.record(s, step, samples, tokens)
		step.compute += tr.pass(s)
		tr.all(func(l *loop) { l.End(samples, tokens, padding, last) })
	}
	step.samples, step.tokens, step.padding = step.samples+int64(samples), step.tokens+int64(tokens), step.padding+int64(padding)
	if tr.idle, tr.batches = s.next, tr.batches+1; tr.batches%(leastRegular-1) == 0 {
		tr.loops[1].sums()
	}
}

func (tr *trial) record(s manner, step *modelStep, samples, tokens int) {
	for _, name := range s.names {
		r := weighted{2 + tr.NormFloat64()/10, float64(samples)}
		if name == "per token" {
			r.weight = float64(tokens)
		}
		switch chance := tr.Float64(); {
		case chance < s.odd:
			continue
		case chance < 2*s.odd:
			r.value = math.NaN()
		case chance < 2*s.odd+0.005:
			r.value *= 10
		}
		if name == "loss" && !math.IsNaN(r.value) {
			if _, spiked := tr.detector.Add(r.value); spiked {
				tr.spikes++
			}
		}
		step.readings[name] = append(step.readings[name], r)
		tr.all(func(l *loop) { l.Recorder.Record(name, r.value) })
	}
}

func (tr *trial) stretch() {
	s := manner{next: []Phase{Other, DataWait, Compute}[tr.IntN(3)], microBatches: 1, samples: 4 * tr.IntN(3), odd: []float64{0, 0.003, 0.1}[tr.IntN(3)]}
	if s.next != Compute && tr.IntN(3) == 0 {
		s.microBatches += tr.IntN(4)
	}
	for range tr.IntN(4) {
		s.names = append(s.names, modelNames[tr.IntN(len(modelNames))])
	}
	for range 1 + tr.IntN([]int{20, 400}[tr.IntN(2)]) {
		step := modelStep{readings: map[string][]weighted{}}
		for i := range s.microBatches {
			tr.batch(s, &step, i == s.microBatches-1)
		}
		step.ended = tr.loops[0].job.Clock.Now()
		tr.steps = append(tr.steps, step)
	}
}

// split returns the warm-up steps and the steady ones.
func (tr *trial) split() [2][]modelStep {
	n := min(tr.cfg.WarmupSteps, len(tr.steps))
	return [2][]modelStep{tr.steps[:n], tr.steps[n:]}
}

func (tr *trial) checkSums(t *testing.T, l *loop) {
	got, all, last := l.sums(), modelWork(tr.steps), tr.steps[len(tr.steps)-1]
	warm, steady := tr.split()[0], tr.split()[1]
	counts, times := Counts{Steps: all.Steps, Batches: tr.batches, Samples: all.Samples, Tokens: all.Tokens, Spikes: tr.spikes}, tr.outside
	for _, s := range tr.steps {
		counts.Padding += s.padding
	}
	for _, name := range modelNames {
		_, _, bad := modelValue(tr.steps, name)
		counts.NonFinite += bad
	}
	times[Warmup] = modelWork(warm).Time
	for _, s := range steady {
		times[DataWait], times[Compute] = times[DataWait]+s.wait, times[Compute]+s.compute
	}
	require.Equal(t, counts, got.Counts)
	require.Equal(t, times, got.Times)
	require.Equal(t, modelWork(steady), got.Steady)
	require.Equal(t, Activity{tr.idle, tr.idle != Other}, got.Activity)
	require.Equal(t, []any{all.Steps, last.wait, last.compute, last.samples, last.tokens},
		[]any{got.Last.Number, got.Last.DataWait, got.Last.Compute, got.Last.Samples, got.Last.Tokens})

	window := steady
	if len(steady) == 0 {
		window = warm
	}
	window = window[max(0, len(window)-tr.cfg.Window):]
	require.Equal(t, modelWork(window).Rates(), got.Rates)
	var longest time.Duration
	for _, s := range window {
		longest = max(longest, s.wait+s.compute)
	}
	require.Equal(t, longest, l.Longest())
}

func (tr *trial) checkValues(t *testing.T, l *loop) {
	for i, got := range l.Values(nil, false) {
		name := l.job.Names.List()[i]
		_, entries, bad := modelValue(tr.steps, name)
		require.Equal(t, bad, got.NonFinite, name)
		want, _, _ := modelValue(tr.steps[tr.reported:], name)
		if require.Equal(t, want.Entries, got.Entries, name); want.Entries == 0 {
			continue
		}
		require.InEpsilon(t, want.Sum, got.Sum, 1e-9, name)
		want.Sum = got.Sum
		require.Equal(t, want, got.Stats, name)
		require.InEpsilon(t, entries[len(entries)-1], got.Last, 1e-9, name)
		n, recent := min(max(len(entries)/20, 10), 100, int(want.Entries)), 0.0
		for _, e := range entries[len(entries)-n:] {
			recent += e / float64(n)
		}
		require.InEpsilon(t, recent, got.Recent, 1e-9, name)
	}
}

func (tr *trial) checkHistogram(t *testing.T, l *loop) {
	var got, want [2]durations.Histogram
	l.TakeStepTimes(&got)
	for i, steps := range tr.split() {
		for _, s := range steps {
			want[1-i].Add(s.wait + s.compute)
		}
	}
	require.True(t, want == got, "the step times differ")
}

// checkHistory expects a cell to close with the first step to end in each millisecond.
func (tr *trial) checkHistory(t *testing.T, l *loop) {
	var want []string
	add := func(name string, step int, mean, least, most float64, count int64) {
		want = append(want, describePoint(history.Point{Name: name, Step: int64(step), Value: mean, Min: least, Max: most, Count: count}))
	}
	from, closesAt := 0, time.Duration(0)
	for i, s := range tr.steps {
		if s.ended < closesAt && i < len(tr.steps)-1 {
			continue
		}
		cell := tr.steps[from : i+1]
		from, closesAt = i+1, closesAt+time.Millisecond
		for name, of := range map[string]func(modelStep) float64{
			history.StepTime: func(s modelStep) float64 { return (s.wait + s.compute).Seconds() },
			history.DataWait: func(s modelStep) float64 { return s.wait.Seconds() },
			history.Samples:  func(s modelStep) float64 { return float64(s.samples) },
			history.Tokens:   func(s modelStep) float64 { return float64(s.tokens) },
			history.Padding:  func(s modelStep) float64 { return float64(s.padding) },
		} {
			sum, least, most := 0.0, math.Inf(1), 0.0
			for _, s := range cell {
				sum, least, most = sum+of(s), min(least, of(s)), max(most, of(s))
			}
			if sum > 0 || name == history.DataWait {
				add(name, i+1, sum/float64(len(cell)), least, most, int64(len(cell)))
			}
		}
		for _, name := range modelNames {
			stats, _, bad := modelValue(cell, name)
			if stats.Entries > 0 {
				add(name, i+1, stats.Sum/float64(stats.Entries), stats.Min, stats.Max, stats.Readings)
			}
			if bad > 0 {
				add(name, i+1, math.NaN(), math.NaN(), math.NaN(), bad)
			}
		}
	}
	var got []string
	for _, p := range l.TakeHistory(nil) {
		got = append(got, describePoint(p))
	}
	slices.Sort(want)
	slices.Sort(got)
	require.Equal(t, want, got)
}

// describePoint rounds in binary, where a mean of whole nanoseconds makes no tie.
func describePoint(p history.Point) string {
	return fmt.Sprint(p.Step, p.Name, float32(p.Value), float32(p.Min), float32(p.Max), p.Count)
}

func TestEveryWayOfSummingAgreesWithANaiveModel(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tr := &trial{Rand: rand.New(rand.NewPCG(seed, 1))}
				tr.cfg = Config{Window: []int{1, 10, 100, 300}[tr.IntN(4)], WarmupSteps: tr.IntN(4), PerToken: []string{"per token"}, Spikes: []string{"loss"}}
				for i := range tr.loops {
					l := newLoop(tr.cfg)
					l.job.KeepHistory(true)
					l.job.cells.Store(singleSteps) // until then, each step is a cell and is added singly
					tr.loops[i], l.prompt = l, i == 2
				}
				for range 12 {
					if tr.stretch(); tr.IntN(2) == 0 {
						continue // so that the ring holds a mix of manners
					}
					tr.all(func(l *loop) { tr.checkSums(t, l); tr.checkValues(t, l) })
					if tr.IntN(3) == 0 {
						tr.all(func(l *loop) { l.Values(nil, true) })
						tr.reported = len(tr.steps)
					}
				}
				tr.all(func(l *loop) {
					tr.checkSums(t, l)
					tr.checkValues(t, l)
					tr.checkHistogram(t, l)
					tr.checkHistory(t, l)
				})
			})
		})
	}
}
