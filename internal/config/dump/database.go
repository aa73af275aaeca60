package dump

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A databaseReader reads ibdiagnet2.db_csv, which is a series of CSV tables. Columns are found by
// their headings, because versions differ in them.
type databaseReader struct {
	dump
	byGUID map[ib.GUID]*dumpNode
	rates  map[plan.Endpoint]databasePort
}

// A databasePort is what the table PORTS says about a port's rate.
type databasePort struct {
	// index is its place in dump.ports.
	index          int
	rate           ib.Rate
	widths, speeds uint64 // that it supports
}

// databaseSpeeds has the bit of each speed. ibdiagnet gives a byte each to the base, extended,
// vendor's and second extended fields.
var databaseSpeeds = [...]uint64{
	ib.SDR: 1, ib.DDR: 2, ib.QDR: 4, ib.FDR10: 1 << 16, ib.FDR: 1 << 8, ib.EDR: 2 << 8, ib.HDR: 4 << 8, ib.NDR: 8 << 8, ib.XDR: 1 << 24,
}

func readDatabase(s textfile.Source, text string) (*File, error) {
	r := &databaseReader{dump{Report: textfile.Report{File: s.Name}}, map[ib.GUID]*dumpNode{}, map[plan.Endpoint]databasePort{}}
	r.taken, r.listsCablesOnce = timeOfRun(text), true
	sections, err := splitSections(&r.Report, withoutTypography(text))
	if err != nil {
		return nil, err
	}
	if sections["NODES"].text == "" {
		return nil, r.Errorf(0, "the file has no table START_NODES: copy all of ibdiagnet2.db_csv")
	}
	for _, table := range []struct {
		name string
		read func(*row) error
	}{{"NODES", r.readNode}, {"PORTS", r.readPort}, {"LINKS", r.readLink}, {"NODES_INFO", r.readFirmware}, {"PM_INFO", r.readCounters}, {"SM_INFO", r.readManager}} {
		if err := sections[table.name].eachRow(&r.Report, table.read); err != nil {
			return nil, err
		}
	}
	if sections["LINKS"].text == "" {
		r.Warn(0, "the file has no table START_LINKS, so it is trimmed or cut off")
	}
	return r.file()
}

// guid reads a GUID. In a file that was anonymised, a word stands for each.
func (r *databaseReader) guid(w *row, column string) ib.GUID {
	text := w.required(column)
	guid, err := ib.ParseGUID(text)
	if err != nil && strings.HasPrefix(text, "0x") {
		return plan.GUIDFor(text)
	} else if err != nil {
		w.fail(err)
	}
	return guid
}

// place returns the port that two columns name. After an error, the node is nil.
func (r *databaseReader) place(w *row, nodeColumn, portColumn string) (*dumpNode, int) {
	n, port := r.byGUID[r.guid(w, nodeColumn)], int(w.number(portColumn, plan.MaxPorts))
	if n == nil {
		w.fail(fmt.Errorf("the table START_NODES has no node %s", textfile.Quote(w.cell(nodeColumn))))
	}
	if w.err != nil {
		return nil, 0
	}
	return n, port
}

func (r *databaseReader) readNode(w *row) error {
	guid, kind := r.guid(w, "nodeguid"), plan.Kind(w.number("nodetype", uint64(plan.Router)))
	if w.err != nil || r.byGUID[guid] != nil {
		return w.err
	}
	if _, err := ib.ParseGUID(w.cell("nodeguid")); err != nil {
		r.Warn(w.line, "%s is not a GUID, and is taken for a word that stands for one", textfile.Quote(w.cell("nodeguid")))
	}
	n, err := r.addNode("H-"+guid.String()[2:], w.line)
	if err != nil {
		return err
	}
	r.byGUID[guid], n.line, n.allCables = n, w.line, true
	n.Kind, n.GUID, n.SystemGUID, n.Description = kind, guid, r.guid(w, "systemimageguid"), w.required("nodedesc")
	n.Ports = min(int(w.number("numports", plan.MaxPorts+1)), plan.MaxPorts)
	n.VendorID, n.DeviceID = uint32(w.optional("vendorid")&0xffffff), uint16(w.optional("deviceid"))
	return w.err
}

func (r *databaseReader) readPort(w *row) error {
	n, port := r.place(w, "nodeguid", "portnum")
	if n == nil {
		return w.err
	}
	guid := r.guid(w, "portguid")
	if n.Kind != plan.Switch || port == 0 {
		n.noteEndPort(port, w.line, guid, int(w.optional("lid")&0xffff))
		n.LMC = uint8(w.optional("lmc") & plan.MaxLMC)
	}
	if port > 0 {
		r.rates[plan.Endpoint{Node: n.index, Port: port}] = databasePort{
			len(r.ports), fastestIn(w.optional("linkwidthactv"), w.optional("linkspeedactv")), w.optional("linkwidthsup"), w.optional("linkspeedsup"),
		}
		r.ports = append(r.ports, Port{Line: w.line, GUID: n.guidOf(port), Number: port, State: StateOf(int(w.optional("portstate")), int(w.optional("portphystate")))})
	}
	return w.err
}

// fastestIn returns the fastest rate that two masks allow, or zero.
func fastestIn(widths, speeds uint64) ib.Rate {
	rate := ib.Rate{Width: bestOf(int(widths&0xff), widthBits)}
	for speed, bit := range databaseSpeeds {
		if speeds&bit != 0 {
			rate.Speed = ib.Speed(speed)
		}
	}
	if !rate.Valid() {
		return ib.Rate{}
	}
	return rate
}

func (r *databaseReader) readLink(w *row) error {
	a, aPort := r.place(w, "nodeguid1", "portnum1")
	b, bPort := r.place(w, "nodeguid2", "portnum2")
	if w.err != nil {
		return w.err
	}
	s := cableLine{line: w.line, near: plan.Endpoint{Node: a.index, Port: aPort}, far: plan.Endpoint{Node: b.index, Port: bPort}}
	near, far := r.rates[s.near], r.rates[s.far]
	if s.rate = near.rate; !s.rate.Valid() {
		s.rate = far.rate
	}
	if !s.rate.Valid() {
		r.Warn(w.line, "the table START_PORTS has no rate for this cable; it gets %v", plan.DefaultRate)
	} else if best := fastestIn(near.widths&far.widths, near.speeds&far.speeds); best.Valid() {
		r.ports[near.index].Best = best
	}
	r.cableLines = append(r.cableLines, s)
	return nil
}

func (r *databaseReader) readFirmware(w *row) error {
	guid := r.guid(w, "nodeguid")
	for _, prefix := range []string{"fwinfo_extended_", "fwinfo_"} {
		if major := w.optional(prefix + "major"); major != 0 {
			version := fmt.Sprintf("%d.%d.%d", major, w.optional(prefix+"minor"), w.optional(prefix+"subminor"))
			r.details = append(r.details, Node{GUID: guid, Firmware: version, Board: strings.TrimPrefix(w.cell("fwinfo_psid"), "N/A")})
			break
		}
	}
	return w.err
}

func (r *databaseReader) readCounters(w *row) error {
	n, port := r.place(w, "nodeguid", "portnumber")
	if n == nil {
		return w.err
	}
	p := Port{Line: w.line, GUID: n.guidOf(port), Number: port, ReadAt: r.taken}
	for i, name := range w.headings {
		if text := w.cells[i]; text != "0" && i != w.at["nodeguid"] && i != w.at["portnumber"] {
			if value, ok := counterValue(text); ok && value != 0 {
				p.Counters = append(p.Counters, Counter{name, value})
			}
		}
	}
	r.ports = append(r.ports, p)
	return nil
}

// counterValue reads a counter. ibdiagnet writes N/A, -1 or nearly all ones for one that the port lacks.
// A spreadsheet saves a large one as 1,2E+12.
func counterValue(text string) (uint64, bool) {
	text = strings.TrimSpace(text)
	if digits, isHex := strings.CutPrefix(text, "0x"); isHex {
		value, err := strconv.ParseUint(digits, 16, 63)
		return value, err == nil
	}
	if textfile.CountDigits(text) == len(text) {
		value, err := strconv.ParseUint(text, 10, 63)
		return value, err == nil
	}
	if textfile.CountDigits(text) == 0 {
		return 0, false
	}
	value, err := strconv.ParseFloat(textfile.WithDecimalPoint(text), 64)
	return uint64(value), err == nil && value < math.MaxInt64
}

func (r *databaseReader) readManager(w *row) error {
	if w.cell("smstate") != "" && w.cell("portguid") != "" {
		state := w.number("smstate", uint64(len(ManagerStates)-1))
		r.managers = append(r.managers, Manager{r.guid(w, "portguid"), ManagerStates[state], int(w.optional("priority") & 0xf)})
	}
	return w.err
}
