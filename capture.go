package softib

import (
	"cmp"
	"fmt"
	"io"

	"github.com/softib/softib/internal/capture"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
)

// Capture writes the packets that pass the ports at some places to w, as a pcapng file for
// Wireshark, until stop is called. No packet is lost: the fabric waits while w does, so w must
// not use the fabric. Stop completes the file, and returns the first error from w.
func (f *Fabric) Capture(w io.Writer, places ...string) (stop func() error, err error) {
	c := f.ops
	c.Enter()
	defer c.Leave()
	ports, err := f.ports(places...)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = fmt.Sprintf("%s:%d", p.Node.Info.Name, p.Number)
	}
	file, err := capture.NewWriter(w, capture.Pcapng, names)
	if err != nil {
		return nil, err
	}
	var failure error
	taps := make([]link.Tap, len(ports))
	for i, p := range ports {
		taps[i].See = func(at clock.Time, d link.Direction, packet []byte) {
			if failure == nil {
				failure = file.Write(&capture.Packet{Time: c.WallTime(at), Port: i, Direction: d, Data: packet, Len: len(packet)})
			}
		}
		p.AddTap(&taps[i])
	}
	return func() error {
		c.Enter()
		defer c.Leave()
		for i, p := range ports {
			p.RemoveTap(&taps[i])
		}
		return cmp.Or(failure, file.Flush())
	}, nil
}
