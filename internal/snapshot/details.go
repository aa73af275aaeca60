package snapshot

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ib"
	"github.com/softib/softib/internal/manager/transport"
	"github.com/softib/softib/internal/sa"
)

// storedCounters is how many counters a snapshot has: all that PortCounters has.
const storedCounters = mad.QP1Dropped + 1

// fdr10Vendors are Mellanox, Bull and softib. To another vendor, the attribute's number could mean something else.
var fdr10Vendors = []uint32{plan.MellanoxVendorID, 0x00119f, 0xffffff}

// readDetails asks for all that needs the whole subnet to be known.
func (c *collector) readDetails() {
	for _, n := range c.nodes {
		asked := false
		for i := range n.ports {
			p := &n.ports[i]
			if p.ownsCable() && p.rate().Speed == ib.QDR && slices.Contains(fdr10Vendors, n.info.VendorID) {
				c.readFDR10(p)
			}
			if !p.reached || !p.known {
				continue
			}
			if p.info.CapabilityMask&mad.CapIsSM != 0 {
				c.readManager(p)
			}
			if c.isRouted(p) {
				if c.readCounters(p); !asked && n.info.VendorID == plan.MellanoxVendorID {
					asked = true
					c.readFirmware(p)
				}
			}
		}
	}
}

// isRouted reports whether MADs can be sent to an end port's LID.
func (c *collector) isRouted(end *port) bool {
	usable := func(p *port) bool {
		return p.info.LID != 0 && p.info.LID <= plan.MaxLIDs && (p.number == 0 || p.info.State == mad.PortActive)
	}
	return usable(c.home) && usable(end)
}

// A modelAttribute is an optional attribute on one model of node.
type modelAttribute struct {
	vendor uint32
	device uint16
	attr   mad.AttrID
}

// addOptional adds a request that a node may refuse. A model that has always refused is soon asked no more.
func (c *collector) addOptional(attr mad.AttrID, r request) {
	const mostRefusals = 8
	key, prepare, done := modelAttribute{r.to.node.info.VendorID, r.to.node.info.DeviceID, attr}, r.prepare, r.done
	r.failed = func() { c.refusals[key]++ }
	r.done = func(response mad.MAD) {
		c.answers[key] = true
		done(response)
	}
	r.prepare = func(m mad.MAD) *transport.Address {
		if c.refusals[key] >= mostRefusals && !c.answers[key] {
			return nil
		}
		return prepare(m)
	}
	c.add(r)
}

// readFDR10 asks whether a link that shows as QDR is FDR10.
func (c *collector) readFDR10(p *port) {
	c.addOptional(mad.AttrMlnxExtendedPortInfo, request{
		to: p,
		prepare: func(m mad.MAD) *transport.Address {
			return c.prepareSMP(m, p.end().path, mad.AttrMlnxExtendedPortInfo, uint32(p.number))
		},
		done: func(response mad.MAD) {
			var info mad.MlnxExtendedPortInfo
			mad.Decode(response.Data(), &info)
			p.fdr10 = info.LinkSpeedActive&1 != 0
		},
	})
}

func (c *collector) readFirmware(end *port) {
	c.addOptional(mad.AttrMlnxGeneralInfo, request{
		to: end,
		prepare: func(m mad.MAD) *transport.Address {
			m.Init(mad.ClassMellanox, mad.MethodGet, mad.AttrMlnxGeneralInfo, 0)
			return &transport.Address{LID: end.info.LID}
		},
		done: func(response mad.MAD) {
			var info mad.MlnxGeneralInfo
			mad.Decode(response.Data(), &info)
			v := info.Version()
			end.node.firmware, end.node.board = fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]), info.Board()
		},
	})
}

func (c *collector) readManager(end *port) {
	i := len(c.managers)
	c.managers = append(c.managers, dump.Manager{GUID: end.guid})
	c.getSMP("SMInfo", end, mad.AttrSMInfo, 0, func(data []byte) {
		var info mad.SMInfo
		if mad.Decode(data, &info); info.State <= mad.SMMaster {
			c.managers[i].State, c.managers[i].Priority = dump.ManagerStates[info.State], int(info.Priority)
		}
	})
}

// getPerformance reads an attribute from the performance agent of p's node.
func (c *collector) getPerformance(p *port, attr mad.AttrID, done func(data []byte)) {
	c.add(request{
		what: "counters", to: p, done: func(response mad.MAD) { done(response.Data()) },
		prepare: func(m mad.MAD) *transport.Address {
			if m.Init(mad.ClassPerformance, mad.MethodGet, attr, 0); attr != mad.AttrClassPortInfo {
				mad.Encode(m.Data(), &mad.Counters{Attr: attr, PortSelect: p.number})
			}
			return &transport.Address{LID: p.end().info.LID}
		},
	})
}

// readCounters reads the counters of an adapter's port, or of all ports of a switch.
func (c *collector) readCounters(end *port) {
	c.getPerformance(end, mad.AttrClassPortInfo, func(data []byte) {
		var agent mad.ClassPortInfo
		mad.Decode(data, &agent)
		if !end.node.isSwitch() {
			c.readPortCounters(end, &agent)
			return
		}
		for i := 1; i < len(end.node.ports); i++ {
			c.readPortCounters(&end.node.ports[i], &agent)
		}
	})
}

// readPortCounters takes one request where the agent has all counters in 64 bits. Older ones have only those of traffic so.
func (c *collector) readPortCounters(p *port, agent *mad.ClassPortInfo) {
	const extendedWidthNoIETF = 1 << 10
	var values [storedCounters]uint64
	wideErrors, hasWait := agent.CapabilityMask2&mad.PerfCap2ExtendedErrors != 0, agent.CapabilityMask&mad.PerfCapXmitWait != 0
	attrs := []mad.AttrID{mad.AttrPortCounters}
	if wideErrors {
		attrs[0] = mad.AttrPortCountersExtended
	} else if agent.CapabilityMask&(mad.PerfCapExtendedWidth|extendedWidthNoIETF) != 0 {
		attrs = append(attrs, mad.AttrPortCountersExtended)
	}
	left := len(attrs)
	for _, attr := range attrs {
		c.getPerformance(p, attr, func(data []byte) {
			read := mad.Counters{Attr: attr}
			mad.Decode(data, &read)
			for i := range storedCounters {
				isTraffic := i >= mad.XmitData && i <= mad.RcvPackets
				if len(attrs) == 1 || isTraffic == (attr == mad.AttrPortCountersExtended) {
					values[i] = read.Values[i]
				}
			}
			if !hasWait && !wideErrors {
				values[mad.XmitWait] = 0
			}
			if left--; left == 0 {
				p.counters, p.readAfter = values[:], int64((c.port.Clock().Now()-c.start)/clock.Microsecond)
			}
		})
	}
}

// readTables asks for the linear forwarding table of each switch.
func (c *collector) readTables() {
	managed := slices.ContainsFunc(c.managers, func(m dump.Manager) bool { return m.State == dump.Master })
	for _, n := range c.nodes {
		switch zero := &n.ports[0]; {
		case !n.isSwitch() || n.switchInfo.LinearFDBTop == 0 || n.switchInfo.LinearFDBTop > plan.MaxLIDs:
		case c.Tables == FromSwitches:
			c.readTableFromSwitch(zero)
		case c.Tables == FromManager && managed && c.isRouted(zero):
			c.readTableFromManager(zero)
		}
	}
}

const whatTable = "the forwarding table"

// blankTable returns a table with no routes, of the size that the switch has.
func (n *node) blankTable() []byte {
	return slices.Repeat([]byte{mad.NoPort}, int(n.switchInfo.LinearFDBTop)+1)
}

// readTableFromSwitch reads one block after another, so that a switch has one request at a time. It keeps only a whole table.
func (c *collector) readTableFromSwitch(zero *port) {
	table := zero.node.blankTable()
	var read func(from int)
	read = func(from int) {
		c.getSMP(whatTable, zero, mad.AttrLinearForwarding, uint32(from/mad.LinearBlockSize), func(data []byte) {
			if from += copy(table[from:], data[:min(len(data), mad.LinearBlockSize)]); from < len(table) {
				read(from)
			} else {
				zero.node.table = table
			}
		})
	}
	read(0)
}

func (c *collector) readTableFromManager(zero *port) {
	const byLID = 1
	c.add(request{
		what: whatTable + "s of the manager", to: c.home,
		prepare: func(m mad.MAD) *transport.Address {
			copy(m, sa.Request(mad.MethodGetTable, mad.AttrLFTRecord, byLID, &mad.LFTRecord{LID: zero.info.LID}))
			return &transport.Address{LID: c.home.info.MasterSMLID, SL: c.home.info.MasterSMSL}
		},
		done: func(response mad.MAD) {
			table := zero.node.blankTable()
			for r := range sa.Records[mad.LFTRecord](response) {
				copy(table[min(int(r.Block)*mad.LinearBlockSize, len(table)):], r.Table[:])
				zero.node.table = table
			}
		},
	})
}
