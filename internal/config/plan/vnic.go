package plan

import (
	"cmp"
	"net"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/textfile"
)

// A VNIC is a virtual Ethernet adapter, on the bridge of an isolated host.
type VNIC struct {
	Host string `yaml:"host"`
	// Guest, unless empty, is the machine on that host that has the interface. It has only Ethernet.
	Guest string `yaml:"guest"`
	Name  string `yaml:"name"`
	// VLAN is 0 for untagged frames.
	VLAN uint16 `yaml:"vlan"`
	// MAC may be empty, for an unused one. Address may be zero, for none.
	MAC     string       `yaml:"mac"`
	Address netip.Prefix `yaml:"address"`
}

// Owner returns the name of the machine that has the interface.
func (v VNIC) Owner() string { return cmp.Or(v.Guest, v.Host) }

// AllVNICs returns the listed virtual NICs, and then those of the tenants.
func (s *Sections) AllVNICs() []VNIC {
	nics := slices.Clone(s.VNICs)
	for i := range s.Tenants {
		nics = append(nics, s.Tenants[i].VNICs()...)
	}
	return nics
}

const maxVNICs = 4096

var interfaceName = lazyregexp.New(`^\w[\w.-]{0,14}$`)

func checkVNICs(c *checker) {
	nics := c.AllVNICs()
	if len(nics) > maxVNICs {
		c.fail(Path{"vnics"}, "a fabric has at most %d virtual NICs", maxVNICs)
	}
	named, hostOf := map[[2]string]bool{}, map[string]string{}
	for i, v := range nics {
		at := Path{"vnics", i}
		if i >= len(c.VNICs) {
			at = Path{"tenants"}
		}
		c.checkVNIC(at, v)
		if named[[2]string{v.Owner(), v.Name}] {
			c.fail(at, "%s already has an interface %s", v.Owner(), v.Name)
		} else if host := hostOf[v.Owner()]; host != "" && host != v.Host {
			c.fail(at, "%s runs on %s, not on %s", v.Guest, host, v.Host)
		}
		named[[2]string{v.Owner(), v.Name}], hostOf[v.Owner()] = true, v.Host
	}
}

func (c *checker) checkVNIC(at Path, v VNIC) {
	const macLen = 6
	mac, _ := net.ParseMAC(v.MAC)
	switch {
	case !c.index().IsHost(v.Host):
		c.fail(at, "there is no host %q", v.Host)
	case !interfaceName().MatchString(v.Name):
		c.fail(at, "%q cannot name an interface: use up to 15 letters, digits, '_', '.' and '-'", v.Name)
	case v.Guest != "" && !textfile.IsPlainName(v.Guest):
		c.fail(at, "%q cannot name a guest: use up to 63 letters, digits, '_', '.' and '-'", v.Guest)
	case c.index().IsHost(v.Guest) || v.Guest == LANName:
		c.fail(at, "the name %s is in use, so a guest cannot have it", v.Guest)
	case v.VLAN > maxVLAN:
		c.fail(at, "a VLAN is 1 to %d, or 0 for none, not %d", maxVLAN, v.VLAN)
	case v.MAC == "":
	case len(mac) != macLen || [macLen]byte(mac) == [macLen]byte{}:
		c.fail(at, "%q is not an Ethernet address, such as 02:00:00:00:00:01", v.MAC)
	case mac[0]&1 != 0:
		c.fail(at, "%v is the address of a group: the first byte of an interface's is even", mac)
	}
}
