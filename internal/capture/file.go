package capture

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/softib/softib/internal/engine/link"
)

// A Format is a kind of capture file.
type Format string

// The formats. Only pcapng names the port of each packet.
const (
	Pcap   Format = "pcap"
	Pcapng Format = "pcapng"
)

// Check fails unless f is one of the formats.
func (f Format) Check() error {
	if f != Pcap && f != Pcapng {
		return fmt.Errorf("%q is not a capture format: want %s or %s", f, Pcapng, Pcap)
	}
	return nil
}

const (
	// Wireshark reads InfiniBand only inside ERF, though it has a link type of its own.
	linkTypeERF    layers.LinkType = 197
	erfInfiniBand                  = 21
	erfVariableLen                 = 1 << 2
	erfHeaderLen                   = 16
	fileSnapLen                    = math.MaxUint16
)

// A Packet is one packet as a port saw it.
type Packet struct {
	Time time.Time
	// Port is an index into the capture's ports.
	Port      int
	Direction link.Direction
	// Data is the start of a packet that had Len bytes.
	Data []byte
	Len  int
	// Lost counts the packets that went unrecorded just before this one.
	Lost int
}

// appendERF adds p as an ERF record. Its interface is 0 if p was received, and 1 if it was sent.
func (p *Packet) appendERF(b []byte) []byte {
	fraction := uint64(p.Time.Nanosecond()) << 32 / uint64(time.Second)
	b = binary.LittleEndian.AppendUint64(b, uint64(p.Time.Unix())<<32|fraction)
	b = append(b, erfInfiniBand, erfVariableLen|byte(p.Direction))
	b = binary.BigEndian.AppendUint16(b, uint16(erfHeaderLen+len(p.Data)))
	b = binary.BigEndian.AppendUint16(b, uint16(min(p.Lost, math.MaxUint16)))
	b = binary.BigEndian.AppendUint16(b, uint16(p.Len))
	return append(b, p.Data...)
}

// A Writer writes a capture file.
type Writer struct {
	write  func(gopacket.CaptureInfo, []byte) error
	flush  func() error
	record []byte
}

// NewWriter starts a file of the packets at the named ports, of which there is at least one.
func NewWriter(w io.Writer, format Format, ports []string) (*Writer, error) {
	if err := format.Check(); err != nil {
		return nil, err
	}
	if format == Pcap {
		buffered := bufio.NewWriter(w)
		file := pcapgo.NewWriterNanos(buffered)
		return &Writer{write: file.WritePacket, flush: buffered.Flush}, file.WriteFileHeader(fileSnapLen, linkTypeERF)
	}
	describe := func(port string) pcapgo.NgInterface {
		return pcapgo.NgInterface{Name: port, LinkType: linkTypeERF, SnapLength: fileSnapLen}
	}
	file, err := pcapgo.NewNgWriterInterface(w, describe(ports[0]), pcapgo.NgWriterOptions{SectionInfo: pcapgo.NgSectionInfo{Application: "softib"}})
	if err != nil {
		return nil, err
	}
	for _, port := range ports[1:] {
		if _, err := file.AddInterface(describe(port)); err != nil {
			return nil, err
		}
	}
	return &Writer{write: file.WritePacket, flush: file.Flush}, nil
}

// Write adds a packet to the file.
func (w *Writer) Write(p *Packet) error {
	w.record = p.appendERF(w.record[:0])
	return w.write(gopacket.CaptureInfo{
		Timestamp: p.Time, InterfaceIndex: p.Port, CaptureLength: len(w.record), Length: erfHeaderLen + p.Len,
	}, w.record)
}

// Flush writes out what is buffered. The file is then complete.
func (w *Writer) Flush() error { return w.flush() }
