package dump

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A netReader reads the output of ibnetdiscover, and ibsim's net files, which are the
// same records with free-form names and fewer facts:
//
//	switchguid=0x8f10400410015(8f10400410015)
//	Switch 8 "S-0008f10400410015"  # "leaf" base port 0 lid 3 lmc 0
//	[6] "H-0008f10403960984"[1](8f10403960985)  # "node1 HCA-1" lid 16 4xSDR
type netReader struct {
	dump
	ibsim
	lines        int // read so far, in all files
	byID         map[string]*dumpNode
	current      *dumpNode
	next         attributes
	usual        ib.Rate // from ibsim's width= and speed=
	rated        bool    // whether a port line has had a rate
	skippedLines []int   // lines since the last record that mean nothing
}

// attributes are the key=value lines before a record.
type attributes struct {
	line                   int // the last of them, or 0
	vendor, device         uint64
	guid, system, portGUID ib.GUID
}

var (
	// guidID matches the names that ibnetdiscover gives nodes.
	guidID   = lazyregexp.New(`^[SHR]-[0-9a-fA-F]{1,16}$`)
	idKinds  = map[byte]plan.Kind{'S': plan.Switch, 'H': plan.Adapter, 'R': plan.Router}
	headings = map[string]plan.Kind{"Switch": plan.Switch, "Ca": plan.Adapter, "Hca": plan.Adapter, "Rt": plan.Router}
	// ignoredLine matches headings, diagnostics and a shell's job notices.
	ignoredLine = lazyregexp.New(`^(Non-Chassis Nodes|Chassis \d|Hostname:|DR path|ib(warn|panic)|\S+\.c:\d+|-[IWE]- |\[\d+\][+-]? +(\d+$|Done|Exit)|(\[\d+\])+ -> )`)
	// damagedRecord matches a heading or a port line whose start is wrong.
	damagedRecord = lazyregexp.New(`^\w+\s+\d+\s+"[^"]*"\s*(#|$)|"\[\d+\]`)
)

func readNet(s textfile.Source, text string) (*File, error) {
	r := &netReader{dump: dump{Report: textfile.Report{File: s.Name}}, byID: make(map[string]*dumpNode), ibsim: newIbsim()}
	r.cableLines = make([]cableLine, 0, min(strings.Count(text, "\n["), plan.MaxNodes))
	if err := r.read(s, text); err != nil {
		return nil, err
	}
	if err := r.joinAliases(); err != nil {
		return nil, err
	}
	if err := r.keepUnrecorded(); err != nil {
		return nil, err
	}
	r.assignProposedGUIDs()
	return r.file()
}

// read takes the lines of the first file, or of one that is included.
func (r *netReader) read(s textfile.Source, text string) error {
	text = withoutTypography(text)
	lastLine := strings.Count(strings.TrimSpace(text), "\n") + leadingLines(text) + 1
	for number, line := range textfile.Lines(text) {
		if number > lastLine {
			break
		}
		r.lines++
		if line == "" || line[0] == '#' {
			continue
		}
		if name, ok := includedName(line); ok {
			if err := r.include(s, number, name); err != nil {
				return err
			}
			continue
		}
		last := number == lastLine && !strings.HasSuffix(text, "\n")
		if err := r.line(r.lines, line, last); err != nil {
			return lineError(&r.Report, r.lines, last, err)
		}
		// A join is kept as it was read, and then from each end.
		if len(r.cableLines)+4*len(r.joins) > plan.MaxFabricPorts {
			return r.Errorf(r.lines, "%v", plan.ErrTooManyPorts)
		}
	}
	if r.next.line != 0 && r.nesting == 0 {
		return r.Errorf(r.next.line, "the file is cut off after this line, before the node that it describes: copy it again")
	}
	return nil
}

func leadingLines(text string) int {
	return strings.Count(text[:len(text)-len(strings.TrimLeft(text, " \t\n"))], "\n")
}

func (r *netReader) line(number int, line string, last bool) error {
	letters := 0
	for letters < len(line) && line[letters]|0x20 >= 'a' && line[letters]|0x20 <= 'z' {
		letters++
	}
	word, rest := line[:letters], textfile.Cursor(line[letters:])
	rest.SkipBlanks()
	switch {
	case headings[word] != 0 && (textfile.CountDigits(string(rest)) > 0 || rest == "" || rest[0] == '"'):
		return r.heading(number, headings[word], rest)
	case line[0] == '[' && isPortLine(line, last):
		return r.port(number, textfile.Cursor(line), last)
	case strings.HasPrefix(line, "@["):
		return r.defineAlias(number, textfile.Cursor(line[1:]))
	case guidKeys[word] != 0 && rest.Take("+"):
		return r.moveGUIDs(guidKeys[word], rest)
	case word != "" && rest.Take("="):
		return r.attribute(number, word, rest)
	case word == "do" && r.current != nil:
		return r.command(number, rest)
	case ignoredLine().MatchString(line):
	case damagedRecord().MatchString(line):
		return fmt.Errorf("want Switch, Ca, Hca, Rt or a port such as [1] at the start of %s", textfile.Quote(line))
	case r.current != nil && len(r.skippedLines) < plan.MaxNodes:
		r.skippedLines = append(r.skippedLines, number)
	}
	return nil
}

// isPortLine tells "[1] ..." from a prompt, a time stamp or a job notice.
func isPortLine(line string, last bool) bool {
	c := textfile.Cursor(line[1:])
	if _, ok := c.Number(); !ok || c == "" {
		return last && c == ""
	}
	if strings.Contains(line, `"`) && !strings.Contains(line, "] -> ") {
		return c[0] == ']' || c[0] == '/' || c[0] == ' '
	}
	return c[0] == ']' && !ignoredLine().MatchString(line)
}

// warnOfSkipped warns of text between records. Text before the first and after the last is
// taken for a terminal's banners and prompts.
func (r *netReader) warnOfSkipped() {
	for _, line := range r.skippedLines {
		r.Warn(line, "this line is not part of a record, and is skipped")
	}
	r.skippedLines = nil
}

func (r *netReader) attribute(number int, key string, c textfile.Cursor) error {
	if key == "module" {
		return r.enterModule(c)
	}
	value, _, _ := strings.Cut(c.Word(), "#")
	value, port, hasPort := strings.Cut(value, "(")
	var err error
	switch key {
	case "vendid":
		r.next.vendor, err = strconv.ParseUint(value, 0, 24)
	case "devid":
		r.next.device, err = strconv.ParseUint(value, 0, 16)
	case "sysimgguid":
		r.next.system, err = ib.ParseGUID(value)
	case "switchguids", "hcaguids":
		if r.bases[guidKeys[key]], err = ib.ParseGUID(value); err == nil {
			r.counters[guidKeys[key]] = r.bases[guidKeys[key]]
			return nil
		}
	case "switchguid", "caguid", "rtguid", "routerguid", "hcaguid":
		if r.next.guid, err = ib.ParseGUID(value); hasPort && err == nil {
			r.next.portGUID, err = ib.ParseGUID(strings.TrimSuffix(port, ")"))
		}
		r.bases[guidKeys[key]], r.counters[guidKeys[key]] = r.next.guid, r.next.guid
	case "width":
		r.usual.Width = best(value, widthBits)
		return nil
	case "speed":
		r.usual.Speed = best(value, speedBits["s"])
		return nil
	case "extspeed":
		r.extended = best(value, speedBits["e"])
		return nil
	case "pdebug":
		return nil
	default:
		if r.current != nil {
			r.Warn(number, "%s is not a key that softib reads, and is skipped", textfile.Quote(key))
		}
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s is not a value for %s: want a hexadecimal number", textfile.Quote(value), key)
	}
	r.next.line = number
	return nil
}

// node returns the node with an id. Ids that hold a GUID match however it is padded.
func (r *netReader) node(id string, line int) (*dumpNode, error) {
	if r.module != "" && !strings.Contains(id, "#") {
		id = r.module + "#" + id
	}
	id = strings.TrimPrefix(id, "#")
	if n := r.byID[id]; n != nil {
		return n, nil
	}
	canonical, guid := id, ib.GUID(0)
	if guidID().MatchString(id) {
		guid, _ = ib.ParseGUID(id[2:]) // the pattern admits only GUIDs
		canonical = fmt.Sprintf("%s%016x", id[:2], uint64(guid))
	}
	n := r.byID[canonical]
	if n == nil {
		var err error
		if n, err = r.addNode(canonical, line); err != nil {
			return nil, err
		}
		n.GUID = guid
	}
	r.byID[id], r.byID[canonical] = n, n
	return n, nil
}

func (r *netReader) heading(number int, kind plan.Kind, c textfile.Cursor) error {
	r.warnOfSkipped()
	ports, ok := c.Number()
	id, named := c.Between('"', '"')
	if !ok || !named || id == "" {
		return errors.New(`want the number of ports and a name in quotes, as in Switch 36 "S-0002c903007b78b0"`)
	}
	if ports < 1 || ports > plan.MaxPorts+1 {
		return fmt.Errorf("a node has 1 to %d ports, not %d", plan.MaxPorts, ports)
	}
	n, err := r.node(id, number)
	if err != nil {
		return err
	}
	if n.line != 0 {
		return r.Errorf(number, "%s already has a record on %s: keep one record for a node, and one dump in a file", textfile.Quote(id), r.Cite(n.line))
	}
	a := r.next
	r.current, r.next = n, attributes{}
	n.line, n.Kind, n.Ports, n.allCables = number, kind, min(ports, plan.MaxPorts), true
	n.GUID, n.SystemGUID = cmp.Or(a.guid, n.GUID), a.system
	n.VendorID, n.DeviceID = uint32(a.vendor), uint16(a.device)
	if kind == plan.Switch {
		n.noteGUID(0, a.line, a.portGUID)
	}
	r.proposeGUID(n)
	return n.describe(number, c)
}

// bareDescription matches the end of a heading from before descriptions had quotes.
var bareDescription = lazyregexp.New(`^\s*#\s*(.*?)\s*(\b((enhanced|base) )?port 0\b.*)?$`)

// describe reads the end of a heading.
func (n *dumpNode) describe(number int, c textfile.Cursor) error {
	_, description, after, quoted := textfile.AroundQuotes(string(c), '"')
	if !quoted {
		if strings.Contains(string(c), `# "`) {
			return errors.New("the description has no closing quote")
		}
		if m := bareDescription().FindStringSubmatch(string(c)); m != nil {
			description, after = m[1], textfile.Cursor(m[2])
		}
		if !guidID().MatchString(n.id) {
			description = n.id
		}
	}
	n.Description, n.EnhancedPort0 = description, after.Take("enhanced")
	after.Take("base")
	after.After("port")
	n.noteAddress(0, number, &after)
	return nil
}

// noteAddress reads "lid 4 lmc 0".
func (n *dumpNode) noteAddress(port, line int, c *textfile.Cursor) {
	lid, _ := c.After("lid")
	n.noteLID(port, line, lid)
	if lmc, ok := c.After("lmc"); ok && lmc <= plan.MaxLMC {
		n.LMC = uint8(lmc)
	}
}

// keepUnrecorded keeps the nodes that have no record, because the file was trimmed or cut off.
func (r *netReader) keepUnrecorded() error {
	missing := 0
	var first *dumpNode
	for _, n := range r.nodes {
		if n.line != 0 {
			continue
		}
		if !guidID().MatchString(n.id) {
			return r.Errorf(n.mentioned, "%s has no record: correct the name, or add its Switch or Hca line", textfile.Quote(n.id))
		}
		n.Kind, first = idKinds[n.id[0]], cmp.Or(first, n)
		missing++
	}
	if missing > 0 {
		r.Warn(r.lines, "the file is trimmed or cut off: it ends without the records of %d of its nodes, such as %s of %s; "+
			"they are built from what their neighbours say", missing, first.id, r.Cite(first.mentioned))
	}
	return nil
}
