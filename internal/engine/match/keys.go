package match

import (
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

var keys = map[string]reader{
	"from": owner(func(h *wire.Header) wire.LID { return h.SLID }),
	"to":   owner(func(h *wire.Header) wire.LID { return h.DLID }),
	"slid": number(16, func(h *wire.Header, _ []byte) int { return int(h.SLID) }),
	"dlid": number(16, func(h *wire.Header, _ []byte) int { return int(h.DLID) }),
	"sl":   number(4, func(h *wire.Header, _ []byte) int { return int(h.SL) }),
	"vl":   number(4, func(h *wire.Header, _ []byte) int { return int(h.VL) }),

	"qp":        number(24, inBTH(func(h *wire.BTH) int { return int(h.DestQP) })),
	"psn":       number(24, inBTH(func(h *wire.BTH) int { return int(h.PSN) })),
	"pkey":      number(16, inBTH(func(h *wire.BTH) int { return int(h.PKey) })),
	"op":        named(operations, number(8, inBTH(func(h *wire.BTH) int { return int(h.Opcode) }))),
	"transport": named(transports, nil),
	"srq":       number(24, srqNumber),

	"class":  named(classes, number(8, inMAD(func(m mad.MAD) int { return int(m.Class()) }))),
	"method": named(methods, number(8, inMAD(func(m mad.MAD) int { return int(m.Method()) }))),
	"attr":   named(attributes(), number(16, inMAD(func(m mad.MAD) int { return int(m.Attr()) }))),
}

func inBTH(get func(*wire.BTH) int) field {
	return func(h *wire.Header, _ []byte) int {
		if h.IsRaw() {
			return absent
		}
		return get(&h.BTH)
	}
}

func srqNumber(h *wire.Header, _ []byte) int {
	if h.IsRaw() || !h.Opcode.Has(wire.HasXRCETH) {
		return absent
	}
	return int(h.SRQ)
}

func isMAD(h *wire.Header, _ []byte) bool { return !h.IsRaw() && h.DestQP <= wire.QP1 }

func inMAD(get func(mad.MAD) int) field {
	return func(h *wire.Header, payload []byte) int {
		if !isMAD(h, payload) || len(payload) < mad.HeaderSize {
			return absent
		}
		return get(payload)
	}
}

func among[T ~uint8 | ~uint16](get field, values ...T) Filter {
	return func(h *wire.Header, payload []byte) bool {
		n := get(h, payload)
		return n != absent && slices.Contains(values, T(n))
	}
}

// data chooses among the packets that are not MADs.
func data(test func(*wire.Header) bool) Filter {
	return func(h *wire.Header, _ []byte) bool { return !h.IsRaw() && h.DestQP > wire.QP1 && test(h) }
}

func trait(t wire.Traits) Filter { return data(func(h *wire.Header) bool { return h.Opcode.Has(t) }) }

func acknowledgement(kind wire.Syndrome) Filter {
	return data(func(h *wire.Header) bool {
		return h.Opcode.Has(wire.IsResponse) && !h.Opcode.Has(wire.IsReadResponse) && h.Syndrome.Kind() == kind
	})
}

var operations = map[string]Filter{
	"mad":           isMAD,
	"data":          func(h *wire.Header, _ []byte) bool { return !isMAD(h, nil) },
	"send":          trait(wire.IsSend),
	"write":         trait(wire.IsWrite),
	"read":          data(func(h *wire.Header) bool { return h.Opcode.Operation() == wire.ReadRequest }),
	"read-response": trait(wire.IsReadResponse),
	"atomic":        trait(wire.HasAtomicETH),
	"ack":           acknowledgement(wire.ACK),
	"nak":           acknowledgement(wire.NAK),
	"rnr":           acknowledgement(wire.RNRNAK),
}

func transport(t wire.Opcode) Filter {
	return data(func(h *wire.Header) bool { return h.Opcode.Transport() == t })
}

var transports = map[string]Filter{
	"rc": transport(wire.RC), "uc": transport(wire.UC), "rd": transport(wire.RD), "ud": transport(wire.UD),
	"xrc": transport(wire.XRC), "raw": func(h *wire.Header, _ []byte) bool { return h.IsRaw() },
}

func class(values ...mad.Class) Filter {
	return among(inMAD(func(m mad.MAD) int { return int(m.Class()) }), values...)
}

var classes = map[string]Filter{
	"sm": class(mad.ClassSM, mad.ClassSMDirected), "sa": class(mad.ClassSA), "cm": class(mad.ClassCM),
	"perf": class(mad.ClassPerformance), "baseboard": class(mad.ClassBaseboard),
}

func method(m mad.Method) Filter {
	return among(inMAD(func(m mad.MAD) int { return int(m.Method()) }), m)
}

var methods = map[string]Filter{
	"Get": method(mad.MethodGet), "Set": method(mad.MethodSet), "GetResp": method(mad.MethodGetResp),
	"Send": method(mad.MethodSend), "Trap": method(mad.MethodTrap), "TrapRepress": method(mad.MethodTrapRepress),
	"Report": method(mad.MethodReport), "GetTable": method(mad.MethodGetTable),
	"GetTableResp": method(mad.MethodGetTableResp), "Delete": method(mad.MethodDelete),
}

// attributeNames is by class, because the classes use the same numbers.
var attributeNames = map[string]map[string]mad.AttrID{
	"sm": {
		"NodeDescription": mad.AttrNodeDescription, "NodeInfo": mad.AttrNodeInfo, "SwitchInfo": mad.AttrSwitchInfo,
		"GUIDInfo": mad.AttrGUIDInfo, "PortInfo": mad.AttrPortInfo, "PKeyTable": mad.AttrPKeyTable,
		"SLtoVLMappingTable": mad.AttrSLToVLTable, "VLArbitrationTable": mad.AttrVLArbitrationTable,
		"LinearForwardingTable": mad.AttrLinearForwarding, "MulticastForwardingTable": mad.AttrMulticastForwarding,
		"SMInfo": mad.AttrSMInfo,
	},
	"sa": {
		"NodeRecord": mad.AttrNodeRecord, "PortInfoRecord": mad.AttrPortInfoRecord, "PathRecord": mad.AttrPathRecord,
		"MCMemberRecord": mad.AttrMCMemberRecord, "ServiceRecord": mad.AttrServiceRecord,
	},
	"perf": {"PortCounters": mad.AttrPortCounters, "PortCountersExtended": mad.AttrPortCountersExtended},
	"cm": {
		"REQ": mad.AttrREQ, "MRA": mad.AttrMRA, "REJ": mad.AttrREJ, "REP": mad.AttrREP, "RTU": mad.AttrRTU,
		"DREQ": mad.AttrDREQ, "DREP": mad.AttrDREP,
	},
}

func attributes() map[string]Filter {
	filters := map[string]Filter{}
	for className, ids := range attributeNames {
		for name, id := range ids {
			inClass, hasID := classes[className], among(inMAD(func(m mad.MAD) int { return int(m.Attr()) }), id)
			filters[name] = func(h *wire.Header, payload []byte) bool { return inClass(h, payload) && hasID(h, payload) }
		}
	}
	return filters
}
