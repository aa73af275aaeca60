package devmgt

import (
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/verbs"
)

// A Controller is an I/O controller with its services.
type Controller struct {
	// Profile need not count the services.
	Profile  mad.ControllerProfile
	Services []mad.ServiceEntry
}

// A unit has its controllers in the slots from 1 on.
type unit []Controller

// Serve answers for up to 255 controllers at each port of dev, for as long as the fabric runs.
func Serve(dev *verbs.Device, controllers []Controller) error {
	at := host.Inside(dev)
	at.Fabric.Enter()
	defer at.Fabric.Leave()
	for _, p := range at.Adapter.Ports[1:] {
		port := madport.Of(p)
		var agent *madport.Agent
		agent, err := port.Register(madport.Registration{
			Class: mad.ClassDevice, Methods: madport.Methods(mad.MethodGet, mad.MethodSet), RawRMPP: true,
			Receive: func(m *madport.Message) {
				if len(m.MAD) == mad.Size {
					unit(controllers).answer(m.MAD)
					_ = agent.Reply(m, m.MAD) // a whole MAD that is routed by LID is never refused
				}
			},
		})
		if err != nil {
			return err
		}
		port.SetCapability(mad.CapDeviceManagement, true)
	}
	return nil
}

// answer turns a request into its response.
func (u unit) answer(m mad.MAD) {
	attribute, status := u.get(m.Attr(), m.Modifier())
	// The unit never changes, so it sends no trap, and has no use for the address in a set.
	if m.Method() == mad.MethodSet && m.Attr() != mad.AttrClassPortInfo {
		status = mad.StatusBadAttribute
	}
	if clear(m[mad.HeaderSize:]); status == mad.StatusOK {
		mad.Encode(m.Data(), attribute)
	}
	m.MakeResponse(status)
}

func (u unit) get(id mad.AttrID, modifier uint32) (mad.Attribute, mad.Status) {
	switch id {
	case mad.AttrClassPortInfo:
		const aboutOneSecond = 18
		return &mad.ClassPortInfo{BaseVersion: mad.BaseVersion, ClassVersion: mad.ClassDevice.Version(), RespTimeValue: aboutOneSecond}, mad.StatusOK
	case mad.AttrIOUnitInfo:
		info := &mad.IOUnitInfo{ChangeID: 1, MaxControllers: uint8(len(u))}
		for i := range info.Slots {
			if info.Slots[i] = mad.SlotMissing; i < len(u) {
				info.Slots[i] = mad.SlotPresent
			}
		}
		return info, mad.StatusOK
	case mad.AttrControllerProfile:
		if modifier-1 >= uint32(len(u)) {
			return nil, mad.StatusNoController
		}
		profile := u[modifier-1].Profile
		profile.Services = uint8(len(u[modifier-1].Services))
		return &profile, mad.StatusOK
	case mad.AttrServiceEntries:
		slot, last, first := modifier>>16, int(uint8(modifier>>8)), int(uint8(modifier))
		var entries mad.ServiceEntries
		switch {
		case slot-1 >= uint32(len(u)):
			return nil, mad.StatusNoController
		case first > last || last >= len(u[slot-1].Services) || last-first >= len(entries):
			return nil, mad.StatusBadValue
		}
		copy(entries[:], u[slot-1].Services[first:last+1])
		return &entries, mad.StatusOK
	}
	return nil, mad.StatusBadAttribute
}
