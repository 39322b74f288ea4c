package spike

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

// TestOnNoisyFallingCurves is the measurement that docs/performance.md quotes.
// Each curve falls as a power law or an exponential, under noise of 1% to 10%.
// Every 200 steps or so comes a spike of 8 to 30 standard deviations, which for
// half of them dies away over some steps.
func TestOnNoisyFallingCurves(t *testing.T) {
	for name, noise := range map[string]func(*rand.Rand) float64{
		"normal":  (*rand.Rand).NormFloat64,
		"uniform": func(r *rand.Rand) float64 { return math.Sqrt(12) * (r.Float64() - 0.5) },
		"skewed":  func(r *rand.Rand) float64 { return (math.Exp(0.2*r.NormFloat64()) - 1.02) / 0.206 },
	} {
		var planted, found, falseAlarms, steps int
		for seed := range uint64(100) {
			random := rand.New(rand.NewPCG(seed, 7))
			floor, scale, level := 0.2+2*random.Float64(), 50+1000*random.Float64(), 0.01+0.09*random.Float64()
			var d Detector
			var excess, decay float64
			next := 200
			for i := range 10_000 {
				curve := floor + 8*[]float64{math.Pow(1+float64(i)/scale, -0.7), math.Exp(-float64(i) / scale)}[seed%2]
				isSpike := i == next
				if excess *= decay; isSpike {
					excess, decay, next = 8+22*random.Float64(), 0.6*float64(random.IntN(2)), i+100+random.IntN(200)
					planted++
				}
				_, spiked := d.Add(curve * (1 + level*(noise(random)+excess)))
				if steps++; spiked && isSpike {
					found++
				} else if spiked {
					falseAlarms++
				}
			}
		}
		t.Logf("%s noise: found %d of %d, with %d false alarms in %d steps", name, found, planted, falseAlarms, steps)
		assert.GreaterOrEqual(t, float64(found)/float64(planted), 0.95)
		assert.LessOrEqual(t, falseAlarms, steps/10_000)
	}
}

func spikesIn(value func(i int) float64) (at []int) {
	var d Detector
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 1000 {
		if _, spiked := d.Add(value(i) + 0.01*random.NormFloat64()); spiked {
			at = append(at, i)
		}
	}
	return at
}

func TestAHugeSpikeDoesNotHideTheNext(t *testing.T) {
	for _, huge := range []float64{1e6, math.MaxFloat64} {
		assert.Equal(t, []int{300, 303}, spikesIn(func(i int) float64 { return 1 + map[int]float64{300: huge, 303: 0.2}[i] }))
	}
}

func TestAnEarlyHugeValueDoesNotBlindIt(t *testing.T) {
	for early := range 32 {
		assert.Contains(t, spikesIn(func(i int) float64 { return 1 + map[int]float64{early: 1e6, 200: 0.2}[i] }), 200, "after one at %d", early)
	}
}

func TestALastingRiseIsOneSpike(t *testing.T) {
	assert.Equal(t, []int{300}, spikesIn(func(i int) float64 { return float64(min(i/300, 1)) }))
}

func TestAFlatSeries(t *testing.T) {
	var d Detector
	for i := range 500 {
		_, spiked := d.Add(1 + map[int]float64{200: 1e-7, 400: 1}[i])
		assert.Equal(t, i == 400, spiked, i)
	}
}

// A classifier that is nearly always right has a loss near 0, and now and then
// a batch with one bad sample. That is noise; a model that breaks is not.
func TestALossNearZeroWithALongTail(t *testing.T) {
	for _, margin := range []float64{4, 6, 8, 10} {
		var d Detector
		random := rand.New(rand.NewPCG(1, 1))
		alarms, mean := 0, 0.0
		for range 100_000 {
			loss := 0.0
			for range 32 {
				loss += math.Log1p(math.Exp(-margin-2.5*random.NormFloat64())) / 32
			}
			if _, spiked := d.Add(loss); spiked {
				alarms++
			}
			mean += loss / 100_000
		}
		t.Logf("mean loss %.2g: %d false alarms in 100000 steps", mean, alarms)
		assert.LessOrEqual(t, alarms, 10)
		_, spiked := d.Add(5)
		assert.True(t, spiked)
	}
}

func TestAddUsualAgreesWithAdd(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 2))
		values := make([]float64, 6000)
		for i := range values { // the series falls below 0 half way
			if values[i] = 3 - float64(i)/1000 + 0.05*random.NormFloat64(); random.IntN(200) == 0 {
				values[i] += 5 * random.Float64()
			}
		}
		var single, bulk Detector
		var want, got []int
		for i := range values {
			if _, spiked := single.Add(values[i]); spiked {
				want = append(want, i)
			}
		}
		inBulk := 0
		for i := 0; i < len(values); i++ {
			sums := Usual{Least: math.Inf(1), Most: math.Inf(-1)}
			taken := bulk.AddUsual(values[i:])
			for ; sums.Count < taken.Count; i++ {
				sums = Usual{sums.Count + 1, sums.Sum + values[i], min(sums.Least, values[i]), max(sums.Most, values[i])}
			}
			assert.Equal(t, sums, taken)
			if inBulk += taken.Count; i < len(values) {
				if _, spiked := bulk.Add(values[i]); spiked {
					got = append(got, i)
				}
			}
		}
		assert.NotEmpty(t, want)
		assert.Equal(t, want, got)
		assert.Greater(t, inBulk, len(values)*8/10)
		assert.InEpsilonSlice(t, []float64{single.level, single.trend, single.variance}, []float64{bulk.level, bulk.trend, bulk.variance}, 1e-9)
		assert.Equal(t, single.signed, bulk.signed)
	}
}
