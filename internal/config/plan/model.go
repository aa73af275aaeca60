package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Model is a kind of adapter, as programs see it. It decides which of libibverbs' providers they use.
type Model uint8

// The models. Real is only for choosing: it stands for the model of each adapter's device id.
const (
	Generic Model = iota
	ConnectX5
	ConnectX6
	ConnectX7
	Real
)

// ModelNames are the names of the models, in their order.
var ModelNames = []string{"generic", "connectx5", "connectx6", "connectx7", "real"}

func (m Model) String() string { return ModelNames[m] }

// MarshalText returns the model's name.
func (m Model) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads a name, in any case and with or without a dash, such as ConnectX-6.
func (m *Model) UnmarshalText(text []byte) error {
	i := slices.Index(ModelNames, strings.ReplaceAll(strings.ToLower(string(text)), "-", ""))
	if i < 0 {
		return fmt.Errorf("%q is not a model of adapter: want one of %s", text, strings.Join(ModelNames, ", "))
	}
	*m = Model(i)
	return nil
}

// MellanoxVendorID is the vendor of every ConnectX.
const MellanoxVendorID = 0x0002c9

// A Product is what a model says of itself.
type Product struct {
	// DeviceIDs are those that hardware of the model has. The first is the usual one.
	DeviceIDs []uint16
	// Firmware is the major, minor and subminor version.
	Firmware [3]uint16
	Board    string
	// PCIeSpeed is in gigatransfers a second.
	PCIeSpeed int
}

// FirmwareVersion returns the version as Linux shows it, such as "20.39.3560".
func (p *Product) FirmwareVersion() string {
	return fmt.Sprintf("%d.%d.%d", p.Firmware[0], p.Firmware[1], p.Firmware[2])
}

var products = [...]Product{
	Generic:   {Firmware: [3]uint16{1, 0, 0}, Board: "softib", PCIeSpeed: 32},
	ConnectX5: {[]uint16{0x1017, 0x1018, 0x1019, 0x101a}, [3]uint16{16, 35, 4030}, "MT_0000000010", 8},
	ConnectX6: {[]uint16{0x101b, 0x101c}, [3]uint16{20, 39, 3560}, "MT_0000000223", 16},
	ConnectX7: {[]uint16{0x1021}, [3]uint16{28, 39, 3560}, "MT_0000000838", 32},
}

// ProductOf describes a model other than Real.
func ProductOf(m Model) *Product { return &products[m] }

// SetModel makes an adapter one of a model, with that model's vendor and device id.
func SetModel(n *Node, m Model) {
	if m == Real {
		m = Model(max(slices.IndexFunc(products[:], func(p Product) bool { return slices.Contains(p.DeviceIDs, n.DeviceID) }), 0))
	}
	if n.Model = m; m == Generic {
		return
	}
	if n.VendorID = MellanoxVendorID; !slices.Contains(products[m].DeviceIDs, n.DeviceID) {
		n.DeviceID = products[m].DeviceIDs[0]
	}
}

// DriverName returns what Linux would call the adapter of a model that softib would call device,
// such as mlx5_1 for softib1. Other names stay as they are.
func DriverName(m Model, device string) string {
	if i, err := strconv.Atoi(strings.TrimPrefix(device, DevicePrefix)); err == nil && m != Generic && device == DeviceName(i) {
		return "mlx5_" + strconv.Itoa(i)
	}
	return device
}

// RenameDevice gives a host's adapter another device name. Its GUIDs stay.
func RenameDevice(n *Node, device string) {
	if n.Description == ClipDescription(n.Host+" "+n.Device) {
		n.Description = ClipDescription(n.Host + " " + device)
	}
	n.Name, n.Device = n.Host+"/"+device, device
}
