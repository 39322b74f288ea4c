// Package timers adds up the time in sections that the caller has named, and
// tells what fell in steps from what did not.
package timers

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Timer is one section's time.
type Timer struct {
	Handle any // what the caller holds

	total atomic.Int64 // of all laps, in nanoseconds
	// total at the ends of the main loop's last two steps. Only that loop uses these.
	atStep, atStepBefore time.Duration

	// The rest is guarded by the set's lock.
	Times
	booked time.Duration // the part of total that is in Times, or in open
	open   time.Duration // in the open step, before an evaluation or a save
	openAt time.Duration // total at the end of that
}

// Times is what a timer has counted.
type Times struct {
	Name             string
	InSteps, Outside time.Duration
	LastStep         time.Duration
	Steady           time.Duration // in steady steps, but for what was discounted
	Interval         time.Duration // in the steady steps since the last report
}

// Add counts a lap. It is safe from any goroutine.
func (t *Timer) Add(lap time.Duration) { t.total.Add(int64(lap)) }

// take returns the time up to a total that is not yet booked.
func (t *Timer) take(total time.Duration) time.Duration {
	fresh := max(0, total-t.booked)
	t.booked += fresh
	return fresh
}

// takeSteps is take for the total at a step's end, with what that step had open.
func (t *Timer) takeSteps(total time.Duration) time.Duration {
	fresh := t.take(total)
	if total >= t.openAt {
		fresh, t.open = fresh+t.open, 0
	}
	return fresh
}

// A Set is a run's timers.
type Set struct {
	list atomic.Pointer[[]*Timer] // nil while there are none
	mu   sync.Mutex
}

func (s *Set) all() []*Timer {
	if s != nil {
		if list := s.list.Load(); list != nil {
			return *list
		}
	}
	return nil
}

// Find returns the timer of a name. It makes one if there is none. Once the set
// has most timers, a new one works but is not kept, and Find reports false.
func (s *Set) Find(name string, most int, handle func(*Timer) any) (*Timer, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := s.all()
	if i := slices.IndexFunc(all, func(t *Timer) bool { return t.Name == name }); i >= 0 {
		return all[i], true
	}
	t := &Timer{Times: Times{Name: name}}
	if t.Handle = handle(t); len(all) >= most {
		return t, false
	}
	s.list.Store(new(append(slices.Clip(all), t)))
	return t, true
}

// EndStep notes where the timers stand at the end of a step of the main loop. It
// takes no lock. A nil set does nothing.
func (s *Set) EndStep() {
	for _, t := range s.all() {
		t.atStepBefore, t.atStep = t.atStep, time.Duration(t.total.Load())
	}
}

// BookSteps books the laps up to the last [Set.EndStep] to steps. With stepEnded,
// that step has just ended. It is for the main loop.
func (s *Set) BookSteps(stepEnded, warm bool) {
	if s.all() == nil {
		return
	}
	s.each(func(t *Timer) {
		t.book(t.takeSteps(t.atStepBefore), warm)
		last := t.takeSteps(t.atStep)
		t.book(last, warm)
		if stepEnded {
			t.LastStep = last
		}
	})
}

func (t *Timer) book(d time.Duration, warm bool) {
	if t.InSteps += d; !warm {
		t.Steady, t.Interval = t.Steady+d, t.Interval+d
	}
}

// BookAll books all laps so far to steps, as workers' are.
func (s *Set) BookAll(warm bool) {
	s.each(func(t *Timer) { t.book(t.open+t.take(time.Duration(t.total.Load())), warm); t.open = 0 })
}

// BookOpen books the laps since the last step to the open one. It is for the main loop.
func (s *Set) BookOpen() {
	s.BookSteps(false, false)
	s.each(func(t *Timer) {
		t.openAt = time.Duration(t.total.Load())
		t.open += t.take(t.openAt)
	})
}

// BookOutside books the laps so far to no step.
func (s *Set) BookOutside() {
	s.each(func(t *Timer) { t.Outside += t.take(time.Duration(t.total.Load())) })
}

// BookRest is BookOutside for when the open step will never end, and takes its laps too.
func (s *Set) BookRest() {
	s.BookOutside()
	s.each(func(t *Timer) { t.Outside, t.open = t.Outside+t.open, 0 })
}

func (s *Set) each(do func(*Timer)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.all() {
		do(t)
	}
}

// Times returns what each timer has counted. With newReport it begins the next
// report's interval.
func (s *Set) Times(newReport bool) (times []Times) {
	s.each(func(t *Timer) {
		if times = append(times, t.Times); newReport {
			t.Interval = 0
		}
	})
	return times
}

// Of returns what one timer has counted, or nothing if there is none.
func (s *Set) Of(name string) (times Times) {
	s.each(func(t *Timer) {
		if t.Name == name {
			times = t.Times
		}
	})
	return times
}

// Discount takes up to d of a timer's last step out of its steady time, because
// that time is accounted for as stalled.
func (s *Set) Discount(name string, d time.Duration) {
	s.each(func(t *Timer) {
		if t.Name == name {
			t.Steady -= min(d, t.LastStep)
		}
	})
}
