package ipoib

import (
	"bytes"
	"testing"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
	"github.com/softib/softib/internal/ulp/netqp/netqptest"
	"github.com/softib/softib/topology"
)

// twoLinks returns links in connected mode, the kinds of packet that the second has
// received, and a function that calls another and lets a second pass.
func twoLinks(t *testing.T) (a, b *Link, got *[]inet.EtherType, run func(func())) {
	c, err := cluster.Start(t.Context(), topology.Default(), cluster.Options{Engine: fabric.Options{Virtual: true}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	stack := netqptest.NewStack(c.Fabric)
	run = func(f func()) {
		stack.Do(f)
		c.RunUntil(c.Clock.Now()+clock.Second, nil)
	}
	got = new([]inet.EtherType)
	link := func(host string) (l *Link) {
		run(func() {
			h, err := c.Directory.CM(host)
			if err != nil {
				t.Fatal(err)
			}
			l = NewLink(Config{Stack: stack, CM: h.CM, Ports: h.CM.Ports, PKey: wire.DefaultPKey, Connected: true}, Client{
				Receive: func(kind inet.EtherType, _ bool, _ *netqp.Packet) { *got = append(*got, kind) },
				Changed: func() {}, Lost: func(Address) {},
			})
		})
		return l
	}
	return link("node1"), link("node3"), got, run
}

// RFC 4755, section 7.
func TestARPMakesNoConnection(t *testing.T) {
	a, b, got, run := twoLinks(t)
	for i, kind := range []inet.EtherType{inet.TypeARP, inet.TypeIPv4} {
		if run(func() { a.Send(b.Address(), kind, netqp.PacketOf(make([]byte, 56))) }); len(*got) != i+1 || len(b.driver.accepted) != i {
			t.Errorf("%v arrived, over %d connections", *got, len(b.driver.accepted))
		}
	}
}

// RFC 4755, section 3.2.
func TestARejectionNamesTheInterface(t *testing.T) {
	a, b, _, run := twoLinks(t)
	run(func() { a.Send(b.Address(), inet.TypeARP, netqp.PacketOf(make([]byte, 56))) })
	var (
		event ibcm.Event
		c     *ibcm.Conn
		err   error
	)
	run(func() {
		c, err = a.config.CM.Connect(ibcm.Request{
			ServiceID: b.driver.service, Transport: mad.TransportUC, Primary: a.driver.peer(b.Address()).route,
			Local: ibcm.End{QPN: 0x99}, Handle: func(e ibcm.Event) { event = e },
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	address := b.Address()
	if event.Kind != ibcm.Rejected || !bytes.HasPrefix(c.Remote.Private, append([]byte{0}, address[1:4]...)) {
		t.Errorf("the answer is %+v with %x, from %v", event, c.Remote.Private, address)
	}
}
