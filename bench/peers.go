package main

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/oteltrain/oteltrain/semconv"
)

// rollingWindow gives the peers a rate over the last 100 steps, which a scrape
// reads from another goroutine.
type rollingWindow struct {
	mu   sync.Mutex
	ring [100]windowStep
	next int
	sum  windowStep
}

type windowStep struct {
	took            time.Duration
	samples, tokens int
}

func (w *rollingWindow) add(s windowStep) {
	w.mu.Lock()
	old := w.ring[w.next]
	w.sum = windowStep{w.sum.took + s.took - old.took, w.sum.samples + s.samples - old.samples, w.sum.tokens + s.tokens - old.tokens}
	w.ring[w.next], w.next = s, (w.next+1)%len(w.ring)
	w.mu.Unlock()
}

func (w *rollingWindow) rate() float64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return float64(w.sum.samples) / w.sum.took.Seconds()
}

// promPeer records with client_golang, every metric resolved once.
type promPeer struct {
	*trainer
	duration                     prometheus.Histogram
	wait, steps, samples, tokens prometheus.Counter
	loss                         prometheus.Gauge
	values                       []prometheus.Gauge
	timers                       []prometheus.Counter
	window                       rollingWindow
}

func newPromPeer(t *trainer) *promPeer {
	auto := promauto.With(prometheus.WrapRegistererWith(prometheus.Labels{"run": "bench", "id": "1", "rank": "0"}, prometheus.NewRegistry()))
	counter := func(name string) prometheus.Counter {
		return auto.NewCounter(prometheus.CounterOpts{Name: name + "_total"})
	}
	p := &promPeer{
		trainer:  t,
		duration: auto.NewHistogram(prometheus.HistogramOpts{Name: "step_seconds", Buckets: semconv.StepDurationBounds()}),
		wait:     counter("wait_seconds"), steps: counter("steps"), samples: counter("samples"), tokens: counter("tokens"),
		loss: auto.NewGauge(prometheus.GaugeOpts{Name: "loss"}),
	}
	auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "samples_per_second"}, p.window.rate)
	for _, name := range valueNames {
		p.values = append(p.values, auto.NewGauge(prometheus.GaugeOpts{Name: name}))
	}
	for _, name := range timerNames {
		p.timers = append(p.timers, counter(name+"_seconds"))
	}
	return p
}

func (p *promPeer) record(wait, took time.Duration, loss float64) {
	p.duration.Observe(took.Seconds())
	p.wait.Add(wait.Seconds())
	p.steps.Inc()
	p.samples.Add(samples)
	p.tokens.Add(tokens)
	p.loss.Set(loss)
	p.window.add(windowStep{took, samples, tokens})
}

func (p *promPeer) plain(n int) { p.on(p.trainer)(n) }

// on returns a loop that trains t, and records in p's metrics.
//
//go:noinline
func (p *promPeer) on(t *trainer) loop {
	return func(n int) {
		last := time.Now()
		for range n {
			began := time.Now()
			loss := t.train(t.passes)
			ended := time.Now()
			p.record(began.Sub(last), ended.Sub(last), loss)
			last = ended
		}
	}
}

// iterated counts only the time in the iterator as data wait, as Steps does.
func (p *promPeer) iterated(n int) {
	asked := time.Now()
	for range batches(n) {
		wait := time.Since(asked)
		loss := p.train(p.passes)
		p.record(wait, time.Since(asked), loss)
		asked = time.Now()
	}
}

//go:noinline
func (p *promPeer) detailed(chained bool) loop {
	return func(n int) {
		last := time.Now()
		for range n {
			began := time.Now()
			lap := began
			var loss float64
			for _, timer := range p.timers {
				if chained {
					loss = p.train(p.passes / len(p.timers))
					now := time.Now()
					timer.Add(now.Sub(lap).Seconds())
					lap = now
				} else {
					lap = time.Now()
					loss = p.train(p.passes / len(p.timers))
					timer.Add(time.Since(lap).Seconds())
				}
			}
			for _, value := range p.values {
				value.Set(loss)
			}
			ended := time.Now()
			p.record(began.Sub(last), ended.Sub(last), loss)
			last = ended
		}
	}
}

// otelPeer records with OpenTelemetry inside a span, its options built once.
type otelPeer struct {
	*trainer
	tracer                 trace.Tracer
	duration               metric.Float64Histogram
	wait                   metric.Float64Counter
	steps, samples, tokens metric.Int64Counter
	loss                   metric.Float64Gauge
	add                    []metric.AddOption
	record                 []metric.RecordOption
	window                 rollingWindow
}

func newOTelPeer(t *trainer, s sdk) *otelPeer {
	meter := s.meters.Meter("peer")
	attrs := metric.WithAttributeSet(attribute.NewSet(attribute.String("run", "bench"), attribute.String("id", "1"), attribute.Int("rank", 0)))
	p := &otelPeer{
		trainer: t, tracer: s.tracers.Tracer("peer"),
		duration: must(meter.Float64Histogram("step", metric.WithExplicitBucketBoundaries(semconv.StepDurationBounds()...))),
		wait:     must(meter.Float64Counter("wait")), steps: must(meter.Int64Counter("steps")),
		samples: must(meter.Int64Counter("samples")), tokens: must(meter.Int64Counter("tokens")), loss: must(meter.Float64Gauge("loss")),
		add: []metric.AddOption{attrs}, record: []metric.RecordOption{attrs},
	}
	must(meter.Float64ObservableGauge("rate", metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
		o.Observe(p.window.rate(), attrs)
		return nil
	})))
	return p
}

func (p *otelPeer) plain(n int) {
	last := time.Now()
	for range n {
		ctx, span := p.tracer.Start(context.Background(), "step")
		began := time.Now()
		loss := p.train(p.passes)
		ended := time.Now()
		p.duration.Record(ctx, ended.Sub(last).Seconds(), p.record...)
		p.wait.Add(ctx, began.Sub(last).Seconds(), p.add...)
		p.steps.Add(ctx, 1, p.add...)
		p.samples.Add(ctx, samples, p.add...)
		p.tokens.Add(ctx, tokens, p.add...)
		p.loss.Record(ctx, loss, p.record...)
		p.window.add(windowStep{ended.Sub(last), samples, tokens})
		span.End()
		last = ended
	}
}
