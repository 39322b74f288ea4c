package tally

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Config is how a [Job]'s loops are tallied.
type Config struct {
	Window      int // steps that the rates cover
	WarmupSteps int
	// Every SpanEvery-th step is left out of the step times, for its owner to add.
	SpanEvery int64
	// The names of values that are reported as last seen, that are means per
	// token, and that are watched for spikes.
	Latest, PerToken, Spikes []string
	// Pass makes the loop an evaluation, which has one mean for each value.
	Pass bool
	// Sync, if set, waits for the device before a step's end is timed.
	Sync func()
}

// An Alert is a reason for a job's loops to do more than usual.
type Alert uint32

// The alerts.
const (
	Paused  Alert = 1 << iota // no batch may begin
	Ended                     // likewise, for good
	Crowded                   // there are workers, or have been
	Attend                    // the owner has something to do after a step
	Synced                    // there is a [Config.Sync]
	Timed                     // there are timers
)

// A Job is what the training loop and its workers share.
type Job struct {
	Config
	Clock     *Clock
	Names     *Names
	FirstStep int64 // finished in earlier attempts

	main    *Tally
	history atomic.Bool
	alerts  atomic.Uint32
	hasLoss atomic.Bool   // a value named "loss" has been recorded
	left    chan struct{} // a loop has left its batch during a pause
	resumes atomic.Int64  // pauses that have ended

	mu        sync.Mutex
	anomalies []Anomaly

	_       [64]byte     // what workers write often has a cache line to itself
	shared  atomic.Int64 // steps since there have been workers
	cells   atomic.Int64 // of history
	workers atomic.Int64
}

// NewJob returns a job, with the tally of its main loop.
func NewJob(cfg Config, clock *Clock, names *Names, firstStep int64) (*Job, *Tally) {
	j := &Job{Config: cfg, Clock: clock, Names: names, FirstStep: firstStep, left: make(chan struct{}, 1)}
	if cfg.Sync != nil {
		j.Raise(Synced)
	}
	j.main = newTally(j, Startup, 0)
	return j, j.main
}

// NewWorker returns a tally that is now in the given phase.
func (j *Job) NewWorker(phase Phase) *Tally {
	j.workers.Add(1)
	j.Raise(Crowded)
	t := newTally(j, phase, j.Clock.Now())
	t.openedAt = j.Steps()
	return t
}

// KeepHistory has the loops make points of their steps. It must come before the first.
func (j *Job) KeepHistory(on bool) { j.history.Store(on) }

// Steps is the number of the job's finished steps. It takes no lock.
func (j *Job) Steps() int64 { return j.FirstStep + j.main.ring.ownSteps() + j.shared.Load() }

// nextShared counts a step among workers, and returns its number.
func (j *Job) nextShared() int64 { return j.FirstStep + j.main.ring.ownSteps() + j.shared.Add(1) }

// Raise sets an alert.
func (j *Job) Raise(a Alert) { j.alerts.Or(uint32(a)) }

// Lower clears one.
func (j *Job) Lower(a Alert) {
	if j.alerts.And(^uint32(a)); a&Paused != 0 {
		j.resumes.Add(1)
	}
}

// Has reports whether any of some alerts is set.
func (j *Job) Has(a Alert) bool { return Alert(j.alerts.Load())&a != 0 }

// Left has a value once a loop has left its batch during a pause.
func (j *Job) Left() <-chan struct{} { return j.left }

func (j *Job) noteLeft() {
	if j.Has(Paused) {
		select {
		case j.left <- struct{}{}:
		default:
		}
	}
}

// An Anomaly is a reading that spiked or was not finite, or several like ones.
type Anomaly struct {
	Step   int64
	Name   string
	Value  float64
	Count  int64 // of those that no event has told yet
	Spiked bool
	// Expected is set for a spike, and the other two otherwise.
	Expected float64
	Streak   int
	Loss     bool
}

func (j *Job) noteAnomaly(a Anomaly) {
	j.mu.Lock()
	defer j.mu.Unlock()
	i := slices.IndexFunc(j.anomalies, func(b Anomaly) bool { return a.Name == b.Name && a.Spiked == b.Spiked })
	if i < 0 {
		i, j.anomalies = len(j.anomalies), append(j.anomalies, a)
	}
	known := &j.anomalies[i]
	known.Count, known.Streak = known.Count+1, max(known.Streak, a.Streak)
	j.Raise(Attend)
}

// TakeAnomaly returns the oldest anomaly. With forEvent, one that hooks must see
// is left for the loop to take again, with a Count of 0.
func (j *Job) TakeAnomaly(forEvent bool) (Anomaly, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	i := slices.IndexFunc(j.anomalies, func(a Anomaly) bool { return a.Count > 0 || !forEvent })
	if i < 0 {
		return Anomaly{}, false
	}
	a := j.anomalies[i]
	if j.anomalies[i].Count = 0; a.Spiked || !forEvent {
		j.anomalies = slices.Delete(j.anomalies, i, i+1)
	}
	a.Loss = IsLoss(a.Name, j.hasLoss.Load())
	return a, true
}
