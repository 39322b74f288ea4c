package tally

// work is the counts of one step.
type work struct{ samples, tokens, padding int64 }

// valid returns it with 0 for each count that is out of range, and how many those were.
func (w work) valid() (_ work, invalid int) {
	for _, n := range []*int64{&w.samples, &w.tokens, &w.padding} {
		if uint64(*n) > MaxCount {
			*n, invalid = 0, invalid+1
		}
	}
	return w, invalid
}

// The measures of a step, which are the columns that steps are summed in.
const (
	timeColumn = iota
	waitColumn
	samplesColumn
	tokensColumn
	paddingColumn
	columnCount
)

// measures describes some steps.
type measures struct {
	extents [columnCount]extent
	last    [columnCount]int64
	// A column of counts is nil if they are all the same.
	times, samples, tokens []int64
}

// extent is the sum, minimum and maximum of one measure over some steps.
type extent struct{ sum, least, most int64 }

func (e extent) with(n int64) extent { return extent{e.sum + n, min(e.least, n), max(e.most, n)} }

//go:noinline
func extentOf(column []int64) extent {
	e := extent{0, column[0], column[0]}
	for _, n := range column {
		e = e.with(n)
	}
	return e
}
