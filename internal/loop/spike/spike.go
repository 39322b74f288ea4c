// Package spike finds sudden rises in a noisy series that drifts, such as a
// training loss, in constant time and memory.
package spike

import (
	"math"
	"slices"
)

const (
	sigmas = 6   // how far above the forecast a spike lies
	memory = 128 // values over which the noise is measured
	warmup = 32  // values before the first verdict
	// A value moves the estimates as if it lay at most this many sigmas off, so
	// that one spike cannot hide the next.
	clampSigmas = 4
	// The noise counts as at least this share of the level: a flat series must
	// not turn a rounding error into a spike.
	noiseFloor = 1e-3
	// See tail.
	tailSigmas = 5.25
	levelGain  = 1.0 / 8
	trendGain  = 1.0 / 256
)

// Detector forecasts each value from a smoothed level and trend, and measures
// the noise around that forecast. The zero value is ready for use.
type Detector struct {
	level, trend, variance float64
	seen                   int
	signed                 bool // a value has been negative
	high                   bool
	first                  []float64 // until there are enough to start from
}

// Add takes the next value, which must be finite, and returns what was
// expected. A rise that lasts is one spike, reported at its first value.
func (d *Detector) Add(v float64) (expected float64, spiked bool) {
	if v < 0 {
		d.signed = true
	}
	expected = d.level + d.trend
	miss := v - expected
	if d.seen < memory || miss*miss > clampSigmas*clampSigmas*d.variance {
		return expected, d.addUnusual(v, expected)
	}
	d.learn(expected, miss, 1.0/memory)
	d.high = false
	return expected, false
}

// Usual describes the values that [Detector.AddUsual] took.
type Usual struct {
	Count            int
	Sum, Least, Most float64
}

// AddUsual takes values up to the first that is unusual. It does what Add does with
// them, in fewer steps, and sums them while it waits for the forecast.
func (d *Detector) AddUsual(values []float64) Usual {
	taken := Usual{len(values), 0, math.Inf(1), math.Inf(-1)}
	if d.seen < memory {
		values, taken.Count = nil, 0
	}
	const gain, clamp = levelGain + trendGain, clampSigmas * clampSigmas
	expected, trend, limit := d.level+d.trend, d.trend, clamp*d.variance
	for i, v := range values {
		square := (v - expected) * (v - expected)
		if square > limit {
			taken.Count = i
			break
		}
		// This is learn, arranged so that little waits for the last value's result.
		expected, trend = (1-gain)*expected+(gain*v+trend), (trend+trendGain*v)-trendGain*expected
		limit = (1-1.0/memory)*limit + square*(clamp*1.0/memory)
		taken.Sum += v
		if v < taken.Least {
			taken.Least = v
		}
		if v > taken.Most {
			taken.Most = v
		}
	}
	if taken.Count > 0 {
		d.level, d.trend, d.variance, d.high, d.signed = expected-trend, trend, limit/clamp, false, d.signed || taken.Least < 0
	}
	return taken
}

func (d *Detector) learn(expected, miss, weight float64) {
	d.level = expected + levelGain*miss
	d.trend += trendGain * miss
	d.variance += weight * (miss*miss - d.variance)
}

// addUnusual takes one of the first values, or one far from the forecast.
func (d *Detector) addUnusual(v, expected float64) (spiked bool) {
	if d.seen = min(d.seen+1, memory); d.seen <= warmup {
		if d.first = append(d.first, v); d.seen == warmup {
			d.start()
		}
		return false
	}
	miss := v - expected
	if sigma := max(math.Sqrt(d.variance), noiseFloor*math.Abs(expected)); sigma > 0 {
		spiked = miss > sigmas*sigma && !d.high && v > d.tail(expected, sigma)
		d.high = spiked || d.high && miss > clampSigmas*sigma
		miss = max(-clampSigmas*sigma, min(miss, clampSigmas*sigma))
	}
	d.learn(expected, miss, 1/float64(d.seen-warmup/2))
	if math.IsInf(d.variance, 0) || math.IsNaN(d.variance) {
		*d = Detector{} // values near the largest float overflow the square
	}
	return spiked
}

// tail is how high noise alone may reach. A series that cannot go below 0, and
// whose noise is as large as its level, must have a long upper tail; this takes
// it to be log-normal. For noise under a twentieth of the level it changes nothing.
func (d *Detector) tail(expected, sigma float64) float64 {
	if d.signed {
		return expected
	}
	mean := max(expected, sigma/4)
	spread := math.Sqrt(math.Log1p(sigma * sigma / (mean * mean)))
	return mean * math.Exp(tailSigmas*spread-spread*spread/2)
}

// start makes the first estimates from medians, which a wild value among the
// first ones does not move.
func (d *Detector) start() {
	jumps := make([]float64, warmup-1)
	for i := range jumps {
		jumps[i] = math.Abs(d.first[i+1] - d.first[i])
	}
	// The median jump of normal noise is 0.95 sigmas. So few values may well
	// understate it, so start above that.
	sigma := 1.5 * median(jumps)
	d.level, d.variance, d.first = median(d.first[warmup-5:]), sigma*sigma, nil
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
