package report

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/oteltrain/oteltrain/internal/loop/tally"
	"github.com/oteltrain/oteltrain/internal/runfolder/historyfile"
	"github.com/oteltrain/oteltrain/internal/view/report/record"
	"github.com/oteltrain/oteltrain/internal/view/report/thin"
)

// A Zoom is a part of a run: of its steps, or of the seconds since its start.
type Zoom struct {
	From, To float64
	ByTime   bool
}

// A drawing asks for a job's lines.
type drawing struct {
	zoom   *Zoom // nil for all
	points int   // the most in a line
	follow bool  // as in [record.Drawing]
}

func compareKeys(a, b record.Key) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// lines parts the steps that led to the job's model from those that a restart
// threw away.
func (j job) lines(d drawing) (lines []Line, err error) {
	kept, replayed := record.Curves{Points: d.points}, record.Curves{Points: d.points / 4}
	for i, a := range j {
		span, upTo := j.span(a, d.zoom), j.lastKept(i)
		if lost := span; upTo < a.step {
			lost.MinStep = max(span.MinStep, upTo+1)
			err = errors.Join(err, a.draw(d, lost, &replayed))
		}
		span.MaxStep = min(span.MaxStep, upTo)
		err = errors.Join(err, a.draw(d, span, &kept))
	}
	for _, curves := range []*record.Curves{&kept, &replayed} {
		addDerived(curves, j.hasWorkers())
		for _, key := range slices.SortedFunc(maps.Keys(curves.ByKey), compareKeys) {
			if curve := curves.ByKey[key]; curve.Len() > 0 && key.Kind != record.Counts {
				lines = append(lines, j.line(key, &curve.Curve, curves == &replayed))
			}
		}
	}
	return lines, err
}

// span turns a zoom into the steps and the clock of one attempt.
func (j job) span(a *attempt, zoom *Zoom) historyfile.Span {
	span := historyfile.Everything
	whole := func(v float64) int64 { return int64(min(max(v, -1<<62), 1<<62)) }
	if zoom != nil && zoom.ByTime {
		start := float64(j[0].began - a.lag)
		span.MinTime, span.MaxTime = whole(1000*(start+zoom.From*record.Second)), whole(1000*(start+zoom.To*record.Second))
	} else if zoom != nil {
		span.MinStep, span.MaxStep = whole(math.Floor(zoom.From)), whole(math.Ceil(zoom.To))
	}
	return span
}

// draw adds the mean over the attempt's ranks to into.
func (a *attempt) draw(d drawing, span historyfile.Span, into *record.Curves) (err error) {
	ask := record.Drawing{Span: span, Points: d.points, Follow: d.follow && d.zoom == nil}
	if ask.Follow && len(a.processes) > maxListedRanks { // each rank keeps its curves
		ask.Points /= 4
	}
	joined, longest := record.Curves{Points: d.points}, map[record.Key]int{}
	add := func(key record.Key, curve *thin.Curve) {
		if all := joined.Get(key); all != nil {
			all.Merge(&curve.Grid)
			longest[key] = max(longest[key], curve.Len())
		}
	}
	for _, p := range a.processes {
		err = errors.Join(err, p.Draw(ask, add))
	}
	for _, p := range a.repeats {
		err = errors.Join(err, p.Draw(ask, func(key record.Key, curve *thin.Curve) {
			if a.adopts(key) {
				add(key, curve)
			}
		}))
	}
	for key, curve := range joined.ByKey {
		if key.Kind == record.Training || key.Kind == record.Speed {
			curve.Shrink(longest[key] * 5 / 4) // ranks whose points lie at different steps would make a zigzag
		}
		if all := into.Get(key); all != nil {
			for p := range curve.Cells {
				p.Time += float64(a.lag)
				all.Put(p)
			}
		}
	}
	return err
}

// addDerived adds what follows from each step's time, wait and counts.
func addDerived(curves *record.Curves, workers bool) {
	times := curves.ByKey[record.Key{Kind: record.Speed, Name: record.StepTime}]
	derive := func(name string, from record.Key, value func(other, time float64) float64) {
		if times == nil || curves.ByKey[from] == nil {
			return
		}
		for p := range times.Cells {
			other, ok := curves.ByKey[from].At(int64(p.Step))
			if v := value(other.Mean, p.Mean); ok && tally.Finite(v) {
				p.Mean, p.Min, p.Max = v, v, v
				curves.Get(record.Key{Kind: record.Speed, Name: name}).Put(p)
			}
		}
	}
	derive(record.Compute, record.Key{Kind: record.Speed, Name: record.DataWait}, func(wait, time float64) float64 { return max(0, time-wait) })
	for _, name := range []string{record.Samples, record.Tokens} {
		if key := (record.Key{Kind: record.Counts, Name: name}); !workers {
			derive(name, key, func(count, time float64) float64 { return count / time })
		} else if counts := curves.ByKey[key]; counts != nil {
			rateByTheClock(&counts.Curve, curves.Get(record.Key{Kind: record.Speed, Name: name}))
		}
	}
}

func (j job) hasWorkers() bool {
	return slices.ContainsFunc(j, func(a *attempt) bool { return a.lead.HasWorkers })
}

// A point of workers' rate covers at least this much, since their steps end at
// uneven times, and fast ones share a time.
const (
	rateSteps = 32
	rateTime  = 0.05 * record.Second
)

// rateByTheClock is for workers, where a step's own time gives the rate of only one.
func rateByTheClock(counts *thin.Curve, into *record.Curve) {
	var from thin.Point
	var sum, steps float64
	for p := range counts.Cells {
		if from.Count == 0 {
			from = p
			continue
		}
		sum, steps = sum+p.Mean*p.Count, steps+p.Count
		if p.Step-from.Step >= rateSteps && p.Time-from.Time >= rateTime {
			rate := sum / steps * (p.Step - from.Step) / (p.Time - from.Time) * record.Second
			into.Record(int64(from.Step+p.Step)/2, int64(from.Time+p.Time)/2, rate)
			from, sum, steps = p, 0, 0
		}
	}
}

func (j job) line(key record.Key, curve *thin.Curve, replayed bool) Line {
	line, spread := Line{Kind: key.Kind.String(), Name: key.Name, Replayed: replayed}, false
	room := func() []float64 { return make([]float64, 0, curve.Len()) }
	line.X, line.Times, line.Y, line.Low, line.High = room(), room(), room(), room(), room()
	for p := range curve.Cells {
		if p.Count == 0 {
			p.Mean, p.Min, p.Max = math.NaN(), math.NaN(), math.NaN()
		}
		line.X, line.Times = append(line.X, math.Round(10*p.Step)/10), append(line.Times, j.since(int64(p.Time)))
		line.Y, line.Low, line.High = append(line.Y, p.Mean), append(line.Low, p.Min), append(line.High, p.Max)
		spread = spread || p.Min < p.Max
	}
	if !spread {
		line.Low, line.High = nil, nil
	}
	return line
}
