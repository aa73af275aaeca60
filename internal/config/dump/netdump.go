package dump

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A netDumpReader reads ibdiagnet2.net_dump, which has a table for each switch. The columns # and N#
// hold the labels of the front panel, and IB# holds the port's number:
//
//	"MF0;leaf1:MQM9700/U1", Mellanox, 0x1070fd03001adeb4, LID 24
//	  #     : IB# : Sta : PhysSta : MTU : LWA : LSA : FEC mode : Retran : Neighbor Guid     : N#    : NLID : Neighbor Description
//	  1/1/1 : 1   : ACT : LINK UP : 5   : 4x  : 100 : STD-RS   : NO-RTR : 0xc42a10300dbfb92 : 1/9/2 : 25   : "MF0;spine1:MQM9700/U1"
type netDumpReader struct {
	listing
	heading listedPort
	columns netDumpColumns
	rows    []netDumpRow
	// numbers has the number of each port of the switches that have a table.
	numbers map[portLabel]int
	guess   kindGuess
}

// netDumpColumns says where each column is. The description is the last.
type netDumpColumns struct{ number, state, physical, width, speed, guid, label, lid, description int }

type netDumpRow struct {
	cableLine
	farPort listedPort
	label   string
}

type portLabel struct {
	guid  ib.GUID
	label string
}

var (
	netDumpHeading = lazyregexp.New(`^["“](.*)["”],[^",]*,[\s\xa0]*(0x[0-9a-fA-F]{1,16}),[\s\xa0]*LID[\s\xa0]*(\d{1,5})`)
	// netDumpStart matches the start of a port's row.
	netDumpStart = lazyregexp.New(`^[\w/]+\s+:(\s|$)|^[\w/]+:\d+:[A-Z]`)
	runTime      = lazyregexp.New(`Running timestamp\s*:\s*([\d-]+ [\d:]+) \S+ ([+-]\d{4})`)
	errNetDump   = errors.New("want a row with a cell for each heading, which ends in the neighbour's description in quotes")
)

// timeOfRun returns the time at the top of a file of ibdiagnet2, or zero.
func timeOfRun(text string) (t time.Time) {
	const top = 8192
	if m := runTime().FindStringSubmatch(text[:min(len(text), top)]); m != nil {
		t, _ = time.Parse(time.DateTime+"-0700", m[1]+m[2]) // a time in another form is not known
	}
	return t
}

func readNetDump(s textfile.Source, text string) (*File, error) {
	r := &netDumpReader{listing: newListing(s.Name), numbers: map[portLabel]int{}, guess: newKindGuess()}
	r.taken = timeOfRun(text)
	if err := eachLine(&r.Report, text, r.line); err != nil {
		return nil, err
	}
	if err := r.addCables(); err != nil {
		return nil, err
	}
	return r.file()
}

func (r *netDumpReader) line(number int, line string) error {
	switch {
	case line[0] == '"':
		m := netDumpHeading().FindStringSubmatch(line)
		if m == nil {
			return errors.New(`want a switch, as in "leaf1", Mellanox, 0x1070fd03001adeb4, LID 24`)
		}
		guid, _ := ib.ParseGUID(m[2]) // the pattern admits only GUIDs
		r.heading = listedPort{kind: plan.Switch, guid: guid, lid: atoiOrZero(m[3]), description: m[1]}
		r.guess.switches[guid] = true
	case line[0] == '#' && strings.Contains(line, "IB#"):
		return r.readColumns(line)
	case r.heading.guid != 0 && (strings.Contains(line, " : ") && line[0] != '#' || netDumpStart().MatchString(line)):
		return r.readRow(number, line)
	}
	return nil
}

func (r *netDumpReader) readColumns(line string) (err error) {
	names := cellsOf(line, -1)
	at := func(name string) int {
		i := slices.Index(names, name)
		if i < 0 {
			err = errors.New("the headings lack " + name)
		}
		return i
	}
	r.columns = netDumpColumns{at("IB#"), at("Sta"), at("PhysSta"), at("LWA"), at("LSA"), at("Neighbor Guid"), at("N#"), at("NLID"), len(names) - 1}
	return err
}

func cellsOf(line string, most int) []string {
	cells := strings.SplitN(line, ":", most)
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

func (r *netDumpReader) readRow(number int, line string) (err error) {
	at, cells, near := r.columns, cellsOf(line, r.columns.description+1), r.heading
	if at.description == 0 || len(cells) <= at.description {
		return errNetDump
	}
	state, row := stateNamed(cells[at.state], cells[at.physical]), netDumpRow{cableLine: cableLine{line: number}, label: cells[at.label]}
	if near.port = atoiOrZero(cells[at.number]); near.port < 1 || state == "" {
		return errNetDump
	}
	if row.near, err = r.note(number, near); err != nil {
		return err
	}
	r.numbers[portLabel{near.guid, cells[0]}] = near.port
	r.ports = append(r.ports, Port{Line: number, GUID: near.guid, Number: near.port, State: state})
	if cells[at.guid] == "" || state.IsDown() {
		return nil
	}
	_, description, _, quoted := textfile.AroundQuotes(cells[at.description], '"')
	row.farPort = listedPort{lid: atoiOrZero(cells[at.lid]), description: description}
	if row.farPort.guid, err = ib.ParseGUID(cells[at.guid]); err != nil || row.farPort.guid == 0 || !quoted {
		return errNetDump
	}
	row.rate = r.laneRate(number, cells[at.width], cells[at.speed])
	r.rows = append(r.rows, row)
	return nil
}

// addCables turns the labels of far ends into port numbers, which takes the tables of all switches.
func (r *netDumpReader) addCables() (err error) {
	tabled := func(p listedPort) bool { return r.byKey[listedNode{kind: plan.Switch, base: p.guid}] != nil }
	var numbered []netDumpRow
	for _, row := range r.rows {
		far := &row.farPort
		if far.port = r.numbers[portLabel{far.guid, row.label}]; far.port == 0 {
			far.port, _ = strconv.Atoi(row.label) // 0 is no port
		}
		if far.port < 1 {
			r.Warn(row.line, "the file is trimmed or cut off: no table gives the number of port %s of %s, so this cable is left out", textfile.Quote(row.label), textfile.Quote(far.description))
			continue
		}
		r.guess.see(*far)
		numbered = append(numbered, row)
	}
	for _, row := range numbered {
		far := row.farPort
		if far.kind = plan.Switch; !tabled(far) {
			far.kind = r.guess.kindOf(far, false)
		}
		if row.far, err = r.note(row.line, far); err != nil {
			return err
		}
		// Adapters have no table, so only a cable between switches is listed twice.
		if r.cableLines = append(r.cableLines, row.cableLine); far.kind != plan.Switch {
			r.cableLines = append(r.cableLines, cableLine{row.line, row.far, row.near, row.rate})
		}
	}
	return nil
}
