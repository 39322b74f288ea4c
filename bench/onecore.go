package main

import (
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// pinToOneCore moves all of the process's threads to one core, so that background
// work slows the loop as it does beside a trainer that keeps every core busy.
func pinToOneCore() (undo func()) {
	var all, one unix.CPUSet
	check(unix.SchedGetaffinity(0, &all))
	for core := 0; one.Count() == 0; core++ {
		if all.IsSet(core) {
			one.Set(core)
		}
	}
	setAffinity(&one)
	before := runtime.GOMAXPROCS(1)
	return func() {
		setAffinity(&all)
		runtime.GOMAXPROCS(before)
	}
}

func setAffinity(cores *unix.CPUSet) {
	for _, thread := range must(os.ReadDir("/proc/self/task")) {
		_ = unix.SchedSetaffinity(must(strconv.Atoi(thread.Name())), cores) // it may have exited
	}
}

// backgroundShare is what a run adds to the CPU time outside a busy loop's thread,
// over that thread's, for long enough to take in an export of the metrics. The Go
// runtime's own share is there for any loop, and is taken off.
func backgroundShare(t *trainer) float64 {
	length := time.Duration(*rounds) * time.Second / 3
	bare := offThreadShare(t.bare, length)
	d := newDefaults()
	defer d.close()
	return max(0, offThreadShare(t.ours(d.start()), length)-bare)
}

func offThreadShare(steps loop, length time.Duration) float64 {
	busyFor := func(length time.Duration) {
		for began := time.Now(); time.Since(began) < length; {
			steps(stepsPerRound)
		}
	}
	busyFor(time.Second) // until the first steps, which history keeps singly, are written
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, all := cpuTime(unix.RUSAGE_THREAD), cpuTime(unix.RUSAGE_SELF)
	busyFor(length)
	own, all = cpuTime(unix.RUSAGE_THREAD)-own, cpuTime(unix.RUSAGE_SELF)-all
	return float64(all-own) / float64(own)
}
