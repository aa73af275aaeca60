package devmgt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/host"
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

type search struct {
	ctx   context.Context
	at    *host.Attachment
	port  *madport.Port
	agent *madport.Agent
}

// Search asks the subnet administrator for the I/O units, and each of those for its controllers.
// It tries each partition of a port of dev, or only the one given. A unit that is silent is left out.
func Search(ctx context.Context, dev *verbs.Device, port int, only wire.PKey) ([]Found, error) {
	s := search{ctx: ctx, at: host.AttachmentOf(dev)}
	s.at.Fabric.Enter()
	defer s.at.Fabric.Leave()
	p, err := s.at.Port(port)
	if err != nil {
		return nil, err
	}
	s.port = madport.Of(p)
	if s.agent, err = s.port.Register(madport.Registration{}); err != nil {
		return nil, err
	}
	defer s.agent.Close()
	want := mad.PortInfoRecord{Info: mad.PortInfo{CapabilityMask: mad.CapDeviceManagement}}
	table, err := s.askManager(mad.MethodGetTable, mad.AttrPortInfoRecord, anyCapabilities, byCapabilities, &want)
	if err != nil {
		return nil, fmt.Errorf("asking the subnet administrator for I/O units: %w", err)
	}
	var found []Found
	for rest, stride := table.Data(), table.RecordStride(); stride > 0 && len(rest) >= stride; rest = rest[stride:] {
		mad.Decode(rest, &want)
		found = append(found, s.visit(&want, only)...)
	}
	return found, ctx.Err()
}

func (s *search) visit(port *mad.PortInfoRecord, only wire.PKey) (found []Found) {
	record := mad.NodeRecord{LID: port.LID}
	answer, err := s.askManager(mad.MethodGet, mad.AttrNodeRecord, 0, byLID, &record)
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
		path := mad.PathRecord{SGID: s.port.GID(0), DGID: gid, PathTerms: mad.PathTerms{PKey: key, NumbPath: 1}}
		answer, err := s.askManager(mad.MethodGet, mad.AttrPathRecord, 0, mad.PathSGID|mad.PathDGID|mad.PathPKey|mad.PathNumbPath, &path)
		if err != nil {
			continue // the two ports do not share the partition
		}
		mad.Decode(answer.Data(), &path)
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

func (s *search) askManager(method mad.Method, id mad.AttrID, modifier uint32, mask uint64, record mad.Attribute) (mad.MAD, error) {
	m := mad.New(mad.ClassSA, method, id, modifier)
	m.SetComponentMask(mask)
	mad.Encode(m.Data(), record)
	return s.ask(s.port.Manager(), m)
}

func (s *search) ask(to madport.Address, m mad.MAD) (answer mad.MAD, err error) {
	var over fabric.Signal
	call := madport.Call{To: to, MAD: m, Timeout: 500 * time.Millisecond, Retries: 3, Done: func(_ *madport.Call, response *madport.Message) {
		if response != nil {
			answer = slices.Clone(response.MAD)
		}
		over.Wake()
	}}
	if err := s.agent.Start(&call); err != nil {
		return nil, err
	}
	if err := s.at.Await(s.ctx, &s.at.Scope, &over, func() bool { return !call.UnderWay() }); err != nil {
		return nil, err
	}
	if answer == nil {
		return nil, errors.New("there is no answer")
	}
	return answer, answer.Status().Err()
}
