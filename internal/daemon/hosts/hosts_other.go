//go:build !linux

package hosts

import (
	"context"
	"net"
	"net/netip"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/hang"
)

// A Service runs no programs on this platform.
type Service struct{}

// Start cannot fail on this platform.
func Start(*service.Env) (*Service, error) { return new(Service), nil }

// Programs is always empty.
func (*Service) Programs() []ProgramInfo { return []ProgramInfo{} }

func (*Service) listActivity(context.Context, api.None) ([]Activity, error) { return nil, nil }

// NoticeExits has nothing to do.
func (*Service) NoticeExits() {}

// EndPrograms has nothing to do.
func (*Service) EndPrograms() error { return nil }

// TCPNetworkOf returns the machine's own network.
func (*Service) TCPNetworkOf(string) (TCPNetwork, error) { return sharedNetwork{}, nil }

type sharedNetwork struct{}

func (sharedNetwork) Listen(a netip.AddrPort) (net.Listener, error) {
	return net.Listen("tcp", a.String())
}

func (sharedNetwork) Dial(ctx context.Context, a netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", a.String())
}

// OnFailure never calls stop.
func (*Service) OnFailure(func()) {}

// Observe finds no programs.
func (*Service) Observe(context.Context) *hang.Snapshot { return new(hang.Snapshot) }
