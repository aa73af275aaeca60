package inspect

import (
	"context"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/lookup"
)

// ListConnections lists what a host's connection manager has.
var ListConnections = api.View("connections", "List a host's listeners and connections", api.AtOwner, (*Service).listConnections)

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

func (svc *Service) listConnections(_ context.Context, req lookup.HostName) ([]ConnectionInfo, error) {
	described, err := svc.Find.Host(req.Host)
	if err != nil {
		return nil, err
	}
	return fabric.Locked(svc.Fabric, func() ([]ConnectionInfo, error) {
		h, err := svc.Cluster.Directory.CM(described.Name)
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
