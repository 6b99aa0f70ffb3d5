package keyspace

// SetBrake slows writers down: from now on, Await after a change first takes a
// value from passes. Closing the channel lets them all go, and nil ends it.
func (ks *Keyspace) SetBrake(passes <-chan struct{}) {
	if passes == nil {
		ks.brake.Store(nil)
	} else {
		ks.brake.Store(&passes)
	}
}

func (r *Runner) obeyBrake(cancel <-chan struct{}) {
	if passes := r.tx.ks.brake.Load(); passes != nil {
		select {
		case <-*passes:
		case <-cancel:
		}
	}
}
