package tally

import (
	"math"
	"time"

	"github.com/oteltrain/oteltrain/internal/history"
)

// History keeps each step singly as long as it can. Steps that come faster than
// cells may be closed share one.
const (
	singleSteps = 10_000           // the first, however fast they come
	cellTime    = time.Millisecond // after them, a thousand cells a second
	burstTime   = time.Second      // that much of it can be saved up
	// After so many cells, each lasts a fixed share of the run's age. Their number
	// then grows with its logarithm, and a month fits the run folder.
	fineCells   = 1_000_000
	cellsPerAge = 250_000
	// A cell of steps this brief already has a hundred, and writing so many cells would
	// be a good part of their cost. It may last longer, but for no more than a
	// thousandth of the run's age, so that a chart still has a cell for every pixel.
	briefStep        = 10 * time.Microsecond
	briefCellTime    = 10 * time.Millisecond
	briefCellsPerAge = 1000
)

// A cell gathers the steps since the last one was closed.
type cell struct {
	closesAt time.Duration // with the first step to end from then on
	extra    time.Duration // of that, because the last cell's steps were brief
	steps    int64
	extents  [columnCount]extent
	// The step and the time of the last reading from outside the loop.
	step   int64
	at     time.Duration
	points pointQueue // of closed cells
}

var columnNames = [columnCount]string{history.StepTime, history.DataWait, history.Samples, history.Tokens, history.Padding}

func (c *cell) clear() {
	c.steps, c.step = 0, 0
	for i := range c.extents {
		c.extents[i] = extent{0, math.MaxInt64, math.MinInt64}
	}
}

func (c *cell) addSteps(extents *[columnCount]extent, n int) {
	c.steps += int64(n)
	if extents[timeColumn].most >= int64(cellTime) { // steps are no longer brief
		c.closesAt, c.extra = c.closesAt-c.extra, 0
	}
	for i, e := range extents {
		old := &c.extents[i]
		*old = extent{old.sum + e.sum, min(old.least, e.least), max(old.most, e.most)}
	}
}

// withinCell returns the batches up to the one that closes the cell.
func (t *Tally) withinCell(p pile) pile {
	if t.ring.ended[p.to-1] >= t.cell.closesAt {
		for row := p.from; row < p.to; row++ {
			if t.ring.ended[row] >= t.cell.closesAt && t.ring.shapes[row]&more == 0 {
				return pile{p.from, row + 1}
			}
		}
	}
	return p
}

// closeCell makes points of the cell, whose last step ended at the given time.
func (t *Tally) closeCell(step int64, at time.Duration) {
	c, j := &t.cell, t.job
	if !j.history.Load() {
		c.closesAt = math.MaxInt64
		return
	}
	before, brief := c.points.len, c.extents[timeColumn].sum < c.steps*int64(briefStep)
	for i, e := range c.extents {
		unit := 1.0
		if i <= waitColumn {
			unit = float64(time.Second)
		}
		if c.steps > 0 && (e.sum != 0 || i <= waitColumn) {
			t.addPoint(columnNames[i], min(step, t.last.Number), at, float64(e.sum)/float64(c.steps)/unit, float64(e.least)/unit, float64(e.most)/unit, c.steps)
		}
	}
	c.clear()
	if t.closeValues(step, at); c.points.len == before {
		return
	}
	if cells := j.cells.Add(1); cells >= singleSteps {
		length := cellTime
		if cells >= fineCells {
			length = max(length, at/cellsPerAge)
		}
		length *= time.Duration(max(j.workers.Load(), 1))
		c.extra = 0
		if brief {
			c.extra = max(0, min(at/briefCellsPerAge, briefCellTime)-length)
		}
		c.closesAt = max(c.closesAt, at-burstTime) + length + c.extra
	}
}

func (t *Tally) closeOpenCell() {
	t.closeCell(max(t.last.Number, t.cell.step), max(t.last.EndedAt, t.cell.at))
}

func (t *Tally) closeValues(step int64, at time.Duration) {
	if !t.job.history.Load() {
		return
	}
	names := t.job.Names.List()
	for i := range t.values {
		v := &t.values[i]
		if t.midStep && v.goodAt == t.serial && v.weight > 0 {
			continue // its entry is still changing
		}
		if v.cell.Entries > 0 {
			t.addPoint(names[i], step, at, v.cell.Mean(), v.cell.Min, v.cell.Max, v.cell.Readings)
		}
		if v.badInCell > 0 {
			t.addPoint(names[i], step, at, v.lastBad, v.lastBad, v.lastBad, v.badInCell)
		}
		v.cell, v.badInCell = Stats{}, 0
	}
}

func (t *Tally) addPoint(name string, step int64, at time.Duration, mean, least, most float64, count int64) {
	t.cell.points.add(history.Point{
		Name: name, Step: step, Time: t.job.Clock.Started.UnixNano() + int64(at), Value: mean, Min: least, Max: most, Count: count,
	})
}

// TakeHistory closes the open cell, and moves the points of all cells to the end
// of points.
func (t *Tally) TakeHistory(points []history.Point) []history.Point {
	t.lock()
	defer t.mu.Unlock()
	t.closeOpenCell()
	return t.cell.points.take(points)
}
