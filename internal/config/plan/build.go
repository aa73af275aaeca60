package plan

import (
	"cmp"
	"hash/fnv"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/ib"
)

// DefaultDevice is the name of a host's first adapter when nothing else names it.
const DefaultDevice = DevicePrefix + "0"

const (
	// DevicePrefix starts the name of each adapter that is given no other.
	DevicePrefix = "softib"
	// softVendorID is the vendor that software RDMA devices report.
	softVendorID = 0xffffff
)

// AddHost adds a host with one single-port adapter, and returns the adapter's index.
func (f *Fabric) AddHost(name string) int { return f.AddAdapter(name, DefaultDevice, 1) }

// AddAdapter adds an adapter to a host, new or not, and returns its index.
func (f *Fabric) AddAdapter(host, device string, ports int) int {
	return f.AddNode(NewAdapter(host, device, ports))
}

// AddSwitch adds a switch and returns its index.
func (f *Fabric) AddSwitch(name string, ports int) int {
	return f.AddNode(NewNode(Switch, name, ports))
}

// AddRouter adds a router and returns its index.
func (f *Fabric) AddRouter(name string, ports int) int {
	return f.AddNode(NewNode(Router, name, ports))
}

// Connect adds a cable between two ports. A zero rate means 4xQDR.
func (f *Fabric) Connect(a, b Endpoint, rate ib.Rate) {
	f.Links = append(f.Links, Link{A: a, B: b, Rate: cmp.Or(rate, DefaultRate)})
}

// AddNode adds a node and returns its index.
func (f *Fabric) AddNode(n Node) int {
	f.Nodes = append(f.Nodes, n)
	return len(f.Nodes) - 1
}

// NewAdapter returns an adapter of a host, with the description and GUIDs that follow from its name.
func NewAdapter(host, device string, ports int) Node {
	n := NewNode(Adapter, host+"/"+device, ports)
	n.Host, n.Device, n.Description = host, device, ClipDescription(host+" "+device)
	return n
}

// NewNode returns a node that is in no host, with the description and GUIDs that follow from its name.
func NewNode(kind Kind, name string, ports int) Node {
	n := Node{Kind: kind, Name: name, Description: ClipDescription(name), Ports: ports, VendorID: softVendorID}
	SetGUID(&n, GUIDFor(name))
	return n
}

// SetGUID gives the node a GUID, and its system and ports the ones that follow from it.
func SetGUID(n *Node, g ib.GUID) {
	n.GUID, n.SystemGUID = g, g
	n.PortGUIDs = []ib.GUID{g}
	if n.Kind == Switch {
		return
	}
	n.PortGUIDs[0] = 0
	for port := 1; port <= min(n.Ports, MaxPorts); port++ {
		n.PortGUIDs = append(n.PortGUIDs, g+ib.GUID(port))
	}
}

// ClipDescription cuts text to the size of NodeDescription, between characters.
func ClipDescription(s string) string {
	if len(s) <= maxDescription {
		return s
	}
	return strings.ToValidUTF8(s[:maxDescription], "")
}

// Fields of a derived GUID, from the top: the locally administered bit, a hash of the
// name without its number, that number, and the port.
const (
	localGUID      ib.GUID = 0x02 << 56
	guidHashBits           = 28
	guidNumberBits         = 20
	guidPortBits           = 8
)

// GUIDFor derives a GUID from a name. It survives edits to the rest of the fabric,
// and node1, node2, ... are in order.
func GUIDFor(name string) ib.GUID {
	const digits = "0123456789"
	host, device, _ := strings.Cut(name, "/")
	stem := strings.TrimRight(host, digits)
	number, err := strconv.ParseUint(host[len(stem):], 10, guidNumberBits)
	if err != nil {
		stem, number = host, 0
	} else if host[len(stem)] == '0' {
		stem += "#" + strconv.Itoa(len(host)) // node01 is not node1
	}
	h := fnv.New64a()
	_, _ = h.Write([]byte(stem + "/" + device)) // a hash takes any write
	hash := (h.Sum64() ^ h.Sum64()>>guidHashBits) & (1<<guidHashBits - 1)
	return localGUID | ib.GUID(hash<<guidNumberBits|number)<<guidPortBits
}

// Numbered returns the name of the i-th thing of a kind, counting from 0.
func Numbered(prefix string, i int) string { return prefix + strconv.Itoa(i+1) }

// DeviceName returns the name of a host's i-th adapter, counting from 0.
func DeviceName(i int) string { return DevicePrefix + strconv.Itoa(i) }

// DefaultRate is the rate of a link for which none is given.
var DefaultRate = ib.Rate{Width: ib.UsualWidth, Speed: ib.QDR}
