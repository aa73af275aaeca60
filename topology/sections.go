package topology

import (
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// Sections are the parts of a fabric beyond nodes and cables. Each field is one top-level key of the
// fabric file, such as Managers, Routing, Partitions, QoS, Guests, Gateways or Storage.
type Sections = plan.Sections

// A Manager is one subnet manager: the port that it is At, and its Priority.
type Manager = plan.Manager

// A Policy is what a manager is to do in one subnet: its [Settings], [Routing], [Keys], partitions
// and [QoS]. Zero or nil leaves a value to the manager.
type Policy = plan.Policy

// An Override changes the [Policy] of the one subnet that has the port At.
type Override = plan.Override

// Settings are the plain values of a [Policy], such as Prefix, LMC, MTU, Lanes and the timeouts.
type Settings = plan.Settings

// Routing says how routes are chosen: the Engine, and its Roots or File.
type Routing = plan.Routing

// Keys guard the management interfaces: MKey with its Protection and Lease, BKey, SMKey and SAKey.
type Keys = plan.Keys

// A Hex is a key or an identifier that is written in hexadecimal.
type Hex = plan.Hex

// DefaultPrefix is the link-local subnet prefix, which no router forwards.
const DefaultPrefix = plan.DefaultPrefix

// A Partition is a set of ports that may talk to each other: its Name, its PKey, and its Full and
// Limited members by name.
type Partition = plan.Partition

// A Membership is a port's place in a partition.
type Membership = plan.Membership

// The memberships.
const (
	NoMember = plan.NoMember
	Limited  = plan.Limited
	Full     = plan.Full
	Both     = plan.Both
)

// A Tenant is a set of Hosts, and of guests on the hosts GuestsOn, with a partition of their own.
type Tenant = plan.Tenant

// A VNIC is a virtual Ethernet adapter of an isolated host.
type VNIC = plan.VNIC

// A PKey is a partition key. Its top bit, which means full membership, is ignored in a fabric.
type PKey = ib.PKey

// DefaultPKey is 0x7fff, the key of the partition that every subnet has.
const DefaultPKey = plan.DefaultPKey

// A Group is a multicast group that exists from the start: its MGID and its [GroupSettings].
type Group = plan.Group

// GroupSettings are the MTU, Rate, SL and other values of a multicast group. Zero means the usual one.
type GroupSettings = plan.GroupSettings

// A StaticRate is the code in the rate field of a path or a multicast group. As text it is in Gb/s.
type StaticRate = ib.StaticRate

// QoS says which virtual lane each service level takes and how lanes share a link, in [Tables], and
// which service level a path gets, in Rules.
type QoS = plan.QoS

// Tables are the QoS tables of a port: SLToVL, and the High and Low arbitration tables.
type Tables = plan.Tables

// A Weight is an entry of an arbitration table. As text it is VL:WEIGHT.
type Weight = plan.Weight

// A Rule gives its SL and limits to each path that meets all its conditions.
type Rule = plan.Rule

// A Range is the numbers from First to Last.
type Range = plan.Range

// Ranges are a set of numbers.
type Ranges = plan.Ranges

// A Guest is a host that owns a virtual function of the adapter port that it is At.
type Guest = plan.Guest

// A Quota bounds the QPs, CQs and Regions of a guest. Zero means the adapter's own limit.
type Quota = plan.Quota

// IPoIB holds the settings of IP over InfiniBand, for isolated hosts and for gateways.
type IPoIB = plan.IPoIB

// An IPoIBMode is the mode of an IPoIB interface.
type IPoIBMode = plan.IPoIBMode

// The modes.
const (
	DatagramMode  = plan.DatagramMode
	ConnectedMode = plan.ConnectedMode
)

// A Gateway joins the fabric to an Ethernet LAN. All gateways are on one LAN, and one is active.
type Gateway = plan.Gateway

// A CableSet is some of a gateway's Ethernet cables. The lowest bit is cable 1.
type CableSet = plan.CableSet

// LANName is "lan", the name by which programs run on the far side of the gateways.
const LANName = plan.LANName

// Storage is the disks of a fabric: its Targets, and its FibreChannel [SAN].
type Storage = plan.Storage

// A Target is a host that serves volumes by SRP and iSER.
type Target = plan.Target

// A Volume is one logical unit: an image File, a Size, or both.
type Volume = plan.Volume

// A Size is a number of bytes. As text it may have a unit, as in 64MiB.
type Size = plan.Size

// A SAN is a Fibre Channel fabric, with its gateways, arrays and zones.
type SAN = plan.SAN

// A SANGateway joins the InfiniBand fabric to the [SAN].
type SANGateway = plan.SANGateway

// An Array is a Fibre Channel disk array with its volumes.
type Array = plan.Array

// A Zone is a set of Fibre Channel ports that may see each other.
type Zone = plan.Zone
