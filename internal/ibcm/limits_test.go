package ibcm

import (
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfWaitingRequests(t *testing.T) {
	most := limitstest.Most("rdma_cm requests that wait", "64 on a host")
	p := newPair(t)
	listener := p.b.listeners[service]
	p.b.Unlisten(service)
	p.b.Expected = func(uint64) bool { return true }
	for i := range most + 1 {
		r := p.request()
		r.Local.QPN += wire.QPN(i)
		must(p.a.Connect(r))
		if i < most {
			p.expect(0, "a>REQ")
		}
	}
	p.expect(0, "a>REQ b>REJ a:rejected(8)")
	p.ok(p.b.Listen(service, listener))
	p.expect(0, strings.TrimSpace(strings.Repeat("b:request ", most)))
}
