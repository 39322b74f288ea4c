package tally

// A shape is how the loop took a batch, and what it recorded. It is one word, so
// that the loop notes it with one store.
type shape uint32

const (
	open     shape = 1 << iota // it has begun and not ended
	noLoss                     // it has no loss, or none yet
	more                       // further micro-batches follow in its step
	counted                    // its row has its counts; else they are those of the batch before
	numbered                   // its row has its step; else that is the loop's next
	onePhase                   // three bits for the phase that is assumed to follow it, or Other
	_
	_
	// These two say which of its times are set. The ring's head has them at the same
	// place, so exactly eight bits must come before them.
	asked
	began
	oneReading // the rest counts its readings

	phaseBits = 7 * onePhase
	stageBits = asked | began
	wayBits   = more | numbered | phaseBits | stageBits
	valueBits = noLoss | ^(oneReading - 1)
)

func then(p Phase) shape { return shape(p) * onePhase }

func (s shape) next() Phase { return Phase(s & phaseBits / onePhase) }

func (s shape) width() int { return int(s / oneReading) }
