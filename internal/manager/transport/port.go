package transport

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// An Address is the other end of an exchange.
type Address = madport.Address

// A Service is a set of requests to receive.
type Service struct {
	Class mad.Class
	// OUI names the vendor, in the classes that have one.
	OUI     uint32
	Methods []mad.Method
	// Receive is given each whole request. It may change both arguments, and must not keep them.
	Receive func(from *Address, m mad.MAD)
}

// A Port carries one manager's MADs. It does what the Linux MAD layer does: transaction
// ids, retries and RMPP. Callbacks and timers never overlap one another or a call into the
// manager, and never run inside one of the port's methods.
type Port interface {
	Clock() *clock.Clock
	GUID() wire.GUID
	// Serve starts to receive requests. It fails if another program already does.
	Serve(s Service) error
	// Send sends a response, or a request that expects none. It keeps m only if m is
	// an RMPP message. A MAD that cannot be sent is lost, as on a cable.
	Send(to *Address, m mad.MAD)
	// NewCall returns a slot for one request at a time. Done is given the response, which
	// it must not keep, or nil if none came.
	NewCall(done func(response mad.MAD)) Call
	// Claim sets IsSM in the port's capabilities, until Close.
	Claim() error
	// Offload runs work, which shares nothing that changes, without holding up the port's
	// callbacks. Done is then called as they are, perhaps before Offload returns.
	Offload(work, done func())
	// Watch has f called when the port's own link goes down, if the port can tell.
	Watch(f func())
	// Close ends all services and calls, with no more callbacks.
	Close()
}

// A RunPort is a Port that can send several SMPs with one directed route in one Call, which is much quicker.
// The call's response then has an SMP for each: its response, or the request itself if none came.
type RunPort interface {
	// MaxRun returns the most SMPs that one call may have.
	MaxRun() int
}

// A Call is a request that awaits its response.
type Call interface {
	// Start sends m, and keeps it until the call is done. It is sent again after each
	// timeout, at most retries times. After an error there is no callback.
	Start(to *Address, m mad.MAD, timeout clock.Time, retries int) error
}
