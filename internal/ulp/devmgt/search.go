package devmgt

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/sa"
	"github.com/softib/softib/verbs"
)

// A Found is a controller, and a way to it.
type Found struct {
	Controller
	GID  wire.GID
	PKey wire.PKey
}

// Bits of the component mask and the modifier of the questions to the administrator.
const (
	byLID           = 1 << 0
	byCapabilities  = 1 << 7
	anyCapabilities = 1 << 31
)

const (
	timeout = 500 * time.Millisecond
	tries   = 4
)

type search struct {
	ctx   context.Context
	at    *host.Attachment
	port  *madport.Port
	admin sa.Client
}

// Search asks the subnet administrator for the I/O units, and each of those for its controllers.
// It tries each partition of a port of dev, or only the one given. A unit that is silent is left out.
func Search(ctx context.Context, dev *verbs.Device, port int, only wire.PKey) ([]Found, error) {
	s := search{ctx: ctx, at: host.Inside(dev)}
	s.at.Fabric.Enter()
	defer s.at.Fabric.Leave()
	p, err := s.at.Port(port)
	if err != nil {
		return nil, err
	}
	s.port = madport.Of(p)
	s.admin = sa.NewClient(s.port, tries*timeout)
	defer s.admin.Agent.Close()
	request := sa.Request(mad.MethodGetTable, mad.AttrPortInfoRecord, byCapabilities, &mad.PortInfoRecord{Info: mad.PortInfo{CapabilityMask: mad.CapDeviceManagement}})
	request.SetModifier(anyCapabilities)
	table, err := s.askAdministrator(request)
	if err != nil {
		return nil, fmt.Errorf("asking the subnet administrator for I/O units: %w", err)
	}
	var found []Found
	for unit := range sa.Records[mad.PortInfoRecord](table) {
		found = append(found, s.visit(unit, only)...)
	}
	return found, ctx.Err()
}

func (s *search) visit(port *mad.PortInfoRecord, only wire.PKey) (found []Found) {
	record := mad.NodeRecord{LID: port.LID}
	answer, err := s.askAdministrator(sa.Request(mad.MethodGet, mad.AttrNodeRecord, byLID, &record))
	if err != nil {
		return nil
	}
	mad.Decode(answer.Data(), &record)
	gid := wire.MakeGID(s.port.GID(0).Prefix(), record.Info.PortGUID)
	for index := range node.PKeyCapacity {
		key := s.port.PKey(index)
		if key.Base() == 0 || only != 0 && key.Base() != only.Base() {
			continue
		}
		path, err := fabric.Await(s.ctx, s.at.Fabric, func(done func(*mad.PathRecord, error)) {
			s.admin.FindPath(sa.PathQuery{DGID: gid, PKey: key}, done)
		})
		if err != nil {
			continue // the two ports do not share the partition
		}
		for _, c := range s.controllers(madport.Address{LID: path.DLID, SL: path.SL, PKeyIndex: uint16(index)}) {
			found = append(found, Found{c, gid, key})
		}
	}
	return found
}

func (s *search) controllers(to madport.Address) (list []Controller) {
	get := func(id mad.AttrID, modifier int, into mad.Attribute) bool {
		answer, err := s.ask(to, mad.New(mad.ClassDevice, mad.MethodGet, id, uint32(modifier)))
		if err == nil {
			mad.Decode(answer.Data(), into)
		}
		return err == nil
	}
	var info mad.IOUnitInfo
	get(mad.AttrIOUnitInfo, 0, &info)
	for i, state := range info.Slots[:info.MaxControllers] {
		var c Controller
		if state != mad.SlotPresent || !get(mad.AttrControllerProfile, i+1, &c.Profile) {
			continue
		}
		var entries mad.ServiceEntries
		for first, count := 0, int(c.Profile.Services); first < count; first += len(entries) {
			n := min(len(entries), count-first)
			if get(mad.AttrServiceEntries, (i+1)<<16|(first+n-1)<<8|first, &entries) {
				c.Services = append(c.Services, entries[:n]...)
			}
		}
		list = append(list, c)
	}
	return list
}

func (s *search) askAdministrator(request mad.MAD) (mad.MAD, error) {
	return fabric.Await(s.ctx, s.at.Fabric, func(done func(mad.MAD, error)) {
		s.admin.Send(request, func(response mad.MAD, err error) { done(slices.Clone(response), err) })
	})
}

func (s *search) ask(to madport.Address, request mad.MAD) (mad.MAD, error) {
	return fabric.Await(s.ctx, s.at.Fabric, func(done func(mad.MAD, error)) {
		s.admin.Agent.Exchange(madport.Call{To: to, MAD: request, Timeout: timeout, Retries: tries - 1}, done)
	})
}
