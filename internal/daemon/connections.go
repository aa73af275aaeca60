package daemon

import (
	"context"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ibcm/cma"
)

// ListConnections lists what a host's connection manager has.
var ListConnections = view("connections", atOwner("connections", func(req HostName) string { return req.Host }, (*Instance).listConnections))

// A HostName names a host.
type HostName struct {
	Host string `json:"host"`
}

// A ConnectionInfo describes a listener or a connection.
type ConnectionInfo struct {
	// Service is such as "tcp:7471", or a service ID in hexadecimal.
	Service string `json:"service"`
	// State is "listening", "connecting", "accepting", "established", "disconnecting" or "time-wait".
	State   string   `json:"state"`
	QP      wire.QPN `json:"qp,omitempty"`
	PeerLID wire.LID `json:"peer_lid,omitempty"`
	PeerQP  wire.QPN `json:"peer_qp,omitempty"`
}

func (in *Instance) listConnections(_ context.Context, req HostName) ([]ConnectionInfo, error) {
	described, err := in.findHost(req.Host)
	if err != nil {
		return nil, err
	}
	return locked(in, func() ([]ConnectionInfo, error) {
		h, err := in.Cluster.Directory.CM(described.Name)
		if err != nil {
			return nil, err
		}
		list := []ConnectionInfo{}
		for _, service := range h.CM.Services() {
			list = append(list, ConnectionInfo{Service: cma.ServiceName(service), State: "listening"})
		}
		for _, c := range h.CM.Conns() {
			list = append(list, ConnectionInfo{cma.ServiceName(c.ServiceID), c.State(), c.Local.QPN, c.Primary.DLID, c.Remote.QPN})
		}
		return list, nil
	})
}
