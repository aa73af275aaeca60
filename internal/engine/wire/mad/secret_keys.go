package mad

// A span is some bytes of an attribute.
type span struct{ from, to int }

// Where each attribute holds a secret.
var (
	leadingKey = []span{{0, 8}}
	// The bytes after an SMInfo are reserved. softib's managers pass each other secrets there.
	smInfoKeys = []span{{8, 16}, {24, 64}}
	// noticeKey is the key that was refused, in MKeyDetails and BKeyDetails.
	noticeKey = []span{{24, 32}}

	recordKeys = map[AttrID][]span{
		AttrPortInfoRecord: {{4, 12}},
		AttrSMInfoRecord:   {{12, 20}},
		AttrServiceRecord:  {{32, 48}},
	}
)

// HideKeys sets to zero each secret key in a MAD of Size bytes: the M_Key, B_Key, CC_Key or
// SM_Key of its header, and those in its attribute. m may be any segment of an RMPP transfer.
func (m MAD) HideKeys() {
	switch class := m.Class(); {
	case class == ClassManagers:
		clear(m[class.DataOffset():]) // the managers' state has keys throughout
	case class == ClassSA:
		m.SetSMKey(0)
	case class != ClassCM && !class.HasRMPP():
		m.SetKey(0)
	}
	// A table's records follow each other across its segments.
	start, stride := 0, Size
	if m.IsRMPP() && m.Class() == ClassSA && m.RecordStride() > 0 {
		stride = m.RecordStride()
		start = int(uint64(max(m.RMPP().Segment, 1)-1) * SADataSize % uint64(stride))
	}
	data := m.Data()
	for _, secret := range m.secrets() {
		for i := range data {
			if at := (start + i) % stride; at >= secret.from && at < secret.to {
				data[i] = 0
			}
		}
	}
}

func (m MAD) secrets() []span {
	switch class, attr := m.Class(), m.Attr(); {
	case attr == AttrNotice && (class.IsSM() || class == ClassSA || class == ClassBaseboard):
		var notice Notice
		Decode(m.Data(), &notice)
		if notice.TrapNumber == TrapBadMKey || notice.TrapNumber == TrapBadBKey && class == ClassBaseboard {
			return noticeKey
		}
	case class == ClassSA:
		return recordKeys[attr]
	case class.IsSM() && attr == AttrSMInfo:
		return smInfoKeys
	case class.IsSM() && attr == AttrPortInfo, class == ClassBaseboard && attr == AttrBKeyInfo, class == ClassCongestion && attr == AttrCongestionKeyInfo:
		return leadingKey
	}
	return nil
}
