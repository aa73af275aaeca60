//go:build linux

package netdev

import (
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

// The kernel gives and takes TCP in pieces of up to 64 KiB, and we cut and join them. The
// fabric carries the same packets either way, but system calls are far fewer.
const offloads = unix.TUN_F_CSUM | unix.TUN_F_TSO4 | unix.TUN_F_TSO6

// Each read and write starts with a struct virtio_net_hdr. These are its offsets.
const (
	headerFlags = iota
	headerKind
	headerHeaders  = 2
	headerMSS      = 4
	headerSumStart = 6
	headerSumAt    = 8
	headerLen      = 10
)

// unpack appends the packets of one read to out. It reports whether buffer itself is one of them.
func (d *Device) unpack(out []*netqp.Packet, buffer *netqp.Packet, size int) (_ []*netqp.Packet, used bool) {
	const copyBelow = 4096
	header, frame := buffer.Data[:headerLen], buffer.Data[headerLen:max(size, headerLen)]
	start := int(native.Uint16(header[headerSumStart:]))
	if header[headerKind] != unix.VIRTIO_NET_HDR_GSO_NONE {
		return inet.Segment(out, frame, d.linkLen, start, int(native.Uint16(header[headerMSS:]))), false
	}
	if header[headerFlags]&unix.VIRTIO_NET_HDR_F_NEEDS_CSUM != 0 && start < len(frame) {
		inet.FinishChecksum(frame[start:], int(native.Uint16(header[headerSumAt:])))
	}
	if len(frame) < copyBelow {
		return append(out, netqp.PacketOf(frame)), false
	}
	buffer.Data = frame
	return append(out, buffer), true
}

// write gives packets to the kernel, and frees them. An interface that is down refuses, as a wire would.
func (d *Device) write(packets []*netqp.Packet) {
	for len(packets) > 0 {
		run := inet.Coalesce(packets, d.linkLen)
		first, rest := packets[0], packets[1:run.Frames]
		header := first.Push(headerLen)
		if clear(header); len(rest) == 0 {
			_, _ = d.file.Write(first.Data)
		} else {
			d.writeRun(run, first, rest)
		}
		for _, p := range packets[:run.Frames] {
			p.Free()
		}
		packets = packets[run.Frames:]
	}
}

func (d *Device) writeRun(run inet.Run, first *netqp.Packet, rest []*netqp.Packet) {
	header := first.Data
	header[headerFlags], header[headerKind] = unix.VIRTIO_NET_HDR_F_NEEDS_CSUM, unix.VIRTIO_NET_HDR_GSO_TCPV4
	if run.IPv6 {
		header[headerKind] = unix.VIRTIO_NET_HDR_GSO_TCPV6
	}
	native.PutUint16(header[headerHeaders:], uint16(run.Headers))
	native.PutUint16(header[headerMSS:], uint16(run.MSS))
	native.PutUint16(header[headerSumStart:], uint16(run.Transport))
	native.PutUint16(header[headerSumAt:], inet.TCPChecksum)
	d.pieces = append(d.pieces[:0], first.Data)
	for _, p := range rest {
		d.pieces = append(d.pieces, p.Data[run.Headers:])
	}
	_ = d.raw.Control(func(fd uintptr) { _, _ = unix.Writev(int(fd), d.pieces) })
}
