package sim

import "sync"

// progress returns about what share of the run is done. It is 1 only when the run has ended.
func (r *run) progress() float64 {
	var done, planned, byTime float64
	for _, t := range r.traffic {
		done, planned = done+float64(t.packets), planned+t.planned
		if t.job != nil && t.job.execution != nil {
			done += float64(t.job.execution.Ended())
		}
	}
	if r.scenario.Duration != 0 {
		byTime = (r.Clock.Now() - r.origin).Seconds() / r.scenario.Duration.Seconds()
	}
	return min(max(done/planned, byTime), 0.99)
}

// A meter adds up the progress of all runs. Its lock also keeps the calls of show in order.
type meter struct {
	mu     sync.Mutex
	show   func(share float64)
	shares []float64
	sum    float64
}

// of returns the function that one run reports to.
func (m *meter) of(run int) func(share float64) {
	return func(share float64) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.sum += share - m.shares[run]
		if m.shares[run] = share; m.show != nil {
			m.show(m.sum / float64(len(m.shares)))
		}
	}
}
