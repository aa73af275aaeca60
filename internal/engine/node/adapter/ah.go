package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node"
)

// An AH is an address handle.
type AH struct {
	// Made is where a program made it, in a strict fabric.
	Made    *finding.Stack
	pd      *PD
	port    int
	address node.Address
	freed   bool
}

// CreateAH returns a handle for an address, as seen from a port.
func (pd *PD) CreateAH(port int, address node.Address) (*AH, error) {
	if problem := pd.adapter.checkAddress(port, &address); problem != "" {
		return nil, pd.adapter.Refuse(ErrInvalid, 0, "address handle: %s", problem)
	}
	if err := pd.claim(AHs); err != nil {
		return nil, err
	}
	return &AH{pd: pd, port: port, address: address, Made: pd.adapter.Env.Caller}, nil
}

// Destroy ends the handle.
func (ah *AH) Destroy() {
	if !ah.freed {
		ah.freed = true
		ah.pd.release(AHs)
	}
}

// checkAddress says what is wrong with an address, if anything.
func (a *Adapter) checkAddress(port int, address *node.Address) string {
	switch {
	case a.Port(port) == nil:
		return fmt.Sprintf("the adapter has no port %d", port)
	case address.SL > 15:
		return fmt.Sprintf("SL %d is above 15", address.SL)
	case address.Global && int(address.SGIDIndex) >= node.GUIDCapacity:
		return fmt.Sprintf("GID index %d is past the end of the table of %d", address.SGIDIndex, node.GUIDCapacity)
	case address.Global && a.Ports[port].GUID(int(address.SGIDIndex)) == 0:
		return fmt.Sprintf("entry %d of the GID table is empty", address.SGIDIndex)
	}
	return ""
}
