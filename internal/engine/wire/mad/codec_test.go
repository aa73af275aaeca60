package mad

import (
	"bytes"
	"reflect"
	"testing"
)

// layouts has each attribute's length in bytes, from the architecture.
var layouts = []struct {
	size int
	make func() Attribute
}{
	{40, fresh[NodeInfo]}, {64, fresh[NodeDescription]}, {64, fresh[PortInfo]}, {20, fresh[SwitchInfo]},
	{64, fresh[GUIDInfo]}, {64, fresh[PKeyTable]}, {8, fresh[SLToVLTable]}, {64, fresh[VLArbitrationTable]},
	{64, fresh[LinearForwardingTable]}, {64, fresh[MulticastForwardingTable]}, {21, fresh[SMInfo]}, {4, fresh[LEDInfo]},
	{16, fresh[MlnxExtendedPortInfo]}, {72, fresh[ClassPortInfo]}, {80, fresh[Notice]}, {54, fresh[MKeyDetails]},
	{50, fresh[KeyDetails]}, {51, fresh[SwitchPKeyDetails]}, {14, fresh[BKeyInfo]}, {12, fresh[RMPP]},
	{64, fresh[PathRecord]}, {52, fresh[MCMemberRecord]}, {176, fresh[ServiceRecord]}, {36, fresh[InformInfo]},
	{76, fresh[SwitchCongestionSetting]}, {128, fresh[SwitchPortCongestionSetting]}, {132, fresh[CACongestionSetting]},
	{132, fresh[CongestionControlTable]}, {68, fresh[PortSamplesControl]}, {64, fresh[PortSamplesResult]},
	{22, fresh[PortInfoExtended]}, {108, fresh[NodeRecord]}, {68, fresh[PortInfoRecord]},
	{220, fresh[SwitchCongestionLog]}, {220, fresh[CACongestionLog]},
	{68, func() Attribute { return &CounterRow{Attr: AttrPortXmitDataSL} }},
	{8, func() Attribute { return &CounterRow{Attr: AttrPortVLXmitFlowCtlUpdateErrors} }},
	{44, func() Attribute { return &CounterRow{Attr: AttrPortExtendedSpeedsCounters} }},
	{44, func() Attribute { return &Counters{Attr: AttrPortCounters} }},
	{184, func() Attribute { return &Counters{Attr: AttrPortCountersExtended} }},
}

func fresh[T any]() Attribute { return any(new(T)).(Attribute) }

func TestSizes(t *testing.T) {
	for _, l := range layouts {
		if a := l.make(); SizeOf(a) != l.size {
			t.Errorf("%T has %d bytes, want %d", a, SizeOf(a), l.size)
		}
	}
}

func TestFieldsAreBigEndianAcrossBytes(t *testing.T) {
	b := bytes.Repeat([]byte{0xFF}, 24)
	Encode(b, &Destination{TClass: 0x12, SL: 3, FlowLabel: 0x45678, LID: 0x9ABC, PKey: 1})
	if want := []byte{0x12, 0x34, 0x56, 0x78, 0x9A, 0xBC, 0, 1}; !bytes.Equal(b[16:], want) {
		t.Fatalf("% x", b[16:])
	}
}

// FuzzDecode requires that what is read from any bytes is written and read back the same.
func FuzzDecode(f *testing.F) {
	f.Add([]byte{1, 2, 3})
	f.Add(bytes.Repeat([]byte{0xFF}, Size))
	f.Add(bytes.Repeat([]byte{0x5A, 0xC3, 0x17}, Size))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, l := range layouts {
			first, second, encoded := l.make(), l.make(), make([]byte, l.size)
			Decode(data, first)
			Encode(encoded, first)
			if Decode(encoded, second); !reflect.DeepEqual(first, second) {
				t.Errorf("%+v became %+v", first, second)
			}
		}
	})
}
