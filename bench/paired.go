package main

import (
	"cmp"
	"math/rand/v2"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// A loop runs n steps. Functions that make one are marked noinline: the compiler
// inlines no call in the closure of an inlined function, as it would in a program's loop.
type loop func(n int)

// A cost is per step. Times are in nanoseconds, and cpu is the whole process's.
type cost struct{ wall, cpu, allocs float64 }

// trainer is the step that is instrumented: gradient descent on a small vector.
type trainer struct {
	weights [32]float64
	passes  int
}

//go:noinline
func (t *trainer) train(passes int) (loss float64) {
	for range passes {
		for i, w := range t.weights {
			miss := w - float64(i)
			t.weights[i] = w - 0.01*miss + 0.001
			loss += miss * miss
		}
	}
	return loss
}

// newTrainer returns one whose step takes about the given time here.
func newTrainer(step time.Duration) *trainer {
	t := &trainer{passes: 20}
	fastest := time.Hour
	for range 50 {
		began := time.Now()
		t.bare(1000)
		fastest = min(fastest, time.Since(began)/1000)
	}
	t.passes = max(1, int(0.5+float64(t.passes)*float64(step)/float64(fastest)))
	return t
}

func (t *trainer) bare(n int) {
	for range n {
		t.train(t.passes)
	}
}

func cpuTime(who int) time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(who, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func measure(l loop, steps int) cost {
	runtime.GC() // so that no loop pays for another's garbage
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began, cpu := time.Now(), cpuTime(syscall.RUSAGE_SELF)
	l(steps)
	wall := time.Since(began)
	time.Sleep(2 * time.Millisecond) // background work that the loop began is its own
	cpu = cpuTime(syscall.RUSAGE_SELF) - cpu
	runtime.ReadMemStats(&after)
	n := float64(steps)
	return cost{float64(wall) / n, float64(cpu) / n, float64(after.Mallocs-before.Mallocs) / n}
}

// paired runs the bare loop and each of the others once a round, and returns the
// bare cost and what each of the others adds. The order is shuffled: in a fixed one,
// the runs' timers keep falling in the turn of the same loop.
func paired(steps int, bare loop, loops ...loop) (base cost, added []cost) {
	loops = append(loops, bare)
	samples := make([][]cost, len(loops))
	for round := -1; round < *rounds; round++ { // the first is warm-up
		costs := make([]cost, len(loops))
		for _, i := range rand.Perm(len(loops)) {
			loops[i](steps / 25) // a run that has stood idle keeps its next thousand steps singly, as no busy one does
			costs[i] = measure(loops[i], steps)
		}
		base := costs[len(loops)-1]
		for i, c := range costs {
			if i < len(loops)-1 {
				c = cost{c.wall - base.wall, c.cpu - base.cpu, c.allocs}
			}
			if round >= 0 {
				samples[i] = append(samples[i], c)
			}
		}
	}
	for _, s := range samples {
		added = append(added, cost{
			medianOf(s, func(c cost) float64 { return c.wall }),
			medianOf(s, func(c cost) float64 { return c.cpu }),
			medianOf(s, func(c cost) float64 { return c.allocs }),
		})
	}
	return added[len(loops)-1], added[:len(loops)-1]
}

func medianOf[T any, V cmp.Ordered](items []T, value func(T) V) V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
