package ops

import (
	"slices"
	"time"

	"github.com/softib/softib/internal/ops/description"
)

// keptOutages bounds the history of outages.
const keptOutages = 1024

// An Outage is all that was out of service from one time until the next Outage began.
type Outage struct {
	Since time.Time
	// Off names the nodes that had no power, and Pulled one port of each cable that was out.
	Off, Pulled []string
}

// noteOutage adds to the history if d has changed what is out of service. It needs the fabric's lock.
func (f *Fabric) noteOutage(d *description.Description) {
	now := Outage{Since: f.WallTime(f.Clock.Now()), Off: d.PoweredOff}
	for i := range d.Links {
		if l := &d.Links[i]; l.State.Pulled {
			now.Pulled = append(now.Pulled, d.Fabric.PortName(l.A))
		}
	}
	past := f.hardware.outages
	if n := len(past); n == 0 || !slices.Equal(past[n-1].Off, now.Off) || !slices.Equal(past[n-1].Pulled, now.Pulled) {
		f.hardware.outages = append(f.hardware.outages, now)[max(n+1-keptOutages, 0):]
	}
}

// Outages returns the history, oldest first, so that a drop can be explained after its cause has been mended.
func (f *Fabric) Outages() (history []Outage) {
	f.Do(func() { history = slices.Clone(f.hardware.outages) })
	return history
}
