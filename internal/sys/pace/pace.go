// Package pace lets a long computation share its processor with the network.
//
// Go polls the network only when it has nothing to run, or every 10 ms. On one
// core a busy goroutine therefore delays every client by that much, and
// runtime.Gosched does not help: the scheduler picks the same goroutine again
// before it polls. Yield parks the goroutine in the poller itself instead.
//
// A Pacer reads the monotonic clock, which decides only when it yields and never a
// result. Its caller keeps any locks while it is parked: that lets the clients of
// other shards run, and costs those who wait for the lock one pass of the scheduler.
package pace

import "time"

const (
	// quantum is how long a computation runs before it yields.
	quantum = 250 * time.Microsecond
	// stepsPerLook is how much work passes between looks at the clock.
	stepsPerLook = 1024
)

// A Pacer meters one computation. The zero Pacer is ready, and costs a short
// computation nothing but an addition.
type Pacer struct {
	steps int
	since time.Time
}

// Step records n units of work, each about one element's worth, and yields when
// the quantum is used up.
func (p *Pacer) Step(n int) {
	if p.steps += n; p.steps >= stepsPerLook {
		p.look()
	}
}

func (p *Pacer) look() {
	p.steps = 0
	switch {
	case p.since.IsZero():
		p.since = time.Now()
	case time.Since(p.since) >= quantum:
		Yield()
		p.since = time.Now()
	}
}
