package tally

// A pile is the batches in some rows of the ring, which are added together.
type pile struct{ from, to int }

func (p pile) len() int { return p.to - p.from }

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
