package main

import (
	"fmt"
	"sync"
)

// sideBySide runs one loop for each trainer at once, each for all the steps.
func sideBySide(trainers []*trainer, each func(*trainer) loop) loop {
	return func(n int) {
		var wg sync.WaitGroup
		for _, t := range trainers {
			wg.Go(func() { each(t)(n) })
		}
		wg.Wait()
	}
}

func compareWorkers() {
	d := newDefaults()
	defer d.close()
	first := newTrainer(shortStep)
	padded := make([]trainer, 3) // the one between keeps the other two off one cache line
	padded[0], padded[2] = *first, *first
	trainers, run, shared := []*trainer{&padded[0], &padded[2]}, d.start(), newPromPeer(first)
	_, c := paired(stepsPerRound, sideBySide(trainers, func(t *trainer) loop { return t.bare }),
		sideBySide(trainers, func(t *trainer) loop {
			return func(n int) {
				w := run.Worker()
				defer w.Close()
				for range n {
					step := w.BeginStep()
					step.Loss(t.train(t.passes))
					step.Done(counts)
				}
			}
		}),
		sideBySide(trainers, shared.on))
	ours, peer := c[0].cpu/2, c[1].cpu/2
	fmt.Printf("With two workers on two cores, a step adds %.0f ns of CPU time (%.2f allocations), and %.0f ns with the Prometheus client's shared metrics: %.3f of it, where the target is 0.5 (%s).\n",
		ours, c[0].allocs/2, peer, ours/peer, verdict(ours/peer, 0.5))
}
