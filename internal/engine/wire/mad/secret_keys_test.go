package mad

import (
	"bytes"
	"slices"
	"testing"
)

// secret is "keykeyke".
const secret = 0x6b65796b65796b65

func hasSecret(b []byte) bool { return bytes.Contains(b, []byte("ke")) }

func TestHideKeys(t *testing.T) {
	notice := func(trap uint16, details Attribute) *Notice {
		n := &Notice{TrapNumber: trap}
		Encode(n.Details[:], details)
		return n
	}
	for _, c := range []struct {
		class         Class
		attr          AttrID
		with, without Attribute
	}{
		{ClassSMDirected, AttrPortInfo, &PortInfo{MKey: secret, GIDPrefix: 1 << 63}, &PortInfo{GIDPrefix: 1 << 63}},
		{ClassSM, AttrSMInfo, &SMInfo{GUID: 1, SMKey: secret, Priority: 3}, &SMInfo{GUID: 1, Priority: 3}},
		{ClassSM, AttrNotice, notice(TrapBadMKey, &MKeyDetails{Modifier: 1, MKey: secret}), notice(TrapBadMKey, &MKeyDetails{Modifier: 1})},
		{ClassBaseboard, AttrNotice, notice(TrapBadBKey, &BKeyDetails{QPN: 1, BKey: secret}), notice(TrapBadBKey, &BKeyDetails{QPN: 1})},
		{ClassBaseboard, AttrBKeyInfo, &BKeyInfo{BKey: secret, Protect: true}, &BKeyInfo{Protect: true}},
		{ClassCongestion, AttrCongestionKeyInfo, &BKeyInfo{BKey: secret}, &BKeyInfo{}},
		{ClassSA, AttrSMInfoRecord, &SMInfoRecord{LID: 1, Info: SMInfo{GUID: 1, SMKey: secret}}, &SMInfoRecord{LID: 1, Info: SMInfo{GUID: 1}}},
		{ClassManagers, 0x10, &BKeyInfo{BKey: secret}, &BKeyInfo{}},
	} {
		got, want := New(c.class, MethodSet, c.attr, 7), New(c.class, MethodSet, c.attr, 7)
		Encode(got.Data(), c.with)
		Encode(want.Data(), c.without)
		if c.class == ClassSA {
			got.SetSMKey(secret)
		} else if !c.class.HasRMPP() {
			got.SetKey(secret)
		}
		if got.HideKeys(); !bytes.Equal(got, want) {
			t.Errorf("class %#x, attribute %#x:\n got %x\nwant %x", c.class, c.attr, got, want)
		}
	}
}

func TestKeysAreHiddenInEverySegmentOfATable(t *testing.T) {
	const stride, records = 72, 25
	table := make([]byte, stride*records)
	for i := range records {
		Encode(table[i*stride:], &PortInfoRecord{LID: 0x4c4c, Info: PortInfo{MKey: secret}})
	}
	var hidden []byte
	for i, segment := range slices.Collect(slices.Chunk(table, SADataSize)) {
		m := New(ClassSA, MethodGetTableResp, AttrPortInfoRecord, 0)
		m.SetRMPP(RMPP{Active: true, Type: RMPPData, Segment: uint32(i + 1)})
		m.SetRecordStride(stride)
		copy(m.Data(), segment)
		m.HideKeys()
		hidden = append(hidden, m.Data()...)
	}
	if hasSecret(hidden) || bytes.Count(hidden, []byte("LL")) != records {
		t.Errorf("the table is %x", hidden)
	}
}

func FuzzHideKeys(f *testing.F) {
	f.Add([]byte(New(ClassSA, MethodGet, AttrPortInfoRecord, 0)))
	f.Fuzz(func(t *testing.T, start []byte) {
		m := make(MAD, Size)
		copy(m, start)
		header := slices.Clone(m[:HeaderSize])
		if m.HideKeys(); !bytes.HasPrefix(m, header) {
			t.Errorf("the common header became %x", m[:HeaderSize])
		}
	})
}
