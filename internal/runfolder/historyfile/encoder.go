package historyfile

import (
	"encoding/binary"
	"slices"

	"github.com/oteltrain/oteltrain/internal/history"
)

// The flags of a column. They share its first byte with the form of its values.
const (
	numbered = 1 << 5 // its series is not the one after that of the column before
	sparse   = 1 << 6 // it does not have exactly one point in each row
	cells    = 1 << 7 // it has counts, minima and maxima
)

// A Source is an attempt that is being written. It remembers its own number, so
// that an [Encoder] keeps nothing of attempts that have ended.
type Source struct {
	history.Attempt
	encoder *Encoder // that the definition belongs to
	definition
}

// An Encoder makes the contents of one file. The zero value is ready.
type Encoder struct {
	attempts int
	series   map[Series]*draft

	// These are reused from block to block.
	payload []byte
	rows    []row
	drafts  []*draft
	numbers []float64
}

// A row is a moment at which there are points.
type row struct{ step, time int64 }

// A draft is a series, with its column of the block that is being made.
type draft struct {
	definition
	series Series
	rows   []int
	points []*history.Point
	next   *draft // of the point that last followed one of its own
}

// Full reports whether another block may need more numbers than a file has.
func (e *Encoder) Full() bool {
	return e.attempts >= maxDefined || len(e.series)+BlockPoints > maxDefined
}

// AppendBlock appends a block of 1 to [BlockPoints] points, after the
// definitions that it needs. All of it must reach the file, or else nothing later.
func (e *Encoder) AppendBlock(out []byte, from *Source, points []history.Point) []byte {
	if from.encoder != e {
		from.encoder, from.definition = e, definition{number: e.attempts}
		e.attempts++
	}
	e.arrange(points)
	out = from.use(out, len(e.rows), attemptRecord, func(b []byte) []byte { return appendAttempt(b, &from.Attempt) })
	e.payload = e.appendRows(e.payload[:0], from)
	next := 0
	for _, d := range e.drafts {
		out = d.use(out, len(d.points), seriesRecord, func(b []byte) []byte { return appendSeries(b, d.series) })
		e.payload, next = e.appendColumn(e.payload, d, next), d.number+1
		d.empty()
	}
	return appendRecord(out, blockRecord, e.payload)
}

// arrange sorts points into e.rows, and into e.drafts in the order of their numbers.
func (e *Encoder) arrange(points []history.Point) {
	e.rows, e.drafts = e.rows[:0], e.drafts[:0]
	d := &draft{}
	for i := range points {
		p := &points[i]
		if r := (row{p.Step, p.Time}); i == 0 || r != e.rows[len(e.rows)-1] {
			e.rows = append(e.rows, r)
		}
		// Every step has the same series in the same order, which spares the lookup.
		if series := (Series{p.Kind, p.Name}); d.next == nil || d.next.series != series {
			d.next = e.draftOf(series)
		}
		if d = d.next; len(d.points) == 0 {
			e.drafts = append(e.drafts, d)
		}
		d.rows, d.points = append(d.rows, len(e.rows)-1), append(d.points, p)
	}
	slices.SortFunc(e.drafts, func(a, b *draft) int { return a.number - b.number })
}

func (e *Encoder) draftOf(series Series) *draft {
	if e.series == nil {
		e.series = map[Series]*draft{}
	}
	d := e.series[series]
	if d == nil {
		d = &draft{definition: definition{number: len(e.series)}, series: series}
		e.series[series] = d
	}
	return d
}

// appendRows appends the header and the rows. A slow step is a block by itself,
// so a block of one row has a short form.
func (e *Encoder) appendRows(out []byte, from *Source) []byte {
	span := nothing
	for _, r := range e.rows {
		span = span.join(Span{r.step, r.step, r.time, r.time})
	}
	several := min(len(e.rows)-1, 1)
	out = appendUnsigned(out, int64(from.number<<1|several), span.MinStep-from.FirstStep, span.MinTime-from.Started.UnixNano())
	if several == 0 {
		return out
	}
	out = appendUnsigned(out, span.MaxStep-span.MinStep, span.MaxTime-span.MinTime, int64(len(e.rows)))
	before := row{span.MinStep, span.MinTime}
	for _, r := range e.rows {
		out = binary.AppendVarint(binary.AppendVarint(out, r.step-before.step), r.time-before.time)
		before = r
	}
	return out
}

func (e *Encoder) appendColumn(out []byte, d *draft, expected int) []byte {
	head := len(out)
	out = append(out, 0)
	if d.number != expected {
		out[head] |= numbered
		out = appendUnsigned(out, int64(d.number))
	}
	if !d.fills(len(e.rows)) {
		out[head] |= sparse
		out = appendUnsigned(out, int64(len(d.rows)))
		before := 0
		for _, r := range d.rows {
			out, before = appendUnsigned(out, int64(r-before)), r
		}
	}
	out = e.appendNumbers(out, head, d, func(p *history.Point) float64 { return p.Value })
	if slices.ContainsFunc(d.points, isCell) {
		out[head] |= cells
		out = e.appendNumbers(append(out, 0), len(out), d, func(p *history.Point) float64 { return p.Min })
		out = e.appendNumbers(append(out, 0), len(out), d, func(p *history.Point) float64 { return p.Max })
		for _, p := range d.points {
			out = appendUnsigned(out, p.Count)
		}
	}
	return out
}

// appendNumbers appends one field of each point, and adds their form to out[head].
func (e *Encoder) appendNumbers(out []byte, head int, d *draft, field func(*history.Point) float64) []byte {
	e.numbers = e.numbers[:0]
	for _, p := range d.points {
		e.numbers = append(e.numbers, field(p))
	}
	f := formOf(e.numbers)
	out[head] |= byte(f)
	return f.append(out, e.numbers)
}

// empty keeps the column's room, and lets go of the caller's points.
func (d *draft) empty() {
	clear(d.points)
	d.rows, d.points = d.rows[:0], d.points[:0]
}

// fills reports whether the column has exactly one point in each row.
func (d *draft) fills(rows int) bool {
	for i, r := range d.rows {
		if r != i {
			return false
		}
	}
	return len(d.rows) == rows
}

func isCell(p *history.Point) bool {
	return p.Count != 1 || !same(p.Min, p.Value) || !same(p.Max, p.Value)
}

// appendUnsigned is for numbers that are seldom negative. Those wrap around.
func appendUnsigned(out []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		out = binary.AppendUvarint(out, uint64(n))
	}
	return out
}
