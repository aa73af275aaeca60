package routing

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/engine/wire"
)

// maxDumpEntries bounds the memory of a dump. The largest fat tree needs less.
const maxDumpEntries = 1 << 28

// A Dump holds forwarding tables as a file gave them, by the LIDs of the cluster it came from.
type Dump struct {
	// Name is the file's, for messages.
	Name string

	rows    map[wire.GUID][]uint8
	owners  map[wire.LID]wire.GUID // the port that has each LID, where the file says
	entries int
}

// dumpHeading matches the first line of a switch in dump_fts, ibroute and OpenSM's
// opensm-lfts.dump, and in its opensm.fdbs.
var dumpHeading = regexp.MustCompile(`^(?:(Unicast|Multicast) m?lids .*? guid|(?:osm_ucast_mgr_)?dump_ucast_routes: Switch) (0x[0-9a-fA-F]{1,16})\b`)

// colourCode matches what a terminal's log has around text.
var colourCode = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")

// ParseDump reads the output of dump_fts or ibroute, or OpenSM's opensm-lfts.dump or
// opensm.fdbs. Lines that are neither a heading nor an entry, such as prompts, are skipped.
func ParseDump(name string, data []byte) (*Dump, error) {
	text, err := textfile.Decode(name, data)
	if err != nil {
		return nil, err
	}
	d := &Dump{Name: name, rows: make(map[wire.GUID][]uint8), owners: make(map[wire.LID]wire.GUID)}
	var current wire.GUID
	inTable, multicast := false, false
	for number, line := range textfile.Lines(text) {
		if line = strings.ReplaceAll(line, "\u00a0", " "); strings.Contains(line, "\x1b") {
			line = strings.TrimSpace(colourCode.ReplaceAllString(line, ""))
		}
		if !strings.HasPrefix(line, "0x") {
			if m := dumpHeading.FindStringSubmatch(line); m != nil {
				guid, _ := strconv.ParseUint(m[2], 0, 64) // the pattern admits only what fits
				current, inTable, multicast = wire.GUID(guid), true, m[1] == "Multicast"
			}
			continue
		}
		if !inTable {
			return nil, textfile.Errorf(name, number, "a route comes before any switch's heading; is the start of the file missing?")
		}
		if multicast {
			continue
		}
		if err := d.addEntry(current, line); err != nil {
			return nil, textfile.Errorf(name, number, "%v", err)
		}
	}
	if len(d.rows) == 0 {
		return nil, fmt.Errorf("%s has no unicast routes: want the output of dump_fts, or OpenSM's opensm-lfts.dump or opensm.fdbs", name)
	}
	return d, nil
}

// addEntry reads "0x0002 001 ..." or "0x0002 : 001 ...".
func (d *Dump) addEntry(sw wire.GUID, line string) error {
	lidText, rest := firstWord(line)
	portText, rest := firstWord(strings.TrimLeft(rest, " \t:"))
	lid, err := strconv.ParseUint(lidText, 0, 16)
	if err != nil || wire.LID(lid) > wire.MaxUnicastLID {
		return fmt.Errorf("%s is not a unicast LID: want 0x0001 to 0xbfff", textfile.Quote(lidText))
	}
	if portText == "UNREACHABLE" || lid == 0 {
		return nil
	}
	port, err := strconv.ParseUint(portText, 10, 8)
	if err != nil {
		return fmt.Errorf("%s is not a port: want a number from 0 to 255 after the LID", textfile.Quote(portText))
	}
	row := d.rows[sw]
	if missing := int(lid) + 1 - len(row); missing > 0 {
		if d.entries += missing; d.entries > maxDumpEntries {
			return fmt.Errorf("the tables have more than %d entries", maxDumpEntries)
		}
		for range missing {
			row = append(row, NoRoute)
		}
		d.rows[sw] = row
	}
	if row[lid] != NoRoute && row[lid] != uint8(port) {
		return fmt.Errorf("switch %v sends LID %d to port %d here, and to port %d earlier: keep one dump in a file", sw, lid, port, row[lid])
	}
	row[lid] = uint8(port)
	if _, after, ok := strings.Cut(rest, "portguid 0x"); ok {
		digits := after[:len(after)-len(strings.TrimLeft(after, "0123456789abcdefABCDEF"))]
		if guid, err := strconv.ParseUint(digits, 16, 64); err == nil && guid != 0 {
			d.owners[wire.LID(lid)] = wire.GUID(guid)
		}
	}
	return nil
}

func firstWord(s string) (word, rest string) {
	if i := strings.IndexAny(s, " \t:"); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

// AppendDump appends the tables in the format of opensm-lfts.dump, which [ParseDump] and
// OpenSM's own file engine read.
func (t *Tables) AppendDump(b []byte) []byte {
	g := t.Graph()
	comments := make([]string, t.net.lids)
	note := func(lid wire.LID, lmc uint8, kind string, guid wire.GUID) {
		for k := 0; k < 1<<lmc && lid != 0; k++ {
			comments[int(lid)+k] = fmt.Sprintf(" # %s portguid %v\n", kind, guid)
		}
	}
	for _, s := range g.Switches {
		note(s.LID, s.LMC, "Switch", s.GUID)
	}
	for _, e := range g.Ends {
		note(e.LID, e.LMC, "Channel Adapter", e.GUID)
	}
	for i, s := range g.Switches {
		b = fmt.Appendf(b, "Unicast lids [0-%d] of switch Lid %d guid %v (%q):\n", t.net.lids-1, s.LID, s.GUID, s.Name)
		dumped := 0
		for lid, comment := range comments {
			if port := t.Ports[i][lid]; comment != "" && port != NoRoute {
				b = append(fmt.Appendf(b, "0x%04x %03d", lid, port), comment...)
				dumped++
			}
		}
		b = fmt.Appendf(b, "%d lids dumped\n", dumped)
	}
	return b
}
