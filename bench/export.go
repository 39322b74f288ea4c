package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/oteltrain/oteltrain/exporters"
	"github.com/oteltrain/oteltrain/instrument"
)

// measureExport runs against an OTLP/HTTP receiver on loopback with the run
// folder on. It exports a hundred times as often as the default, so that every
// round has exports in it.
func measureExport() {
	var requests atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		must(io.Copy(io.Discard, r.Body))
		requests.Add(1)
		w.Header().Set("Content-Type", "application/x-protobuf")
	}))
	defer receiver.Close()
	dir := must(os.MkdirTemp("", "bench-"))
	defer os.RemoveAll(dir)

	t := newTrainer(10 * time.Microsecond)
	var slowdowns []float64
	timed := func(l loop) float64 { return measure(l, 30_000).wall }
	for range *rounds { // nothing exports during the bare loop
		bare := timed(t.bare)
		tel := must(exporters.Start(context.Background(), exporters.WithoutGlobals(), exporters.WithDir(dir),
			exporters.WithEndpoint(receiver.URL), exporters.WithProtocol("http/protobuf"), exporters.WithInterval(100*time.Millisecond)))
		run := must(instrument.Start(context.Background(), "bench", instrument.WithMeterProvider(tel.MeterProvider()),
			instrument.WithTracerProvider(tel.TracerProvider()), instrument.WithLoggerProvider(tel.LoggerProvider())))
		slowdowns = append(slowdowns, timed(t.ours(run))/bare-1)
		run.End(nil)
		check(tel.Close())
	}
	fmt.Printf("A 10 µs step is %.1f%% slower while exporting every 100 ms (%d requests received).\n",
		100*medianOf(slowdowns, func(v float64) float64 { return v }), requests.Load())
	measureBlockedCollection()
}

// measureBlockedCollection shows what steps cost while collections never pause.
func measureBlockedCollection() {
	t, s := newTrainer(10*time.Microsecond), newSDK()
	run := s.start()
	defer run.End(nil)
	var collections int
	_, c := paired(5_000, t.bare, func(n int) {
		var stop atomic.Bool
		done := make(chan struct{})
		go func() {
			defer close(done)
			for collected := new(metricdata.ResourceMetrics); !stop.Load(); collections++ {
				check(s.reader.Collect(context.Background(), collected))
			}
		}()
		t.ours(run)(n)
		stop.Store(true)
		<-done
	})
	fmt.Printf("With the other core collecting without pause (%d collections), a step costs %.0f ns.\n", collections, c[0].wall)
}
