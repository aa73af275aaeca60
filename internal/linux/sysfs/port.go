package sysfs

import (
	"fmt"
	"io/fs"
	"strconv"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/linux/vfs"
	"github.com/softib/softib/topology"
)

var (
	stateNames    = [...]string{"NOP", "DOWN", "INIT", "ARMED", "ACTIVE"}
	physicalNames = [...]string{
		"<unknown>", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp", "LinkErrorRecovery", "Phy Test",
	}
	// laneRates has the round figures that Linux prints, in Gb/s.
	laneRates = map[topology.Speed]float64{
		topology.SDR: 2.5, topology.DDR: 5, topology.QDR: 10, topology.FDR10: 10, topology.FDR: 14,
		topology.EDR: 25, topology.HDR: 50, topology.NDR: 100, topology.XDR: 200,
	}
)

func (d *Device) port(p *node.Port) vfs.Entries {
	return vfs.Entries{
		"lid":            d.fresh(func() any { return fmt.Sprintf("0x%x", uint16(p.LID)) }),
		"lid_mask_count": d.fresh(func() any { return p.LMC }),
		"sm_lid":         d.fresh(func() any { return fmt.Sprintf("0x%x", uint16(p.SMLID)) }),
		"sm_sl":          d.fresh(func() any { return p.SMSL }),
		"cap_mask":       d.fresh(func() any { return fmt.Sprintf("0x%08x", p.Capabilities) }),
		"state":          d.fresh(func() any { return fmt.Sprintf("%d: %s", p.State, stateNames[p.State]) }),
		"phys_state":     d.fresh(func() any { return fmt.Sprintf("%d: %s", p.Physical, physicalNames[p.Physical]) }),
		"rate":           d.fresh(func() any { return rateText(Rate(p)) }),
		"link_layer":     vfs.Line("InfiniBand"),
		"has_smi":        d.fresh(func() any { return hasSMI(p) }),
		"counters":       vfs.DirFunc(func() vfs.Entries { return d.counters(p) }),
		"hw_counters":    vfs.DirFunc(func() vfs.Entries { return d.hwCounters(p) }),
		"gids": table{d, node.GUIDCapacity, func(i int) string {
			gid := GID(p, i)
			return groups(gid.Prefix()) + ":" + groups(gid.GUID())
		}},
		"pkeys": table{d, node.PKeyCapacity, func(i int) string { return fmt.Sprintf("0x%04x", uint16(p.PKey(i))) }},
	}
}

// hasSMI is 0 for a virtual function, which has no QP0.
func hasSMI(p *node.Port) int {
	if p.Trunk() != p {
		return 0
	}
	return 1
}

// GID returns an entry of a port's table as Linux has it. Linux takes only an entry that is all zeros to be empty.
// A ConnectX has 8 entries, and its driver gives the unused ones the subnet prefix, so Linux counts them all as in use.
func GID(p *node.Port, index int) wire.GID {
	const connectXEntries = 8
	if p.GUID(index) != 0 || p.Node.Info.Model != plan.Generic && index < connectXEntries {
		return p.GID(index)
	}
	return wire.GID{}
}

// Rate returns the rate that Linux reports for a port. One with no link shows 4x SDR.
func Rate(p *node.Port) topology.Rate {
	if !p.Rate.Valid() {
		return topology.Rate{Width: 4, Speed: topology.SDR}
	}
	return p.Rate
}

func rateText(r topology.Rate) string {
	return fmt.Sprintf("%g Gb/sec (%dX %s)", laneRates[r.Speed]*float64(r.Width), r.Width, r.Speed)
}

var counterFiles = map[string]mad.Counter{
	"port_xmit_data":                  mad.XmitData,
	"port_xmit_packets":               mad.XmitPackets,
	"port_rcv_data":                   mad.RcvData,
	"port_rcv_packets":                mad.RcvPackets,
	"unicast_xmit_packets":            mad.UnicastXmitPackets,
	"unicast_rcv_packets":             mad.UnicastRcvPackets,
	"multicast_xmit_packets":          mad.MulticastXmitPackets,
	"multicast_rcv_packets":           mad.MulticastRcvPackets,
	"port_xmit_wait":                  mad.XmitWait,
	"symbol_error":                    mad.SymbolErrors,
	"link_error_recovery":             mad.LinkErrorRecoveries,
	"link_downed":                     mad.LinkDowned,
	"port_rcv_errors":                 mad.RcvErrors,
	"port_rcv_remote_physical_errors": mad.RcvRemotePhysicalErrors,
	"port_rcv_switch_relay_errors":    mad.RcvSwitchRelayErrors,
	"port_xmit_discards":              mad.XmitDiscards,
	"port_xmit_constraint_errors":     mad.XmitConstraintErrors,
	"port_rcv_constraint_errors":      mad.RcvConstraintErrors,
	"local_link_integrity_errors":     mad.LocalLinkIntegrityErrors,
	"excessive_buffer_overrun_errors": mad.ExcessiveBufferOverruns,
	"VL15_dropped":                    mad.VL15Dropped,
}

func (d *Device) counters(p *node.Port) vfs.Entries {
	files := vfs.Entries{}
	for name, counter := range counterFiles {
		files[name] = d.fresh(func() any { return agent.Counter(p, counter) })
	}
	return files
}

func (d *Device) hwCounters(p *node.Port) vfs.Entries {
	files := vfs.Entries{"lifespan": vfs.Line("0")} // how long a value is cached, in milliseconds
	for counter := range node.HWCounters {
		files[counter.String()] = d.fresh(func() any { return p.HW(counter) })
	}
	return files
}

// A table is a directory with one file for each entry of a port's table.
type table struct {
	device *Device
	size   int
	entry  func(index int) string
}

func (table) Mode() fs.FileMode { return vfs.Entries{}.Mode() }

func (t table) Lookup(name string) vfs.Node {
	index, err := strconv.Atoi(name)
	if err != nil || index < 0 || index >= t.size || name != strconv.Itoa(index) {
		return nil
	}
	return t.device.fresh(func() any { return t.entry(index) })
}

func (t table) Names() []string {
	names := make([]string, t.size)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return names
}
