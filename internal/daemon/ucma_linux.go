package daemon

import (
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/ucma"
)

func init() {
	equip(func(in *Instance, h *host) error {
		ucma.Mount(h.Root, in.Fabric, func() (*cma.Host, error) { return in.Cluster.Directory.CM(h.Name) })
		return nil
	})
}
