package tally

import (
	"iter"
	"math"
	"slices"

	"github.com/oteltrain/oteltrain/internal/loop/spike"
)

// Stats sums the entries of one value. An entry is a step's mean, or a reading
// that was recorded outside a batch.
type Stats struct {
	Sum      float64
	Entries  int64
	Readings int64   // the finite ones
	Min, Max float64 // of those
}

var noStats = Stats{Min: math.Inf(1), Max: math.Inf(-1)}

// One is the stats of one reading.
func One(v float64) Stats { return Stats{v, 1, 1, v, v} }

// Add takes in more.
func (s *Stats) Add(more Stats) { s.add(&more) }

func (s *Stats) add(more *Stats) {
	if s.Readings == 0 {
		*s = *more
	} else if more.Readings > 0 {
		s.Entries, s.Readings = s.Entries+more.Entries, s.Readings+more.Readings
		s.include(more.Sum, more.Min, more.Max)
	}
}

func (s *Stats) include(sum, least, most float64) {
	s.Sum, s.Min, s.Max = s.Sum+sum, min(s.Min, least), max(s.Max, most)
}

// Mean is that of the entries; NaN with none.
func (s Stats) Mean() float64 {
	if s.Min == s.Max && s.Readings > 0 && Finite(s.Sum) {
		return s.Min // the sum may be rounded
	}
	return s.Sum / float64(s.Entries)
}

// A value gathers the readings of one name.
type value struct {
	fresh   Stats // since the last fold, which fills in its counts
	entries int64
	goodAt  int64   // the serial of the last finite reading
	weight  float64 // of the last entry, while readings may join it
	joined  int64   // readings that joined an entry since the last fold
	folded  int64   // entries at that fold

	perToken, watched, latest, lossy bool
	detector                         spike.Detector

	interval, cell Stats
	reported       Stats // the last report's interval
	pass           Mean
	step           int64 // the job's, at the last reading

	badAt             int64 // the serial of the last reading that was not finite
	badSteps          int   // how many came in a row, up to badAt
	badInCell         int64
	lastBad           float64
	nonFinite, spikes int64

	tail      [tailSize]float64
	tailSteps [tailSize]int64
}

func (v *value) lastEntry() *float64 { return &v.tail[uint64(v.entries)%tailSize] }

func (t *Tally) growValues() {
	for _, name := range t.job.Names.List()[len(t.values):] {
		t.values = append(t.values, value{
			fresh: noStats, lossy: IsLoss(name, false), latest: slices.Contains(t.job.Latest, name),
			perToken: slices.Contains(t.job.PerToken, name), watched: slices.Contains(t.job.Spikes, name),
		})
	}
}

// equalWeights serve a step of one batch.
var equalWeights = [2]float64{1, 1}

func (t *Tally) addReadings(p pile) {
	r, end := &t.ring, 0
	t.fillSteps(p)
	for row := p.from; row < p.to; row++ {
		s, weights := r.shapes[row], &equalWeights
		end = max(end, row) // the batch that ends this one's step, if that is here
		for r.steps[end] == 0 && end+1 < p.to {
			end++
		}
		if t.midStep || r.steps[row] == 0 || t.job.Pass {
			w := r.work(row)
			t.lastWeights = [2]float64{Weight(w.samples, w.tokens, false), Weight(w.samples, w.tokens, true)}
			weights = &t.lastWeights
		}
		for in := range r.readings.of(s, r.losses[row], t.applied.readings) {
			if uint(in.index) < uint(len(t.values)) {
				t.addReading(in, weights, r.steps[end])
			}
		}
		t.applied.readings += s.width()
		if t.midStep = r.steps[row] == 0; !t.midStep {
			t.serial++
		}
	}
}

// addReading joins a reading to its step's entry. A step of 0 is the one under way.
func (t *Tally) addReading(in reading, weights *[2]float64, step int64) {
	v, x := &t.values[in.index], in.number
	weight := weights[oneIf(v.perToken)]
	switch {
	case t.job.Pass:
		v.pass.Add(x, weight)
		return
	case !Finite(x):
		t.noteNonFinite(in, step)
		return
	case v.goodAt != t.serial || v.weight == 0:
		v.entries++
		v.fresh.Sum += x
		v.goodAt, v.weight, *v.lastEntry() = t.serial, weight, x
	default:
		entry := Mean{*v.lastEntry(), v.weight}
		if entry.Add(x, weight); v.latest {
			entry.Value = x
		}
		v.fresh.Sum += entry.Value - *v.lastEntry()
		v.joined, v.weight, *v.lastEntry() = v.joined+1, entry.Weight, entry.Value
	}
	if x < v.fresh.Min {
		v.fresh.Min = x
	}
	if x > v.fresh.Max {
		v.fresh.Max = x
	}
	if v.interval.Entries == 0 && v.entries == v.folded {
		t.foldValue(in.index, t.last.Number) // a report has taken its entry, so keep it apart from the next
	}
	if v.watched {
		t.watch(in, step)
	}
}

func (t *Tally) watch(in reading, step int64) {
	v := &t.values[in.index]
	if expected, spiked := v.detector.Add(in.number); spiked {
		v.spikes++
		t.counts.Spikes++
		t.noteAnomaly(in, step, Anomaly{Spiked: true, Expected: expected})
	}
}

// foldValues moves the fresh sums into those of the report and the history.
func (t *Tally) foldValues(step int64) {
	for i := range t.values {
		if v := &t.values[i]; v.entries != v.folded || v.joined > 0 {
			t.foldValue(i, step)
		}
	}
}

func (t *Tally) foldValue(index int, step int64) {
	v := &t.values[index]
	v.fresh.Entries = v.entries - v.folded
	v.fresh.Readings = v.fresh.Entries + v.joined
	if v.interval.Entries > 0 || v.fresh.Entries > 0 { // else a report has taken the entry that these joined
		v.interval.add(&v.fresh)
	}
	v.cell.add(&v.fresh)
	if t.job.Has(Crowded) {
		v.dateEntries(max(v.step, t.openedAt), step)
	}
	v.fresh, v.folded, v.joined, v.step = noStats, v.entries, 0, max(step, 1)
	if index == LossIndex && !t.job.hasLoss.Load() {
		t.job.hasLoss.Store(true)
	}
}

// addAlone makes a reading an entry of its own. It needs the lock.
func (t *Tally) addAlone(in reading, step int64) {
	v := &t.values[in.index]
	v.weight = 0
	t.addReading(in, &equalWeights, step)
	v.weight = 0
	t.foldValue(in.index, step)
}

// Record takes a reading from any goroutine, at the job's current step.
func (t *Tally) Record(index int, number float64) {
	now := t.lock()
	defer t.mu.Unlock()
	step := t.job.Steps()
	if t.ledger.Phase == Compute || t.midStep {
		step++
	}
	if t.job.Has(Crowded) {
		t.serial++ // no step of this loop's may come, so a streak counts readings
	}
	if t.cell.step != step && now >= t.cell.closesAt {
		t.closeOpenCell()
	}
	t.addAlone(reading{index, number}, step)
	t.cell.step, t.cell.at = step, now
}

// addLate takes a reading that came after its batch had ended.
func (t *Tally) addLate(index int, number float64) {
	t.lock()
	defer t.mu.Unlock()
	in := reading{index, number}
	switch {
	case t.job.Has(Ended):
	case t.midStep || t.job.Pass:
		if t.lastWeights == [2]float64{} {
			t.lastWeights = [2]float64{Weight(0, 0, false), Weight(0, 0, true)}
		}
		t.addReading(in, &t.lastWeights, 0)
		t.foldValues(t.last.Number)
	default:
		t.serial--
		t.addAlone(in, t.last.Number)
		t.serial++
		if t.cell.steps == 0 { // its step's cell has closed
			t.closeValues(t.last.Number, t.last.EndedAt)
		}
	}
}

// addEarly takes the readings of a batch that has too many to wait for its end,
// and so for its weight. It needs the lock.
func (t *Tally) addEarly(readings iter.Seq[reading]) {
	for in := range readings {
		t.addReading(in, &equalWeights, 0)
	}
	t.foldValues(t.last.Number)
}

func (v *value) absorb(worker *value) {
	v.interval.Add(worker.interval)
	v.reported.Add(worker.reported)
	v.nonFinite, v.spikes = v.nonFinite+worker.nonFinite, v.spikes+worker.spikes
	if v.absorbRecent(worker); worker.step > v.step {
		v.step, v.goodAt, v.badAt, v.badSteps = worker.step, 0, 0, worker.streak()
	}
}
