package plan

import (
	"net/netip"

	"github.com/softib/softib/internal/ib"
)

// Sections are the parts of a fabric file beyond nodes and cables.
//
// Each field is one top-level key of the YAML form, and is read and written through its
// tag. A new section is a field here, a file with its types, and an entry in sectionChecks.
type Sections struct {
	// Addresses fixes the addresses of some hosts, by name. See [Fabric.Hosts].
	Addresses map[string]netip.Addr `yaml:"addresses"`
	// Guests are hosts that own a virtual function.
	Guests []Guest `yaml:"guests"`
	// Tenants are sets of hosts and guests, each with a partition of its own.
	Tenants []Tenant `yaml:"tenants"`
	// Managers places the subnet managers. A subnet that has none here gets one.
	Managers []Manager `yaml:"managers"`
	// Settings, Routing, Keys, Partitions and QoS are the policy of every subnet.
	// [Fabric.Policies] gives the result for each.
	Settings   Settings    `yaml:"subnet"`
	Routing    Routing     `yaml:"routing"`
	Keys       Keys        `yaml:"keys"`
	Partitions []Partition `yaml:"partitions"`
	QoS        QoS         `yaml:"qos"`
	// Overrides changes the policy of single subnets.
	Overrides []Override `yaml:"subnets"`
	// Aliases gives ports, by NODE[:PORT], more GUIDs.
	Aliases map[string][]ib.GUID `yaml:"aliases"`
	// IPoIB is for hosts that have a network of their own, and for gateways.
	IPoIB IPoIB `yaml:"ipoib"`
	// Gateways join the fabric to an Ethernet LAN.
	Gateways []Gateway `yaml:"gateways"`
	// VNICs are the virtual Ethernet adapters of isolated hosts.
	VNICs []VNIC `yaml:"vnics"`
	// Storage is the targets, and the Fibre Channel SAN.
	Storage Storage `yaml:"storage"`
	// PoweredOff names the nodes that start without power, and Drained the switches that routes avoid.
	PoweredOff []string `yaml:"powered-off"`
	Drained    []string `yaml:"drained"`
}

// sectionChecks run in order once the nodes and links are known to be sound.
var sectionChecks = []func(*checker){
	checkTenantSizes,
	checkAddresses,
	checkGuests,
	checkAliases,
	checkManagers,
	checkPolicies,
	checkGateways,
	checkTenants,
	checkVNICs,
	checkStorage,
	checkNodeStates,
}
