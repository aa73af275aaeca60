package storage

import (
	"context"
	"fmt"

	"github.com/softib/softib/internal/daemon/hosts"
	"github.com/softib/softib/internal/daemon/service"
	hostapi "github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/storage"
	"github.com/softib/softib/verbs"
)

// A Service has the storage of this part.
type Service struct {
	*service.Env
	hosts       *hosts.Service
	targets     *storage.System
	disks       registry[*attachment]
	proxies     registry[*nfsProxy]
	sanCaptures registry[*sanCapture]
}

// Start starts the targets that the fabric file asks for. The subnet is up.
func Start(ctx context.Context, env *service.Env, machines *hosts.Service) (svc *Service, err error) {
	svc = &Service{
		Env: env, hosts: machines,
		disks:       registry[*attachment]{kind: "disk", lister: "softib disk list"},
		proxies:     registry[*nfsProxy]{kind: "NFS proxy", lister: "softib nfs list"},
		sanCaptures: registry[*sanCapture]{kind: "capture"},
	}
	started := false
	svc.targets, err = storage.Start(storage.Config{Topology: env.Topology, Index: env.Fabric.Index, Log: env.Log, Open: func(name string) ([]*verbs.Device, error) {
		started = true
		_, devices, err := svc.openDevices(name)
		return devices, err
	}})
	if err != nil {
		return nil, fmt.Errorf("storage: %w", err)
	}
	if started && !env.InParts {
		// The administrator must learn of the I/O units. Only the end of the start interrupts the wait.
		_ = env.Cluster.Settle(ctx)
	}
	return svc, nil
}

// Close ends what users have attached, and then the targets.
func (svc *Service) Close() error {
	svc.sanCaptures.close()
	svc.proxies.close()
	svc.disks.close()
	return svc.targets.Close()
}

// openDevices opens a host's adapters for Go code. It returns none if another part has the host.
func (svc *Service) openDevices(name string) (host string, devices []*verbs.Device, err error) {
	svc.Fabric.Enter()
	defer svc.Fabric.Leave()
	h, err := svc.Find.Host(name)
	for _, i := range h.Adapters {
		if svc.Place.IsHere(svc.Find.Node(i)) {
			devices = append(devices, verbs.Attach(svc.Cluster.Directory, svc.Fabric.Adapter(i), new(hostapi.Scope)))
		}
	}
	return h.Name, devices, err
}

func closeDevices(devices []*verbs.Device) {
	for _, dev := range devices {
		_ = dev.Close() // it is open
	}
}

// partitionKey resolves the name or key of a partition or tenant, as they are now. The empty name gives 0.
func (svc *Service) partitionKey(name string) (uint16, error) {
	if name == "" {
		return 0, nil
	}
	key, err := svc.Ops.Description().FindPartition(name)
	return uint16(key), err
}
