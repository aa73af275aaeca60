//go:build linux

package netdev

import (
	"bytes"
	"net/netip"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// FuzzShow starts from the kernel's own lists. Whatever it is given, an edit keeps a datagram readable.
func FuzzShow(f *testing.F) {
	for _, list := range []int{unix.RTM_GETLINK, unix.RTM_GETADDR} {
		datagram, err := syscall.NetlinkRIB(list, unix.AF_UNSPEC)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(datagram)
	}
	body := append(encode(unix.IfInfomsg{Type: unix.ARPHRD_INFINIBAND, Index: 2}), textAttribute(unix.IFLA_IFNAME, "ib0")...)
	f.Add(append(encode(unix.NlMsghdr{Len: uint32(unix.NLMSG_HDRLEN + len(body)), Type: unix.RTM_NEWLINK}), body...))
	f.Add(append(encode(unix.NlMsghdr{Len: unix.NLMSG_HDRLEN + 4, Type: unix.RTM_NEWADDR, Flags: unix.NLM_F_MULTI}), 0, 0, 0, 0))
	f.Fuzz(func(t *testing.T, datagram []byte) {
		given := bytes.Clone(datagram)
		for _, edited := range [][]byte{
			ShowIPoIB(datagram, func(int) *IPoIB { return new(IPoIB) }),
			ShowInterface(datagram, "ib0", netip.MustParseAddr("127.1.0.1")),
		} {
			if bytes.Equal(edited, given) {
				continue
			}
			if _, err := syscall.ParseNetlinkMessage(edited); err != nil {
				t.Errorf("%x became %x: %v", given, edited, err)
			}
		}
		if !bytes.Equal(datagram, given) {
			t.Error("the kernel's datagram was changed")
		}
	})
}
