//go:build linux

package network

import (
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

const twoRails = `version: 1
switches: sw
hosts:
  - {name: a, adapters: [{name: mlx5_0}, {name: mlx5_1}]}
  - {name: b, adapters: [{name: mlx5_0}, {name: mlx5_1}]}
links: [a/mlx5_0 sw, a/mlx5_1 sw, b/mlx5_0 sw, b/mlx5_1 sw]
partitions: [{name: default, ipoib: true, full: ALL}, {name: red, pkey: 0x10, ipoib: true, full: ALL}]
`

func TestToolsTieInterfacesToAdapters(t *testing.T) {
	t.Parallel()
	r := up(t, harness.Config{Text: twoRails})
	r.sh("a", "echo 0x8010 >/sys/class/net/ib1/create_child; echo connected >/sys/class/net/ib1/mode; cat /sys/class/net/ib1/mode")
	expect(t, "each adapter's interfaces", r.sh("a", "cd /sys/class/infiniband; echo $(ls mlx5_0/device/net) - $(ls mlx5_1/device/net)"),
		"ib0 ib0.8010 - ib1 ib1.8010")
	expect(t, "parents, and ib1's adapter", r.sh("a", "cd /sys/class/net; echo $(cat */parent) $(ls ib1/device/infiniband)"), "ib0 ib1 mlx5_1")

	for name, want := range map[string]struct{ adapter, parent, mode, pkey string }{
		"ib0":      {"mlx5_0", "", "datagram", "0xffff"},
		"ib0.8010": {"mlx5_0", "ib0", "datagram", "0x8010"},
		"ib1":      {"mlx5_1", "", "connected", "0xffff"},
	} {
		var links []struct {
			Type          string `json:"link_type"`
			Address, Link string
			Flags         []string
		}
		r.On("a", "ip", "-j", "link", "show", name).JSON(&links)
		l := links[0]
		expect(t, name, []any{l.Type, l.Link, l.Flags}, []any{"infiniband", want.parent, "[BROADCAST MULTICAST UP LOWER_UP]"})
		expect(t, "the address in sysfs", r.sh("a", "cat /sys/class/net/"+name+"/address"), l.Address)
		gid := r.sh("a", "cat /sys/class/infiniband/"+want.adapter+"/ports/1/gids/0")
		expect(t, "the GID in the address", strings.ReplaceAll(l.Address, ":", "")[8:], strings.ReplaceAll(gid, ":", ""))
		harness.Contains(t, strings.Join(strings.Fields(r.sh("a", "ip -d link show "+name)), " "), "ipoib pkey "+want.pkey+" mode "+want.mode)
	}
	expect(t, "links of type ipoib", r.sh("a", "ip -o link show type ipoib | wc -l"), 4)
	// These read with a buffer of one page, through the C library and on their own.
	expect(t, "if_nameindex", r.sh("a", python+" -c 'import socket; print(*sorted(n for _, n in socket.if_nameindex()))'"), "ib0 ib0.8010 ib1 ib1.8010 lo")
	harness.Contains(t, r.sh("a", "busybox ip link show ib1"), r.sh("a", "cat /sys/class/net/ib1/address"))
	expect(t, "a namespace of the program's own", r.sh("a", "unshare -rn ip -o link | wc -l"), r.Command("sh", "-c", "unshare -rn ip -o link | wc -l | tr -d '\n'").Output())
}

func TestASecondInterfaceUsesItsAdapterAlone(t *testing.T) {
	t.Parallel()
	r := up(t, harness.Config{Text: twoRails})
	r.sh("a", "ip address add 192.0.2.1/24 dev ib1")
	r.sh("b", "ip address add 192.0.2.2/24 dev ib1")
	r.ping("a", r.linkLocal("b", "ib1")+"%ib1")
	r.ping("a", "192.0.2.2")

	captures := map[string]bool{"a/mlx5_0": false, "b/mlx5_0": false, "a/mlx5_1": true, "b/mlx5_1": true}
	stops := map[string]func() string{}
	for adapter := range captures {
		stops[adapter] = r.Capture(adapter).Stop
	}
	r.On("b", "rping", "-s", "-P", "-a", "192.0.2.2", "-V").Start()
	harness.Eventually(t, "rping was served", func() bool { return r.On("a", "rping", "-c", "-a", "192.0.2.2", "-C3", "-V").Run().Status == 0 })
	for adapter, want := range captures {
		const readRequest = "infiniband.bth.opcode == 12"
		expect(t, "RDMA through "+adapter, len(tshark(t, stops[adapter](), readRequest, "frame.number")) > 0, want)
	}

	r.softib("link down b/mlx5_1")
	r.cannotPing("a", "192.0.2.2")
	r.softib("link up b/mlx5_1")
	r.survives("a", "b", "b", func() { r.softib("link down b/mlx5_0") }) // ib0 moves to the port of ib1
	r.ping("a", "192.0.2.2")
}
