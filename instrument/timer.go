package instrument

import (
	"time"

	"github.com/oteltrain/oteltrain/internal/loop/tally"
	"github.com/oteltrain/oteltrain/internal/loop/timers"
)

// A Timer adds up the time spent in one section of a step, such as the forward
// pass. It is exported, and shown per step in reports and on slow steps' spans.
// Timers may nest, and may run on any goroutine. They never wait for a device.
type Timer struct {
	total   *timers.Timer
	started time.Time // the run's start
}

// Timer returns the timer with the given name; look it up once, before the
// loop. Name it [semconv.RankWaitTimer] for time spent waiting for other ranks.
func (r *Run) Timer(name string) *Timer {
	most := tally.MaxNames
	if !tally.ValidName(name) {
		most = 0
	}
	t, ok := r.crew.Timers.Find(name, most, func(t *timers.Timer) any { return &Timer{t, r.crew.Job.Clock.Started} })
	if !ok {
		r.refuseNames(name)
	}
	r.crew.Job.Raise(tally.Timed)
	return t.Handle.(*Timer)
}

// A Lap is one running use of a [Timer].
type Lap struct {
	timer *Timer
	began time.Duration
}

// Start begins a lap. To time the rest of a function, write
//
//	defer timer.Start().Stop()
func (t *Timer) Start() *Lap { return &Lap{t, time.Since(t.started)} }

// Stop ends the lap and adds its time to the timer. A second call does nothing.
func (l *Lap) Stop() {
	if l != nil && l.timer != nil {
		l.Switch(nil)
	}
}

// Switch ends the lap and begins one of next, a timer of the same run, with one
// reading of the clock where Stop and Start take two.
func (l *Lap) Switch(next *Timer) {
	if l.timer == nil {
		if next != nil {
			l.timer, l.began = next, time.Since(next.started)
		}
		return
	}
	now := time.Since(l.timer.started)
	l.timer.total.Add(now - l.began)
	l.timer, l.began = next, now
}
