package capture

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/softib/softib/internal/limitstest"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
)

func record(t testing.TB, r *Recorder, see func()) []byte {
	see()
	r.Close()
	var stream bytes.Buffer
	if err := r.Stream(&stream); err != nil {
		t.Fatal(err)
	}
	return stream.Bytes()
}

func wallTime(at clock.Time) time.Time { return time.Unix(0x10, 0).Add(at.Duration()) }

func twoPackets(t testing.TB) []byte {
	r := &Recorder{
		Ports: []string{"a:1", "b:2"}, WallTime: wallTime, SnapLen: 4,
		Keep: func(packet []byte) bool { return packet[0] != 'x' },
	}
	return record(t, r, func() {
		r.Tap(0).See(0, link.Inbound, []byte("abc"))
		r.Tap(0).See(0, link.Inbound, []byte("x is not kept"))
		r.Tap(1).See(clock.Second/2, link.Outbound, []byte("abcdef"))
	})
}

// convert returns the file for a stream, and the error that ended the stream.
func convert(stream []byte, format Format) (*bytes.Buffer, error) {
	file := new(bytes.Buffer)
	r, err := NewReader(bytes.NewReader(stream))
	if err != nil {
		return file, err
	}
	w, err := NewWriter(file, format, r.Ports)
	for err == nil {
		var p *Packet
		if p, err = r.Next(); err == nil {
			err = errors.Join(w.Write(p), w.Flush())
		}
	}
	return file, err
}

func TestFilesHoldERFRecords(t *testing.T) {
	want := []string{
		"0000000010000000" + "1504" + "0013" + "0000" + "0003" + "616263",
		"0000008010000000" + "1505" + "0014" + "0000" + "0006" + "61626364",
	}
	for _, format := range []Format{Pcap, Pcapng} {
		file, err := convert(twoPackets(t), format)
		if !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
		var source gopacket.PacketDataSource
		if format == Pcap {
			source, err = pcapgo.NewReader(file)
		} else {
			source, err = pcapgo.NewNgReader(file, pcapgo.DefaultNgReaderOptions)
		}
		if err != nil {
			t.Fatal(err)
		}
		for i, record := range want {
			data, info, err := source.ReadPacketData()
			if got := hex.EncodeToString(data); err != nil || got != record || format == Pcapng && info.InterfaceIndex != i {
				t.Errorf("%s packet %d is %s on interface %d (%v), want %s", format, i, got, info.InterfaceIndex, err, record)
			}
		}
	}
}

func TestACutStreamIsNoticed(t *testing.T) {
	stream := twoPackets(t)
	for n := range stream {
		if _, err := convert(stream[:n], Pcap); !errors.Is(err, ErrCutShort) {
			t.Fatalf("a stream cut at byte %d ends with %v", n, err)
		}
	}
}

func TestAFullBacklogCountsLosses(t *testing.T) {
	r := &Recorder{Ports: []string{"a:1"}, WallTime: wallTime, backlog: limitstest.Most("Packets of a capture", "256 MiB") - 1}
	reader, err := NewReader(bytes.NewReader(record(t, r, func() {
		for range 5 {
			r.Tap(0).See(0, link.Inbound, []byte("packet"))
		}
	})))
	kept := -1
	for ; err == nil; kept++ {
		_, err = reader.Next()
	}
	if kept != 1 || reader.Lost != 4 {
		t.Errorf("kept %d and lost %d, want 1 and 4", kept, reader.Lost)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(twoPackets(f))
	f.Fuzz(func(t *testing.T, stream []byte) {
		if _, err := convert(stream, Pcap); !errors.Is(err, io.EOF) && !errors.Is(err, ErrCutShort) {
			t.Fatal(err)
		}
	})
}

func TestMergedStreamsAreInOrderOfTime(t *testing.T) {
	other := &Recorder{Ports: []string{"c:3"}, WallTime: wallTime, lost: 5}
	between := record(t, other, func() { other.Tap(0).See(clock.Second/4, link.Inbound, []byte("mid")) })
	for _, c := range []struct {
		second []byte
		end    error
	}{{between, io.EOF}, {between[:len(between)-1], ErrCutShort}} {
		var merged bytes.Buffer
		first, errFirst := NewReader(bytes.NewReader(twoPackets(t)))
		second, errSecond := NewReader(bytes.NewReader(c.second))
		if err := errors.Join(errFirst, errSecond, Merge(&merged, []*Reader{first, second})); err != nil {
			t.Fatal(err)
		}
		r, err := NewReader(&merged)
		got := ""
		for err == nil {
			var p *Packet
			if p, err = r.Next(); err == nil {
				got += r.Ports[p.Port] + "=" + string(p.Data) + " "
			}
		}
		if got != "a:1=abc c:3=mid b:2=abcd " || !errors.Is(err, c.end) || r.Lost != 5 {
			t.Errorf("got %q and %v, with %d lost; want the end %v", got, err, r.Lost, c.end)
		}
	}
}
