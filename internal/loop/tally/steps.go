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

// work is the counts of one step.
type work struct{ samples, tokens, padding int64 }

// valid returns it with 0 for each count that is out of range, and how many those were.
func (w work) valid() (_ work, invalid int) {
	for _, n := range []*int64{&w.samples, &w.tokens, &w.padding} {
		if uint64(*n) > MaxCount {
			*n, invalid = 0, invalid+1
		}
	}
	return w, invalid
}

// The measures of a step, which are the columns that steps are summed in.
const (
	timeColumn = iota
	waitColumn
	samplesColumn
	tokensColumn
	paddingColumn
	columnCount
)

// measures describes some steps.
type measures struct {
	extents [columnCount]extent
	last    [columnCount]int64
	// A column of counts is nil if they are all the same.
	times, samples, tokens []int64
}

// extent is the sum, minimum and maximum of one measure over some steps.
type extent struct{ sum, least, most int64 }

func (e extent) with(n int64) extent { return extent{e.sum + n, min(e.least, n), max(e.most, n)} }

//go:noinline
func extentOf(column []int64) extent {
	e := extent{0, column[0], column[0]}
	for _, n := range column {
		e = e.with(n)
	}
	return e
}

func (j *Job) inWarmup(step int64) bool { return step-j.FirstStep <= int64(j.WarmupSteps) }

// add takes in ended batches. Only a batch that comes alone, from the loop itself,
// can end a step that is warm-up, slow or due for a span.
func (t *Tally) add(p pile, alone bool) {
	if c := &t.cell; c.step > 0 && c.step <= t.last.Number && c.steps == 0 && c.at >= c.closesAt {
		t.closeCell(c.step, c.at) // of readings that came after the last step
	}
	varying := ^shape(0)
	if p.len() >= leastRegular {
		varying = differences(t.ring.shapes[p.from:p.to])
	}
	var m measures
	regular := varying&wayBits == 0 && t.addRegularTimes(p, varying, &m)
	if !regular {
		t.addTimes(p, &m)
	}
	if !regular || varying&valueBits != 0 || !t.addRegularReadings(p) {
		t.addReadings(p)
	}
	r, last, stepped := &t.ring, p.to-1, len(m.times) > 0
	t.applied.batches, t.applied.stage = p.to, 0
	t.counts.Batches += int64(p.len())
	t.last.MicroBatch = t.work.samples
	if stepped {
		for last > p.from && r.shapes[last]&more != 0 {
			last--
		}
		t.addSteps(&m, t.stepAt(p, last), r.ended[last], alone)
	}
	t.foldValues(t.last.Number)
	if stepped && !t.midStep && r.ended[last] >= t.cell.closesAt {
		t.closeCell(t.last.Number, r.ended[last])
	}
}

// fillCounts writes the counts that the loop left out.
func (t *Tally) fillCounts(p pile) {
	for row := p.from; row < p.to; row++ {
		if t.ring.shapes[row]&counted != 0 {
			t.work = t.ring.work(row)
		} else {
			t.ring.setWork(row, t.work)
		}
	}
}

// fillSteps writes the steps that it left out.
func (t *Tally) fillSteps(p pile) {
	r, step := &t.ring, max(t.last.Number, t.job.FirstStep)
	for row := p.from; row < p.to; row++ {
		if r.shapes[row]&numbered == 0 {
			step++
			r.steps[row], r.shapes[row] = step, r.shapes[row]|numbered
		}
	}
}

// stepAt returns the step of a row, in a pile that is regular or filled in.
func (t *Tally) stepAt(p pile, row int) int64 {
	if t.ring.shapes[row]&numbered != 0 {
		return t.ring.steps[row]
	}
	return max(t.last.Number, t.job.FirstStep) + int64(row-p.from+1)
}

// addTimes books the batches' time and counts, and measures the steps that they end.
func (t *Tally) addTimes(p pile, m *measures) {
	l, c, r, steps := &t.ledger, &t.columns, &t.ring, 0
	t.fillCounts(p)
	t.addStage(p.from, r.shapes[p.from]&stageBits, nil)
	r.shapes[p.from], r.ended[p.from] = r.shapes[p.from]&^stageBits, max(r.ended[p.from], l.since)

	step, open, phase, since := l.takeBatch(), t.open, l.Phase, l.since
	for row := p.from; row < p.to; row++ {
		s, w := r.shapes[row], r.work(row)
		until := r.ended[row] // how long the phase before the batch went on
		if s&began != 0 {
			step.compute, until = step.compute+until-r.began[row], r.began[row]
		}
		if s&asked != 0 {
			step.wait, until = step.wait+until-r.asked[row], r.asked[row]
		}
		switch phase {
		case DataWait:
			step.wait += until - since
		case Compute:
			step.compute += until - since
		default:
			l.spent[phase] += until - since
		}
		phase, since = s.next(), r.ended[row]
		open = work{open.samples + w.samples, open.tokens + w.tokens, open.padding + w.padding}
		if s&more == 0 {
			i := uint8(steps)
			c[timeColumn][i], c[waitColumn][i] = int64(max(step.total(), 0)), int64(step.wait)
			c[samplesColumn][i], c[tokensColumn][i], c[paddingColumn][i] = open.samples, open.tokens, open.padding
			step, open, steps = split{}, work{}, steps+1
		}
	}
	l.step, t.open = step, open
	l.Activity, l.since, l.began = Activity{phase, phase != Other}, since, since
	for i := 0; i < columnCount && steps > 0; i++ {
		m.extents[i], m.last[i] = extentOf(c[i][:steps]), c[i][steps-1]
	}
	m.times, m.samples, m.tokens = c[timeColumn][:steps], c[samplesColumn][:steps], c[tokensColumn][:steps]
}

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
		t.window.add(m, t.columns[paddingColumn][:])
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
