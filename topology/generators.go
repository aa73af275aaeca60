package topology

import (
	"github.com/softib/softib/internal/config/generate"
)

// Default returns the fabric that softib runs when it is given no file: node1 to
// node4 on leaf1 and leaf2, joined by spine1 and spine2, at 4xQDR.
func Default() *Fabric { return (*Fabric)(generate.Default()) }

// BackToBack returns node1 and node2, joined by one cable and no switch.
func BackToBack(rate Rate) *Fabric { return (*Fabric)(generate.BackToBack(rate)) }

// A LeafSpine is a two-level Clos fabric, or one switch if it has one leaf and no spine.
// It needs Leaves, Spines, and HostsPerLeaf or Hosts. It may have Cables between each leaf and
// spine, Ports of a switch, a Rate and an UplinkRate.
type LeafSpine generate.LeafSpine

// Build returns the fabric, or says why it cannot exist.
func (g LeafSpine) Build() (*Fabric, error) { return public(generate.LeafSpine(g).Build()) }

// A FatTree is the non-blocking tree of switches with one number of Ports. With k ports it holds
// k²/2 hosts in two Levels, and k³/4 in three, which is the default. It may have fewer Hosts, and a Rate.
type FatTree generate.FatTree

// Build returns the fabric, or says why it cannot exist.
func (g FatTree) Build() (*Fabric, error) { return public(generate.FatTree(g).Build()) }

// A Rail is a rail-optimised fabric: each host has an adapter for each rail, and the adapters of one
// rail share a leaf. It needs Hosts, Rails and the Ports of a switch. It may have HostsPerLeaf, a Rate,
// Blocking, HostsPerPod for three levels, and HostNames and DeviceNames as host lists such as "gpu[001-512]".
type Rail generate.Rail

// Build returns the fabric, or says why it cannot exist.
func (g Rail) Build() (*Fabric, error) { return public(generate.Rail(g).Build()) }

// A Torus is a grid of switches whose rows close into rings. It needs the Size of each dimension.
// It may have HostsPerSwitch, Cables between neighbours and a Rate. If Open is set it is a mesh.
type Torus generate.Torus

// Build returns the fabric, or says why it cannot exist.
func (g Torus) Build() (*Fabric, error) { return public(generate.Torus(g).Build()) }

// A Dragonfly is groups of switches, with cables between all switches of a group and between all
// groups. It needs SwitchesPerGroup. It may have Groups, HostsPerSwitch, GlobalLinks and a Rate.
type Dragonfly generate.Dragonfly

// Build returns the fabric, or says why it cannot exist.
func (g Dragonfly) Build() (*Fabric, error) { return public(generate.Dragonfly(g).Build()) }
