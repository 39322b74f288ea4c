package report

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/oteltrain/oteltrain/internal/loop/tally"
	"github.com/oteltrain/oteltrain/internal/view/report/record"
)

// A Report is all that the page shows; its JSON is what the page's scripts get.
// Durations are seconds, and so are times, which count from their run's start.
// A figure that is not known is nil.
type Report struct {
	Version string
	Made    time.Time
	Runs    []Run // oldest first
	Losses
}

// Losses is what the folders lack.
type Losses struct {
	Damaged   int      // lines and parts of history that were skipped
	Notes     []string // the first few of those, and what the size cap has deleted
	Evictions []string `json:"-"` // a sentence for each folder whose size cap has deleted history
}

// States of a run or a rank that has no outcome.
const (
	Running = "running"
	Killed  = "killed"
	Unended = "not_ended" // its process closed the folder without ending the run
)

// A Run is a job over all its attempts and ranks.
type Run struct {
	Summary
	Detail
	Lines []Line
}

// A Summary is what a table of runs and a headline need. Its figures are those
// that the run's lowest rank published.
type Summary struct {
	Key      string // tells it from the other runs, in an address
	Name, ID string
	// State is an outcome, or [Running], [Killed] or [Unended].
	State, Reason, Verdict string
	Findings               []Finding
	Began                  time.Time
	Span                   float64        // from Began to the last sign of life
	Params                 map[string]any // as in [record.Process], of its last attempt
	Totals
	Values   []Value
	Best     *record.Best
	Phases   []Phase
	Attempts []Attempt
}

// Detail is what is shown of one run at a time.
type Detail struct {
	Steps  *Distribution
	Lanes  []Lane
	Events []EventGroup
	Ranks  *Ranks // nil for a job of one process
	Notes  []string
	// Machines has the processes of the last attempt that measured any of it; of many, the first few.
	Machines []Machine
	Added    map[string]float64 // the figures that hooks gave the summary
	Origin   map[string]string  // as in [record.Process], of its last attempt
}

// A Machine is what one rank found out about its code, its process and its GPUs.
type Machine struct {
	Rank      int64
	Resources *record.Resources
	Causes    []record.Cause
	Hotspots  []record.Hotspot
	GPUs      []record.GPU
}

// A Finding is trouble, in a few words and in a sentence.
type Finding struct {
	Level       int
	Brief, Text string
	From, To    int64  // steps
	Chart       string // the name of the line that shows it, or ""

	stops bool // the run is not getting on
}

// Totals are the whole job's, and count a replayed step once.
type Totals struct {
	Step, WorldSize                       int64
	Elapsed                               float64
	PlannedSteps, Epochs, Samples, Tokens *float64
	SampleRate, TokenRate, Goodput, MFU   *float64
	TimeLeft                              *float64
	StepTimes                             *record.StepTimes
}

// A Value is the last reading of a value of the given kind, as in [Line].
type Value struct {
	Kind, Name string
	Value      Reading
	// Gain is a guess from the name that more is better. A hook's word goes before it.
	Gain bool `json:",omitempty"`
}

// A Phase is a part of the job's wall time.
type Phase struct {
	Name string
	Time float64
}

// A Line is a curve of one of the kinds of [record.Kind].
type Line struct {
	Kind, Name string
	// Replayed marks the steps that a restart threw away.
	Replayed bool `json:",omitempty"`
	// X and Times are the middle of the steps that each point stands for.
	X, Times []float64
	Y        Numbers
	// Low and High are there if some point stands for readings that differ.
	Low, High Numbers `json:",omitempty"`
}

// A Distribution is that of the steady steps of all ranks and attempts.
type Distribution struct {
	Count, Mean, Min, Max float64
	// The percentiles are upper bounds: the ends of their buckets.
	P50, P90, P99 float64
	Buckets       []Bucket
}

// A Bucket counts the steps that took from Low to High.
type Bucket struct{ Low, High, Count float64 }

// An Attempt is one start of the job.
type Attempt struct {
	Number, FirstStep, Step int64
	From, To                float64
	State, Reason           string
	Replayed                int64 // its steps that a later attempt took again
}

// A Lane is a row of the timeline.
type Lane struct {
	Name  string
	Count int64
	Marks []Mark
}

// A Mark stands for Count things, and has the text of the gravest.
type Mark struct {
	From, To    float64
	Count, Step int64
	Text        string
	Level       int
}

// An EventGroup counts the events of one name, and lists some.
type EventGroup struct {
	Name   string
	Count  int64
	Events []Event
}

// An Event is one that is not the loop's routine.
type Event struct {
	At                float64
	Step, Rank, Count int64
	Level             int
	Message, Detail   string
}

// Ranks compares the processes of one attempt.
type Ranks struct {
	Attempt int64
	Found   int
	// Listed has all ranks, or of very many those that stand out.
	Listed []Rank
	// Numbers and OwnWork cover all ranks that exported metrics.
	Numbers       []int64
	OwnWork       Numbers
	MedianOwnWork float64
	Straggler     *int64
}

// A Rank is one process. Its shares are of its wall time.
type Rank struct {
	Rank, Step           int64
	Host, State          string
	Measured             bool // the rest is known
	StepTime, SampleRate float64
	OwnWork              float64 // in steps, and not waiting for other ranks
	DataWait, RankWait   float64
	SlowSteps            float64
}

// Numbers are written to six digits, with null for a gap.
type Numbers []float64

// MarshalJSON implements [json.Marshaler].
func (n Numbers) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for i, v := range n {
		if i > 0 {
			text = append(text, ',')
		}
		if tally.Finite(v) {
			text = strconv.AppendFloat(text, v, 'g', 6, 64)
		} else {
			text = append(text, "null"...)
		}
	}
	return append(text, ']'), nil
}

// A Reading is written as text where it is not finite.
type Reading float64

// MarshalJSON implements [json.Marshaler].
func (r Reading) MarshalJSON() ([]byte, error) {
	if !tally.Finite(float64(r)) {
		return json.Marshal(strconv.FormatFloat(float64(r), 'g', -1, 64))
	}
	return json.Marshal(float64(r))
}

// ratio is 0 where the quotient is not finite.
func ratio(a, b float64) float64 {
	if !tally.Finite(a / b) {
		return 0
	}
	return a / b
}

// positive is for figures of which 0 means that there is none.
func positive(v float64) *float64 {
	if v > 0 && tally.Finite(v) {
		return &v
	}
	return nil
}
