package hosts

import (
	"os"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/ucma"
	"github.com/softib/softib/internal/linux/umad"
	"github.com/softib/softib/internal/linux/uverbs"
	"github.com/softib/softib/internal/linux/uverbs/mlx5"
	"github.com/softib/softib/internal/linux/uverbs/rxe"
)

// equip adds to a host's Root all that its programs find under /dev and /sys, beyond sysfs.Mount.
// It is called without the fabric's lock.
func (svc *Service) equip(h *Host) error {
	if svc.Isolate {
		if err := svc.mountNetwork(h); err != nil {
			return err
		}
	}
	mountSCSIClass(h)
	mountOpenMPISettings(h.Root)
	h.netlink.Fabric = svc.Fabric
	channels := ucma.Mount(h.Root, &h.netlink, svc.Fabric, func() (*cma.Host, error) { return svc.Cluster.Directory.CM(h.Name) })
	svc.mountUverbs(h)
	h.drivers = append(h.drivers, channels)
	svc.mountUmad(h)
	return nil
}

func (svc *Service) mountUverbs(h *Host) {
	driver := &uverbs.Driver{Fabric: svc.Fabric, Strictness: &svc.strictness, Recorder: svc.Recorder}
	h.drivers = append(h.drivers, driver)
	h.netlink.Drivers = append(h.netlink.Drivers, driver.ListResources)
	for i, index := range h.Adapters {
		adapter, provider := svc.Fabric.Adapter(index), mlx5.Provider
		if adapter.Info.Model == plan.Generic {
			provider = rxe.Provider
		}
		h.adapters = append(h.adapters, adapter)
		h.netlink.Add(driver.Mount(h.Root, h.Devices[i], adapter, provider))
		h.defaults = append(h.defaults, provider.Environment...)
	}
}

func (svc *Service) mountUmad(h *Host) {
	ports := 0
	for i, adapter := range h.netlink.Devices {
		umad.Mount(h.Root, h.Devices[i], svc.Fabric, adapter, ports)
		ports += adapter.Info.Ports
	}
}

// mountNetwork puts an isolated host in its own network.
func (svc *Service) mountNetwork(h *Host) error {
	if station := svc.Networks.Station(h.Name); station != nil {
		station.Mount(h.Root)
		h.network = station.Network()
		return nil
	}
	network, err := svc.Networks.Host(h.Name)
	if err == nil {
		network.Mount(h.Root, h.Devices)
		h.network, h.isolated = network.Network(), network
	}
	return err
}

// mountSCSIClass is for ibsrpdm, which looks for the kernel's disks and gives up if there is no such class.
func mountSCSIClass(h *Host) {
	const class = "/sys/class/scsi_host"
	if _, err := os.Stat(class); err != nil {
		h.Root.Dir(class)
	}
}
