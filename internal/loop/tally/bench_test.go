package tally

import (
	"fmt"
	"math"
	"testing"
	"time"
)

// BenchmarkCatchUp times adding a full ring to the sums, for each of its steps.
func BenchmarkCatchUp(b *testing.B) {
	for _, values := range []int{1, 11} {
		b.Run(fmt.Sprint(values, " values"), func(b *testing.B) {
			job, t := NewJob(Config{Window: 100, Spikes: []string{"loss"}}, NewClock(), NewNames(), 0)
			t.cell.closesAt, t.ring.readings = math.MaxInt64, makeReadings(ringSize*values)
			for i := range values {
				job.Names.Add(fmt.Sprint("value", i))
			}
			for i := range ringSize * (values - 1) {
				t.ring.readings.indexes[i], t.ring.readings.numbers[i] = uint8(1+i%(values-1)), 1+float64(i%7)/100
			}
			const steps = ringSize - 1
			for i := range steps {
				r, at := &t.ring, time.Duration(700*i+i%5*9)
				r.asked[i], r.began[i], r.ended[i] = at, at+30, at+650
				r.losses[i], r.shapes[i] = 1+float64(i%7)/100, asked|began|then(Other)+shape(values-1)*oneReading
			}
			t.ledger.Phase = Other
			for b.Loop() {
				t.applied, t.ledger.since = position{}, 0
				t.catchUp(steps*oneBatch, 0)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*steps), "ns/step")
		})
	}
}
