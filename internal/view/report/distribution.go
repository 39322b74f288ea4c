package report

import (
	"cmp"
	"slices"

	"github.com/oteltrain/oteltrain/internal/loop/tally"
	"github.com/oteltrain/oteltrain/internal/view/report/record"
)

// distribution is nil before the first steady step is exported. Runs that follow
// each other in one process, under one name and id, may share their histogram.
func (j job) distribution() *Distribution {
	var h record.Histogram
	for _, a := range j {
		for _, p := range a.processes {
			if !p.Metrics.Carried {
				h.Merge(p.Metrics.StepTimes)
			}
		}
	}
	if h.Count == 0 {
		return nil
	}
	d := &Distribution{Count: h.Count, Mean: h.Sum / h.Count, Min: h.Min, Max: h.Max}
	for b, count := range h.Buckets {
		// The first and the last bucket have no end of their own.
		if b.Low == 0 {
			b.Low, b.High = h.Min, min(b.High, cmp.Or(h.Max, b.High))
		}
		if !tally.Finite(b.High) {
			b.High = max(h.Max, b.Low)
		}
		d.Buckets = append(d.Buckets, Bucket{b.Low, b.High, count})
	}
	slices.SortFunc(d.Buckets, func(a, b Bucket) int { return cmp.Or(cmp.Compare(a.High, b.High), cmp.Compare(a.Low, b.Low)) })
	d.P50, d.P90, d.P99 = d.atMost(0.5), d.atMost(0.9), d.atMost(0.99)
	return d
}

// atMost returns a time within which the given share of the steps ended.
func (d *Distribution) atMost(share float64) float64 {
	count := 0.0
	for _, b := range d.Buckets {
		if count += b.Count; count >= share*d.Count {
			return min(b.High, cmp.Or(d.Max, b.High)) // a view can leave the maximum out
		}
	}
	return d.Max
}
