//go:build linux

package netdev

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"syscall"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// The functions here take a datagram that the kernel has sent on an rtnetlink socket, and return
// the one that the program is to get. What they cannot parse, they leave as it is.

// IPoIB is what Linux's driver tells of an interface, and a TUN does not.
type IPoIB struct {
	Address, Broadcast [20]byte
	PKey               uint16
	Connected          bool
	// Parent is the index of a child's parent, and otherwise the interface's own.
	Parent int
}

// asBroadcast changes the flags of a TUN into those of a link with neighbours.
func asBroadcast(flags uint32) uint32 {
	return flags&^(unix.IFF_POINTOPOINT|unix.IFF_NOARP) | unix.IFF_BROADCAST
}

func (d *IPoIB) attributes(index int) []byte {
	var mode uint16
	if d.Connected {
		mode = 1
	}
	half := func(kind, value uint16) []byte { return attribute(kind, native.AppendUint16(nil, value)...) }
	data := slices.Concat(half(unix.IFLA_IPOIB_PKEY, d.PKey), half(unix.IFLA_IPOIB_MODE, mode), half(unix.IFLA_IPOIB_UMCAST, 0))
	list := slices.Concat(
		attribute(unix.IFLA_ADDRESS, d.Address[:]...), attribute(unix.IFLA_BROADCAST, d.Broadcast[:]...),
		attribute(unix.IFLA_LINKINFO, append(textAttribute(unix.IFLA_INFO_KIND, "ipoib"), attribute(unix.IFLA_INFO_DATA, data...)...)...))
	if d.Parent != index {
		list = append(list, attribute(unix.IFLA_LINK, native.AppendUint32(nil, uint32(d.Parent))...)...)
	}
	return list
}

func textAttribute(kind uint16, text string) []byte { return attribute(kind, []byte(text+"\x00")...) }

// ShowIPoIB makes the TUNs that describe knows, by their index, into interfaces of IPoIB.
func ShowIPoIB(datagram []byte, describe func(index int) *IPoIB) []byte {
	return editMessages(datagram, func(m *syscall.NetlinkMessage) [][]byte {
		link, attributes, ok := parse[unix.IfInfomsg](m, unix.RTM_NEWLINK)
		if !ok || link.Type != unix.ARPHRD_INFINIBAND {
			return nil
		}
		d := describe(int(link.Index))
		if d == nil {
			return nil
		}
		link.Flags = asBroadcast(link.Flags)
		body := encode(link)
		for _, a := range attributes {
			if a.Type&^unix.NLA_F_NESTED != unix.IFLA_LINKINFO {
				body = append(body, attribute(a.Type, a.Data...)...)
			}
		}
		return [][]byte{append(body, d.attributes(int(link.Index))...)}
	})
}

// ShowInterface adds an InfiniBand interface with an IPv4 address to the lists of interfaces and of addresses.
// It follows the loopback interface, whose subnet it is in.
func ShowInterface(datagram []byte, name string, address netip.Addr) []byte {
	const (
		loopback = 1
		index    = 1<<31 - 1 // no real interface gets so far
		flags    = unix.IFF_UP | unix.IFF_BROADCAST | unix.IFF_RUNNING | unix.IFF_LOWER_UP
	)
	return editMessages(datagram, func(m *syscall.NetlinkMessage) [][]byte {
		if m.Header.Flags&unix.NLM_F_MULTI == 0 {
			return nil
		}
		if link, _, ok := parse[unix.IfInfomsg](m, unix.RTM_NEWLINK); ok && link.Index == loopback {
			added := unix.IfInfomsg{Type: unix.ARPHRD_INFINIBAND, Index: index, Flags: flags}
			return [][]byte{m.Data, append(encode(added), textAttribute(unix.IFLA_IFNAME, name)...)}
		}
		own, attributes, ok := parse[unix.IfAddrmsg](m, unix.RTM_NEWADDR)
		isLocalhost := func(a netlink.Attribute) bool {
			return a.Type == unix.IFA_LOCAL && string(a.Data) == "\x7f\x00\x00\x01"
		}
		if !ok || own.Index != loopback || !slices.ContainsFunc(attributes, isLocalhost) {
			return nil
		}
		own.Index, own.Scope = index, unix.RT_SCOPE_UNIVERSE
		return [][]byte{m.Data, slices.Concat(encode(own), attribute(unix.IFA_ADDRESS, address.AsSlice()...),
			attribute(unix.IFA_LOCAL, address.AsSlice()...), textAttribute(unix.IFA_LABEL, name))}
	})
}

// editMessages replaces each message by those whose bodies edit returns, unless that is nil. They get its header.
func editMessages(datagram []byte, edit func(*syscall.NetlinkMessage) [][]byte) []byte {
	if len(datagram)%unix.NLMSG_ALIGNTO != 0 {
		return datagram
	}
	messages, err := syscall.ParseNetlinkMessage(datagram)
	if err != nil {
		return datagram
	}
	var edited []byte
	for _, m := range messages {
		bodies := edit(&m)
		if bodies == nil {
			bodies = [][]byte{m.Data}
		}
		for _, body := range bodies {
			m.Header.Len = uint32(unix.NLMSG_HDRLEN + len(body))
			edited = slices.Concat(edited, encode(m.Header), body, make([]byte, -len(body)&(unix.NLMSG_ALIGNTO-1)))
		}
	}
	return edited
}

// parse returns the structure that starts a message's body and the attributes after it, if the message is of that kind.
func parse[T any](m *syscall.NetlinkMessage, kind uint16) (header T, attributes []netlink.Attribute, ok bool) {
	size, err := binary.Decode(m.Data, native, &header)
	if err != nil || m.Header.Type != kind {
		return header, nil, false
	}
	attributes, err = netlink.UnmarshalAttributes(m.Data[size:])
	return header, attributes, err == nil
}

func encode(structure any) []byte {
	b, _ := binary.Append(nil, native, structure) // each has a fixed size
	return b
}
