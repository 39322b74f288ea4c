package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"os"
	"time"

	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/oteltrain/oteltrain/exporters"
	"github.com/oteltrain/oteltrain/hooks"
	"github.com/oteltrain/oteltrain/instrument"
)

const (
	shortStep       = 600 * time.Nanosecond
	stepsPerRound   = 50_000
	samples, tokens = 32, 4096
)

var (
	counts     = instrument.Counts{Samples: samples, Tokens: tokens}
	valueNames = []string{"lr", "grad_norm", "accuracy", "weight_norm", "loss_scale", "aux_loss", "z_loss", "entropy", "kl", "reward"}
	timerNames = []string{"forward", "backward", "all_reduce", "optimizer"}
)

// sdk is the stock SDK with a reader, and span batching as in production.
type sdk struct {
	reader  *sdkmetric.ManualReader
	meters  *sdkmetric.MeterProvider
	tracers *sdktrace.TracerProvider
}

func newSDK() sdk {
	reader := sdkmetric.NewManualReader()
	return sdk{reader, sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)), sdktrace.NewTracerProvider(sdktrace.WithBatcher(tracetest.NewNoopExporter()))}
}

func (s sdk) start(opts ...instrument.Option) *instrument.Run {
	return must(instrument.Start(context.Background(), "bench", append(opts,
		instrument.WithMeterProvider(s.meters), instrument.WithTracerProvider(s.tracers), instrument.WithLoggerProvider(sdklog.NewLoggerProvider()))...))
}

func stockHooks() instrument.Option {
	save := func(context.Context, []byte) error { return nil }
	return instrument.WithHooks(
		hooks.Progress{Output: io.Discard}, hooks.Summary{Output: io.Discard}, hooks.EventLog{Logger: slog.New(slog.DiscardHandler)},
		hooks.EpochThroughput{}, hooks.Watchdog{}, hooks.Snapshots{Store: func(context.Context, string, []byte) error { return nil }},
		hooks.EarlyStopping{Metric: "loss"}, hooks.StopOnNonFinite{}, hooks.TimeLimit{Limit: time.Hour},
		hooks.SaveBest{Metric: "loss", Save: save}, hooks.SaveLast{Save: save, EverySteps: 1_000_000, EveryTime: time.Minute}, hooks.SaveOnCancel{Save: save},
	)
}

func batches(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if !yield(i) {
				return
			}
		}
	}
}

//go:noinline
func (t *trainer) ours(run *instrument.Run) loop {
	return func(n int) {
		for range n {
			step := run.BeginStep()
			step.Loss(t.train(t.passes))
			step.Done(counts)
		}
	}
}

//go:noinline
func (t *trainer) oursIterated(run *instrument.Run) loop {
	return func(n int) {
		for step := range instrument.Steps(run, batches(n)) {
			step.Loss(t.train(t.passes))
			step.Done(counts)
		}
	}
}

// oursDetailed times four sections back to back, or each on its own.
func (t *trainer) oursDetailed(run *instrument.Run, chained bool) loop {
	var timers []*instrument.Timer
	for _, name := range timerNames {
		timers = append(timers, run.Timer(name))
	}
	return func(n int) {
		for range n {
			step := run.BeginStep()
			var loss float64
			if chained {
				var lap instrument.Lap
				for _, timer := range timers {
					lap.Switch(timer)
					loss = t.train(t.passes / len(timers))
				}
				lap.Stop()
			} else {
				for _, timer := range timers {
					lap := timer.Start()
					loss = t.train(t.passes / len(timers))
					lap.Stop()
				}
			}
			step.Loss(loss)
			step.Record("lr", loss)
			step.Record("grad_norm", loss)
			step.Record("accuracy", loss)
			step.Record("weight_norm", loss)
			step.Record("loss_scale", loss)
			step.Record("aux_loss", loss)
			step.Record("z_loss", loss)
			step.Record("entropy", loss)
			step.Record("kl", loss)
			step.Record("reward", loss)
			step.Done(counts)
		}
	}
}

func (t *trainer) bareDetailed(n int) {
	for range n * len(timerNames) {
		t.train(t.passes / len(timerNames))
	}
}

// clockOnly returns a loop that reads the clock before, between and after the
// sections of a step, and so many times more. No timing can cost less.
//
//go:noinline
func (t *trainer) clockOnly(sections, between, more int) loop {
	return func(n int) {
		start := time.Now()
		for range n {
			for range more {
				_ = time.Since(start)
			}
			for range sections {
				_ = time.Since(start)
				if t.train(t.passes / sections); between == 2 {
					_ = time.Since(start)
				}
			}
			_ = time.Since(start)
		}
	}
}

// defaults starts runs as a program does that calls exporters.Start with no option.
type defaults struct {
	tel  *exporters.Telemetry
	dir  string
	runs []*instrument.Run
}

func newDefaults() *defaults {
	d := &defaults{dir: must(os.MkdirTemp("", "bench-"))}
	d.tel = must(exporters.Start(context.Background(), exporters.WithDir(d.dir)))
	return d
}

func (d *defaults) start(opts ...instrument.Option) *instrument.Run {
	ctx, cancel := context.WithCancel(context.Background()) // as under signal.NotifyContext
	run := must(instrument.Start(ctx, "bench", append(opts, instrument.WithHooks(instrument.Callbacks{RunEnd: func(instrument.Summary) { cancel() }}))...))
	d.runs = append(d.runs, run)
	return run
}

func (d *defaults) close() {
	for _, run := range d.runs {
		run.End(nil)
	}
	check(errors.Join(d.tel.Close(), os.RemoveAll(d.dir)))
}

func compareSteps() {
	defer pinToOneCore()()
	t := newTrainer(shortStep)
	// History is written twice a second and metrics every ten, so a median round
	// has neither. Their share is measured apart, and added.
	background := backgroundShare(t)
	s, d := newSDK(), newDefaults()
	defer d.close()
	prom, otel, own := newPromPeer(t), newOTelPeer(t, s), s.start()
	defer own.End(nil)
	base, c := paired(stepsPerRound, t.bare,
		t.ours(d.start()), t.ours(d.start(stockHooks())), t.oursIterated(d.start()), s.collected(t.ours(own)),
		prom.plain, otel.plain, prom.iterated, t.clockOnly(1, 1, 0), t.clockOnly(1, 1, 1))
	_, e := paired(stepsPerRound, t.bareDetailed,
		t.oursDetailed(d.start(), false), t.oursDetailed(d.start(), true), prom.detailed(false), prom.detailed(true), t.clockOnly(4, 2, 1), t.clockOnly(4, 1, 2))

	fmt.Printf("CPU time added to a step of %.0f ns, on one core. Writing history and metrics takes %.2f%% of a busy loop's time, which is included.\n\n", base.cpu, 100*background)
	table("loop", "oteltrain, ns", "allocations", "against", "its ns", "ratio", "target", "")
	row := func(name string, ours cost, peerName string, peer cost, target float64) {
		total := ours.cpu + background*(base.cpu+ours.cpu)
		fmt.Printf("| %s | %.0f | %.2f | %s | %.0f | %.3f | %.3f | %s |\n", name, total, ours.allocs, peerName, peer.cpu, total/peer.cpu, target, verdict(total/peer.cpu, target))
	}
	row("`BeginStep`", c[0], "Prometheus", c[4], 0.5)
	row("`BeginStep`", c[0], "OTel by hand", c[5], 1.0/12)
	row("all stock hooks", c[1], "Prometheus", c[4], 0.5)
	row("all stock hooks", c[1], "OTel by hand", c[5], 1.0/12)
	row("`Steps`", c[2], "3 clock reads", c[8], 1.3)
	row("`Steps`", c[2], "Prometheus", c[6], 1)
	row("10 values, 4 timers", e[0], "10 clock reads", e[4], 1.3)
	row("10 values, 4 timers", e[0], "Prometheus", e[2], 1)
	row("the same, with `Switch`", e[1], "7 clock reads", e[5], 1.3)
	row("the same, with `Switch`", e[1], "Prometheus", e[3], 1)
	fmt.Printf("\nTwo clock reads alone add %.0f ns. With a provider of the program's own, `BeginStep` adds %.0f ns.\n", c[7].cpu, c[3].cpu)
}

func verdict(ratio, target float64) string {
	if ratio <= target {
		return "met"
	}
	return "missed"
}

// collected adds to a loop the collection in which its durations are recorded.
func (s sdk) collected(l loop) loop {
	return func(n int) {
		l(n)
		check(s.reader.Collect(context.Background(), new(metricdata.ResourceMetrics)))
	}
}

func compareWindows() {
	t, d := newTrainer(shortStep), newDefaults()
	defer d.close()
	_, c := paired(4*stepsPerRound, t.bare, t.ours(d.start(instrument.WithWindow(10))), t.ours(d.start(instrument.WithWindow(100_000))))
	fmt.Printf("A step costs %.0f ns with a window of 10, and %.0f ns with one of 100,000.\n", c[0].cpu, c[1].cpu)
}
