package dump

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A linkListReader reads opensm-subnet.lst, ibdiagnet.lst and ibdiagnet2.lst. A line has the two ends
// of a cable and then its rate. All numbers are hexadecimal. This is one end and the rate:
//
//	{ CA Ports:01 SystemGUID:… NodeGUID:… PortGUID:… VenID:0002C9 DevID:1017 Rev:00000000 {node1 HCA-1} LID:0001 PN:01 } PHY=4x LOG=ACT SPD=25
type linkListReader struct {
	dump
	byGUID map[ib.GUID]*dumpNode
}

var (
	linkListKinds = map[string]plan.Kind{"SW": plan.Switch, "CA": plan.Adapter, "RT": plan.Router, "RTR": plan.Router}
	errLinkList   = errors.New("want two ends such as { CA Ports:01 ... {node1 HCA-1} LID:0001 PN:01 }, and then PHY=4x LOG=ACT SPD=10")
)

func readLinkList(s textfile.Source, text string) (*File, error) {
	r := &linkListReader{dump{Report: textfile.Report{File: s.Name}}, map[ib.GUID]*dumpNode{}}
	// OpenSM lists each cable from both ends, and ibdiagnet from one. Only OpenSM writes a VenID of six digits.
	_, vendor, _ := strings.Cut(text, "VenID:")
	r.listsCablesOnce = strings.IndexByte(vendor, ' ') != len("0002C9")
	if err := eachLine(&r.Report, text, r.line); err != nil {
		return nil, err
	}
	r.warnOfOldTool()
	return r.file()
}

func (r *linkListReader) line(number int, line string) (err error) {
	if line[0] != '{' {
		if line[0] != '#' && strings.Contains(line, " PN:") {
			return errLinkList
		}
		return nil
	}
	c, s := textfile.Cursor(line), cableLine{line: number}
	var guids [2]ib.GUID
	for i, e := range []*plan.Endpoint{&s.near, &s.far} {
		if *e, guids[i], err = r.readEnd(number, &c); err != nil {
			return err
		}
	}
	width, hasWidth := strings.CutPrefix(c.Word(), "PHY=")
	logical, _ := strings.CutPrefix(c.Word(), "LOG=")
	speed, hasSpeed := strings.CutPrefix(c.Word(), "SPD=")
	state := stateNamed(logical, "")
	if !hasWidth || state == "" || (!hasSpeed || speed == "") && len(r.cableLines) > 0 && r.cableLines[0].rate.Speed > ib.SDR {
		return errLinkList
	}
	r.ports = append(r.ports, Port{Line: number, GUID: guids[0], Number: s.near.Port, State: state}, Port{Line: number, GUID: guids[1], Number: s.far.Port, State: state})
	if !state.IsDown() {
		s.rate = r.laneRate(number, width, cmp.Or(speed, "2.5")) // the oldest files have no speed
		r.cableLines = append(r.cableLines, s)
	}
	return nil
}

// readEnd reads one end of a cable, and returns its place and its port's GUID.
func (r *linkListReader) readEnd(number int, c *textfile.Cursor) (plan.Endpoint, ib.GUID, error) {
	ok := c.Take("{")
	kind := linkListKinds[strings.ToUpper(strings.TrimSuffix(c.Word(), "-SM"))]
	hex := func(key string) uint64 {
		found := c.Take(key)
		value, err := strconv.ParseUint(strings.TrimPrefix(c.Word(), "0x"), 16, 64)
		ok = ok && found && err == nil
		return value
	}
	ports, system, guid, portGUID := hex("Ports:"), hex("SystemGUID:"), ib.GUID(hex("NodeGUID:")), ib.GUID(hex("PortGUID:"))
	vendor, device, _ := hex("VenID:"), hex("DevID:"), hex("Rev:")
	description, rest, _ := strings.Cut(string(*c), " LID:")
	*c = textfile.Cursor(rest)
	lid, port := hex(""), hex("PN:")
	if !ok || !c.Take("}") || kind == 0 || guid == 0 || max(ports, port) > plan.MaxPorts+1 {
		return plan.Endpoint{}, 0, errLinkList
	}
	n := r.byGUID[guid]
	if n == nil {
		var err error
		if n, err = r.addNode("H-"+guid.String()[2:], number); err != nil {
			return plan.Endpoint{}, 0, err
		}
		if device > 0xffff { // OpenSM writes the far end's id in the upper half
			device >>= 16
		}
		n.Kind, n.GUID, n.SystemGUID, n.Ports = kind, guid, ib.GUID(system), min(int(ports), plan.MaxPorts)
		n.VendorID, n.DeviceID, n.allCables = uint32(vendor&0xffffff), uint16(device), true
		n.Description = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(description), "{"), "}")
		r.byGUID[guid] = n
	}
	n.noteEndPort(int(port), number, portGUID, int(lid&0xffff))
	return plan.Endpoint{Node: n.index, Port: int(port)}, portGUID, nil
}

// warnOfOldTool warns of rates from the first ibdiagnet, which shows every speed above QDR as QDR.
func (r *linkListReader) warnOfOldTool() {
	const switchX = 0xc738 // the first switch with FDR
	newer := slices.ContainsFunc(r.nodes, func(n *dumpNode) bool { return n.VendorID == plan.MellanoxVendorID && n.DeviceID >= switchX })
	if newer && r.listsCablesOnce && !slices.ContainsFunc(r.cableLines, func(s cableLine) bool { return s.rate.Speed > ib.QDR }) {
		r.Warn(0, "no link is faster than QDR, though the switches are newer: version 1 of ibdiagnet shows all faster links as QDR")
	}
}
