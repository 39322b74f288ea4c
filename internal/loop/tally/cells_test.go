package tally

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oteltrain/oteltrain/internal/history"
)

// cellSizes takes steps, and returns how many each of their cells has.
func cellSizes(l *loop, steps int, each time.Duration) (sizes []int64) {
	for range steps {
		l.step(0, each)
	}
	for _, p := range l.TakeHistory(nil) {
		if p.Name == history.StepTime {
			sizes = append(sizes, p.Count)
		}
	}
	return sizes
}

// agedLoop is past its single steps, and has no cells saved up.
func agedLoop(age time.Duration) *loop {
	l := newLoop(Config{Window: 10})
	l.job.KeepHistory(true)
	l.job.cells.Store(singleSteps)
	time.Sleep(age)
	l.cell.closesAt = age
	return l
}

func TestACellOfBriefStepsGrowsWithTheRunUpToALimit(t *testing.T) {
	for _, c := range []struct {
		age, step time.Duration
		size      int64
	}{
		{0, 5 * time.Microsecond, 200},
		{4 * time.Second, 5 * time.Microsecond, 800},
		{time.Minute, 5 * time.Microsecond, 2000},
		{time.Minute, briefStep, 100},
	} {
		synctest.Test(t, func(t *testing.T) {
			assert.InEpsilon(t, c.size, slices.Max(cellSizes(agedLoop(c.age), 5000, c.step)), 0.01, "%+v", c)
		})
	}
}

func TestSlowStepsAfterBriefOnesArePointsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := agedLoop(time.Minute)
		cellSizes(l, 50, time.Microsecond)
		l.cell.closesAt = l.job.Clock.Now() + ms + l.cell.extra // as taking the history had not cut a cell short
		assert.Equal(t, []int64{1, 1, 1, 1}, cellSizes(l, 4, 2*ms))
	})
}
