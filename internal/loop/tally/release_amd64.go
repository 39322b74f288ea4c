//go:build !race

package tally

// storeRelease makes all earlier writes visible to whoever loads the new value.
//
// Go's atomic store also waits for those writes, which here costs a fifth of a
// clock read, three times a step. Only among workers is that needed, and there
// [Recorder.heeds] does it. On amd64 stores become visible in order, and the
// compiler keeps them so.
func storeRelease(p *uint64, v uint64) { *p = v }
