package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/hosts"
	"github.com/softib/softib/internal/ulp/rpcrdma"
	"github.com/softib/softib/verbs"
)

// The routes for the two halves of NFS over RDMA.
var (
	ExportNFS = api.Private("nfs/export", "Offer an NFS server over RDMA", api.AtOwner, (*Service).exportNFS)
	ImportNFS = api.Private("nfs/import", "Offer an NFS export over TCP on a host", api.AtOwner, (*Service).importNFS)
	StopNFS   = api.Private("nfs/stop", "End an export or an import", api.AnyPart, (*Service).stopNFS)
	ListNFS   = api.View("nfs", "List the exports and imports of NFS over RDMA", api.Gather, (*Service).listNFS)
)

// An NFSProxy is an export, which takes RDMA and speaks TCP to a server, or an import, which does
// the opposite for a client.
type NFSProxy struct {
	Name string `json:"name"`
	Host string `json:"host"`
	// RDMA is HOST[:PORT] of the export.
	RDMA string `json:"rdma"`
	// TCP is the server's address for an export, and for an import where it listens.
	TCP netip.AddrPort `json:"tcp"`
	// Mount is the server's MOUNT service, if that has another address.
	Mount     netip.AddrPort `json:"mount,omitzero"`
	Partition string         `json:"partition,omitempty"`
}

// OwnerNode implements api.Owned.
func (p NFSProxy) OwnerNode() string { return p.Host }

type nfsProxy struct {
	NFSProxy
	devices     []*verbs.Device
	stopServing func()
}

func (p *nfsProxy) stop() {
	p.stopServing()
	closeDevices(p.devices)
}

// startNFS gives a proxy its devices, calls start, and registers the proxy under a new name.
func (svc *Service) startNFS(r NFSProxy, kind string, start func(*nfsProxy, hosts.TCPNetwork) error) (_ NFSProxy, err error) {
	p := &nfsProxy{NFSProxy: r, stopServing: func() {}}
	if p.Host, p.devices, err = svc.openDevices(r.Host); err != nil {
		return r, err
	}
	if _, _, err := net.SplitHostPort(p.RDMA); err != nil {
		p.RDMA = net.JoinHostPort(p.RDMA, strconv.Itoa(rpcrdma.Port))
	}
	network, err := svc.hosts.TCPNetworkOf(p.Host)
	if err == nil {
		err = start(p, network)
	}
	if err == nil {
		_, err = svc.proxies.add(func(taken func(string) bool) (string, *nfsProxy, error) {
			for n := 0; n == 0 || taken(p.Name); n++ {
				p.Name = fmt.Sprintf("%s-%s%d", p.Host, kind, n)
			}
			return p.Name, p, nil
		})
	}
	if err != nil {
		p.stop()
	}
	return p.NFSProxy, err
}

func (svc *Service) exportNFS(_ context.Context, r NFSProxy) (NFSProxy, error) {
	return svc.startNFS(r, "export", func(p *nfsProxy, network hosts.TCPNetwork) error {
		_, port, _ := net.SplitHostPort(p.RDMA) // startNFS has added the port if it was missing
		p.RDMA = net.JoinHostPort(p.Host, port)
		server, err := rpcrdma.Serve(p.devices[0], port, func(ctx context.Context, mount bool) (net.Conn, error) {
			if mount {
				return network.Dial(ctx, cmp.Or(r.Mount, r.TCP))
			}
			return network.Dial(ctx, r.TCP)
		})
		if err == nil {
			p.stopServing = func() { _ = server.Close() } // it never fails
		}
		return err
	})
}

func (svc *Service) importNFS(ctx context.Context, r NFSProxy) (NFSProxy, error) {
	pkey, err := svc.partitionKey(r.Partition)
	if err != nil {
		return r, err
	}
	return svc.startNFS(r, "import", func(p *nfsProxy, network hosts.TCPNetwork) error {
		dialer := &rpcrdma.Dialer{Devices: p.devices, Address: p.RDMA, PKey: pkey}
		trial, err := dialer.Dial(ctx)
		if err != nil {
			return fmt.Errorf(`%w; "softib nfs export" starts the far half`, err)
		}
		trial.Close()
		l, err := network.Listen(r.TCP)
		if err != nil {
			return err
		}
		p.TCP = l.Addr().(*net.TCPAddr).AddrPort()
		p.stopServing = serveEach(l, func(ctx context.Context, client net.Conn) {
			if err := dialer.Request(ctx, client); ctx.Err() == nil && !errors.Is(err, io.EOF) {
				svc.Log.Info("an NFS connection has ended", "host", p.Host, "cause", err)
			}
		})
		return nil
	})
}

func (svc *Service) stopNFS(_ context.Context, r NFSProxy) (NFSProxy, error) {
	p, err := svc.proxies.find(r.Name, true)
	if err != nil {
		return r, err
	}
	p.stop()
	return p.NFSProxy, nil
}

func (svc *Service) listNFS(context.Context, api.None) (list []NFSProxy, _ error) {
	for _, p := range svc.proxies.list() {
		list = append(list, p.NFSProxy)
	}
	return list, nil
}
