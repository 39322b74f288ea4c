// Command bench measures what oteltrain costs, beside the Prometheus client and
// OpenTelemetry by hand recording the same signals. docs/performance.md explains
// the method and holds its output.
//
//	go run -C bench .
package main

import (
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
)

var rounds = flag.Int("rounds", 31, "paired rounds of each comparison")

func main() {
	only := flag.String("only", "steps,workers,window,export,profiler,memory,operations", "the parts to run")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	// The hooks would warn that these loops never validate.
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	fmt.Printf("%s, %s/%s, %d cores; medians of %d paired rounds\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *rounds)
	for _, part := range []struct {
		name string
		run  func()
	}{{"steps", compareSteps}, {"workers", compareWorkers}, {"window", compareWindows}, {"export", measureExport}, {"profiler", measureProfiler}, {"memory", measureMemory}, {"operations", timeOperations}} {
		if slices.Contains(strings.Split(*only, ","), part.name) {
			fmt.Println()
			part.run()
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// table prints the head of a Markdown table.
func table(columns ...string) {
	fmt.Printf("| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}
