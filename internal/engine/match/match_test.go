package match

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

func resolve(name string) (func(wire.LID) bool, error) {
	own, ok := map[string]wire.LID{"a": 1, "a/mlx5_0": 1, "b": 2}[name]
	if !ok {
		return nil, errors.New("no such host")
	}
	return func(lid wire.LID) bool { return lid == own }, nil
}

func packet(from, to wire.LID, op wire.Opcode, qp wire.QPN, syndrome wire.Syndrome, payload []byte) []byte {
	h := wire.Header{LRH: wire.LRH{SLID: from, DLID: to, Next: wire.NextBTH}, BTH: wire.BTH{Opcode: op, DestQP: qp}}
	h.Syndrome, h.SRQ = syndrome, 5
	return h.AppendPacket(nil, payload)
}

var packets = map[string][]byte{
	"write":    packet(1, 2, wire.RC|wire.WriteOnly, 0x12, 0, nil),
	"ack":      packet(2, 1, wire.RC|wire.Acknowledge, 0x11, wire.ACK, nil),
	"nak":      packet(2, 1, wire.RC|wire.Acknowledge, 0x11, wire.NAKSequence, nil),
	"datagram": packet(3, 2, wire.UD|wire.SendOnly, 10, 0, mad.New(mad.ClassSM, mad.MethodGet, mad.AttrNodeInfo, 0)),
	"nodeinfo": packet(3, 2, wire.UD|wire.SendOnly, 0, 0, mad.New(mad.ClassSMDirected, mad.MethodGet, mad.AttrNodeInfo, 0)),
	"record":   packet(3, 1, wire.UD|wire.SendOnly, 1, 0, mad.New(mad.ClassSA, mad.MethodGetTable, mad.AttrNodeRecord, 0)),
	"xrc":      packet(3, 2, wire.XRC|wire.FetchAdd, 0x13, 0, nil),
	"raw":      new(wire.Header).AppendPacket(nil, nil),
}

func TestFilters(t *testing.T) {
	for text, want := range map[string]string{
		"op=write":                 "write",
		"op=send":                  "datagram",
		"OP=Write/NAK":             "nak write",
		"op=0x11":                  "ack nak",
		"op=mad":                   "nodeinfo record",
		"op!=mad, transport=ud":    "datagram",
		"transport=xrc":            "xrc",
		"srq=0-5":                  "xrc",
		"srq=6":                    "",
		"transport=raw":            "raw",
		"from=a/mlx5_0":            "write",
		"from=a/b to!=a":           "write",
		"qp=0":                     "nodeinfo",
		"qp=010-0x11":              "ack datagram nak",
		"attr=nodeinfo":            "nodeinfo",
		"attr=0x11":                "nodeinfo record",
		"class=sa,method=gettable": "record",
	} {
		filter, err := Parse(text, resolve)
		if err != nil {
			t.Fatal(err)
		}
		chosen := slices.DeleteFunc(slices.Sorted(maps.Keys(packets)), func(name string) bool { return !OnBytes(filter)(packets[name]) })
		if got := strings.Join(chosen, " "); got != want {
			t.Errorf("%q chooses %q, want %q", text, got, want)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"write":       "want KEY=VALUE",
		"colour=red":  "KEY is one of attr, class",
		"op=":         "want KEY=VALUE",
		"op=teleport": "one of ack, atomic",
		"sl=16":       "from 0 to 0xf",
		"psn=9-3":     "range",
		"to=a/nobody": "no such host",
	} {
		if _, err := Parse(text, resolve); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("op=write/ack,to!=a qp=1-0x20 attr=PortInfo", packets["nodeinfo"])
	f.Fuzz(func(t *testing.T, text string, packet []byte) {
		filter, err := Parse(text, resolve)
		if filter != nil && err != nil {
			t.Fatalf("a filter and an error: %v", err)
		} else if filter != nil {
			OnBytes(filter)(packet)
		}
	})
}
