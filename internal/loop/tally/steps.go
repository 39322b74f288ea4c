package tally

import (
	"slices"
	"time"
)

// A step is slow when it takes slowFactor times the recent median, and also
// slowFloor more: anything shorter is the scheduler's ordinary noise.
const (
	slowFactor  = 4
	slowFloor   = 10 * time.Millisecond
	leastRecent = 5
)

// A Step describes an optimizer step that has ended.
type Step struct {
	Number            int64 // counts from 1, over the whole job
	EndedAt           time.Duration
	DataWait, Compute time.Duration
	Samples, Tokens   int64
	MicroBatch        int64 // samples in its last batch
	Warm              bool
	// Median is set if the step was slow.
	Slow   bool
	Median time.Duration
	// StalledCompute is what a stalled step's compute took beyond the usual.
	StalledCompute time.Duration
	// Withheld is true if the step may get a span. It is then not among the step
	// times, and its owner must add it.
	Withheld bool
	// Heard is true if the owner has been told of the step before.
	Heard bool

	serial int64
}

// Time is the step's duration.
func (s *Step) Time() time.Duration { return s.DataWait + s.Compute }

func (j *Job) inWarmup(step int64) bool { return step-j.FirstStep <= int64(j.WarmupSteps) }

// addSteps takes in steps, of which the last has the given number and end.
func (t *Tally) addSteps(m *measures, number int64, ended time.Duration, alone bool) {
	n, extents, wait := len(m.times), &m.extents, time.Duration(m.last[waitColumn])
	t.last = Step{
		Number: number, EndedAt: ended, DataWait: wait, Compute: time.Duration(m.last[timeColumn]) - wait,
		Samples: m.last[samplesColumn], Tokens: m.last[tokensColumn], MicroBatch: t.work.samples,
		Warm: alone && (t.markedWarm || t.job.inWarmup(number)), serial: t.serial - 1,
	}
	sum := Work{int64(n), extents[samplesColumn].sum, extents[tokensColumn].sum, time.Duration(extents[timeColumn].sum)}
	t.counts.Steps += sum.Steps
	t.counts.Samples += sum.Samples
	t.counts.Tokens += sum.Tokens
	t.counts.Padding += extents[paddingColumn].sum
	waited := time.Duration(extents[waitColumn].sum)
	t.ledger.keep(split{waited, sum.Time - waited}, t.last.Warm)
	if t.job.Pass {
		t.steady = t.steady.Add(sum)
		return
	}

	if alone {
		t.markedWarm = false
		t.judgeSpeed()
		t.last.Withheld = t.last.Slow || t.job.SpanEvery > 0 && number%t.job.SpanEvery == 0
	}
	if e := extents[timeColumn]; !t.last.Withheld {
		t.times[oneIf(t.last.Warm)].AddAll(m.times, sum.Time, time.Duration(e.least), time.Duration(e.most))
	}
	if t.steady.Steps == 0 && !t.last.Warm {
		t.window.clear() // it had warm-up steps, which are better than no rate
	}
	if t.steady.Steps == 0 || !t.last.Warm {
		t.window.add(m, t.columns[paddingColumn][:]) // that column has been summed, and is free
	}
	if !t.last.Warm {
		t.steady = t.steady.Add(sum)
	}
	t.cell.addSteps(extents, n)
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// judgeSpeed compares the last step with those before it.
func (t *Tally) judgeSpeed() {
	took := t.last.Time()
	if took <= slowFloor || t.last.Warm {
		return
	}
	t.stalls.judge(&t.last, &t.window, t.steady.Steps)
	if t.steady.Steps+1 < leastRecent {
		return
	}
	var buffer [recentSteps]int64
	recent := append(t.window.recent(buffer[:0], recentSteps-1), int64(took))
	slices.Sort(recent)
	if median := time.Duration(recent[len(recent)/2]); took > slowFactor*median && took > median+slowFloor {
		t.last.Slow, t.last.Median = true, median
		t.counts.SlowSteps++
	}
}
