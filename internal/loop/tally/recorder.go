package tally

import (
	"sync/atomic"
	"time"

	"github.com/oteltrain/oteltrain/internal/loop/timers"
)

const (
	// Once this long has passed since the owner heard of a step, it hears of the
	// next to end. So it hears of every step that can be slow.
	quietTime = time.Millisecond
	// MaxCount is far above any batch, and low enough that sums do not overflow.
	MaxCount = 1<<40 - 1
)

// An Owner does for a loop what only some batches need.
type Owner interface {
	// BeforeBatch is called as [Recorder.WatchBatches] asks, and during the alerts
	// Paused and Ended. It reports whether the batch may begin.
	BeforeBatch() bool
	// AfterStep is called after a step that ends late, is due or meets an alert.
	// It returns the step and the time at which it is due next.
	AfterStep(*Step) (dueStep int64, dueTime time.Duration)
	// Misused tells of a call that was ignored, or mended.
	Misused(kind Misuse, name string)
}

// A Misuse is a way to call a [Recorder] wrongly.
type Misuse int

// The misuses.
const (
	NotEnded Misuse = iota // a batch began while one was open
	NotOpen                // a batch ended twice
	BadCount
	BadName
)

// A Recorder is the loop's end of a [Tally]. It belongs to one goroutine. If
// several use it the figures are wrong, but nothing panics.
type Recorder struct {
	ring    *ring
	job     *Job
	started time.Time
	shape   shape // of the open batch, but for its stage; else only the phase that follows
	loss    float64
	work    work  // of the last batch; the tally has the same once it has caught up
	invalid int   // how many of its counts were out of range
	midStep bool  // a micro-batch has ended, and its step has not
	careful bool  // the owner hears of every batch
	shares  bool  // it numbers its steps together with other loops
	lastRow uint8 // that the ring takes, with the rows' readings
	alerts  Alert // that it heeds after a batch
	// A batch that reaches either of these ends alone.
	dueStep int64
	dueTime time.Duration

	readings readings
	used     int // of readings
	slots    slots

	tally  *Tally
	owner  Owner
	timers *timers.Set // of the main loop only
	step   Step        // the last that the owner heard of
}

// Init ties a recorder to its tally, which must have no other.
func (r *Recorder) Init(t *Tally, owner Owner, laps *timers.Set) {
	r.ring, r.readings, r.job, r.tally, r.owner, r.timers = &t.ring, t.ring.readings, t.job, t, owner, laps
	r.started, r.alerts, r.shape = t.job.Clock.Started, Paused|Ended|Crowded|Attend, then(Other)
	for i := range r.slots.names {
		r.slots.names[i] = noName
	}
	if t != t.job.main {
		r.share()
	}
}

func (r *Recorder) share() { r.shares, r.alerts, r.timers = true, r.alerts&^Crowded, nil }

// WatchBatches has the owner hear of every batch before it begins, or no longer.
func (r *Recorder) WatchBatches(on bool) { r.careful = on }

// Watched reports whether it does.
func (r *Recorder) Watched() bool { return r.careful }

// Open reports whether a batch has begun and not ended.
func (r *Recorder) Open() bool { return r.shape&open != 0 }

// MidStep reports whether a micro-batch has ended, and its step has not.
func (r *Recorder) MidStep() bool { return r.midStep }

// restart empties the ring, but for the open batch's readings. It needs the
// tally's lock, and the tally must have caught up.
func (r *Recorder) restart(head uint64) {
	indexes, numbers := r.readings.between(r.used-r.shape.width(), r.used)
	copy(r.readings.indexes, indexes)
	r.used, r.tally.applied = copy(r.readings.numbers, numbers), position{}
	atomic.StoreUint64(&r.ring.head, head-head%oneStep)
}

// locked changes the books now, and starts the ring again.
func (r *Recorder) locked(change func(*ledger, time.Duration)) {
	r.tally.change(func(l *ledger, now time.Duration) {
		change(l, now)
		r.restart(r.ring.head)
	})
	r.timers.BookSteps(false, false) // of the steps that the owner has not heard of
}

// MarkWarmup makes the open step a warm-up step.
func (r *Recorder) MarkWarmup() {
	if r.Open() && !r.job.Pass {
		r.locked(func(*ledger, time.Duration) { r.tally.markedWarm = true })
		r.hurry()
	}
}

// Drop leaves the open batch, or the wait for one, out of all steps.
func (r *Recorder) Drop() { r.drop(0) }

// Skip is Drop for a batch that the loop passed over. It still counts as drawn.
func (r *Recorder) Skip() { r.drop(1) }

func (r *Recorder) drop(drawn int64) {
	r.locked(func(l *ledger, now time.Duration) {
		l.dropBatch(now)
		r.tally.counts.Batches += drawn
		r.tally.dropReadings(r.openReadings())
		r.shape, r.used = then(Other), r.used-r.shape.width()
	})
}

// EndOfData books the wait that ended with no batch.
func (r *Recorder) EndOfData() { r.locked((*ledger).endWait) }
