package dump

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A linkInfoReader reads the output of iblinkinfo. By default that has a heading for each node, and
// names the far end by its LID and description only:
//
//	Switch: 0x0002c903007b78b0 leaf1:
//	     5    3[  ] ==( 4X  14.0625 Gbps Active/  LinkUp)==>   3    1[  ] "node1 HCA-1" ( )
//
// With -l, each line stands alone, but does not say which end is a switch:
//
//	0x0002c903007b78b0 "leaf1"  5  3[  ] ==( 4X  14.0625 Gbps Active/  LinkUp)==>  0xe41d2d03005cf34c  3  1[  ] "node1 HCA-1" ( )
type linkInfoReader struct {
	listing
	heading listedPort
	lines   []linkInfoLine
}

type linkInfoLine struct {
	number    int
	near, far listedPort
	// cabled is false if the line names no far end.
	cabled     bool
	state      PortState
	rate, best ib.Rate
}

var (
	linkInfoHeading = lazyregexp.New(`^(?:Switch:?\s+(0x[0-9a-fA-F]+)|(CA|Router):)\s*(.*):$`)
	linkInfoKinds   = map[string]plan.Kind{"": plan.Switch, "CA": plan.Adapter, "Router": plan.Router}
	// linkInfoStart matches the start of a port's line, which a prompt or a time stamp does not have.
	linkInfoStart = lazyregexp.New(`^(0x[0-9a-fA-F]*(\s|$)|\d+(\s+\d+(\[|$)|$))`)
	errLinkInfo   = errors.New(`want a line of iblinkinfo, as in 5 3[  ] ==( 4X 10.0 Gbps Active/ LinkUp)==> 3 1[  ] "node1 HCA-1" ( )`)
)

func readLinkInfo(s textfile.Source, text string) (*File, error) {
	r := &linkInfoReader{listing: newListing(s.Name)}
	if err := eachLine(&r.Report, text, r.line); err != nil {
		return nil, err
	}
	r.guessKinds()
	if err := r.findFarEnds(); err != nil {
		return nil, err
	}
	for i := range r.lines {
		if err := r.add(&r.lines[i]); err != nil {
			return nil, err
		}
	}
	return r.file()
}

func (r *linkInfoReader) line(number int, line string) error {
	if textfile.CountDigits(line) == 0 {
		if m := linkInfoHeading().FindStringSubmatch(line); m != nil {
			guid, _ := ib.ParseGUID(m[1]) // only a switch has one here
			r.heading = listedPort{kind: linkInfoKinds[m[2]], guid: guid, description: m[3]}
		}
		return nil
	}
	near, rest, found := strings.Cut(line, "==(")
	if !found && (len(r.lines) == 0 || !linkInfoStart().MatchString(line)) {
		return nil
	}
	link, far, whole := strings.Cut(rest, "==>")
	l := linkInfoLine{number: number}
	if !whole || !r.readNear(&l, near) || !r.readLink(&l, link) || !l.readFar(far) {
		return errLinkInfo
	}
	if l.near.guid == 0 {
		return errors.New(`this port belongs to no node: a line that starts with "Switch:" is missing before it`)
	}
	r.lines = append(r.lines, l)
	return nil
}

func (r *linkInfoReader) readNear(l *linkInfoLine, text string) bool {
	before, description, after, alone := textfile.AroundQuotes(text, '"')
	if alone {
		l.near.description = strings.TrimSpace(description)
		before += " " + after
	} else if l.near = r.heading; l.near.kind == plan.Switch && strings.HasPrefix(text, "0x") {
		l.near = listedPort{kind: plan.Adapter} // its heading is lost
	}
	return l.near.readAddress(before)
}

// readAddress reads "0x2c9030004e939 4 1[  ]", in which the GUID may be missing.
func (p *listedPort) readAddress(c textfile.Cursor) bool {
	if c.Take("0x") {
		var err error
		if p.guid, err = ib.ParseGUID(c.Word()); err != nil {
			return false
		}
	}
	var hasLID, hasPort bool
	p.lid, hasLID = c.Number()
	p.port, hasPort = c.Number()
	return hasLID && hasPort && c.Take("[")
}

// readLink reads " 4X 10.0 Gbps Active/ LinkUp)". A port that is down may have no rate.
func (r *linkInfoReader) readLink(l *linkInfoLine, text string) bool {
	text, physical, _ := strings.Cut(text, "/")
	last := strings.LastIndexAny(text, " \t") + 1
	if l.state = stateNamed(text[last:], physical); l.state != "" && !l.state.IsDown() {
		c := textfile.Cursor(text[:last])
		width := c.Word()
		l.rate = r.laneRate(l.number, width, strings.TrimSpace(string(c)))
	}
	return l.state != ""
}

// readFar reads `3 1[  ] "node1 HCA-1" ( Could be 25.78125 Gbps)`.
func (l *linkInfoLine) readFar(text string) bool {
	before, description, after, quoted := textfile.AroundQuotes(text, '"')
	if before.SkipBlanks(); !quoted || before == "" || before[0] == '[' {
		return quoted
	}
	l.far.description, l.cabled, l.best = strings.TrimSpace(description), true, l.rate
	for _, better := range strings.Split(strings.TrimSuffix(string(after), ")"), "Could be")[1:] {
		better = strings.TrimSpace(better)
		if strings.HasSuffix(better, "X") {
			l.best.Width = max(l.best.Width, parseWidth(better))
		} else {
			l.best.Speed = max(l.best.Speed, parseSpeed(better))
		}
	}
	return l.far.readAddress(before) && strings.Contains(string(after), ")")
}

// guessKinds gives a kind to the near ends of iblinkinfo -l. Only a switch shows a port that is down.
func (r *linkInfoReader) guessKinds() {
	guess := newKindGuess()
	for i := range r.lines {
		l := &r.lines[i]
		if guess.see(l.near); l.state.IsDown() && len(r.lines) > 1 {
			guess.switches[l.near.guid] = true
		}
	}
	for i := range r.lines {
		if p := &r.lines[i].near; p.kind == 0 {
			p.kind = guess.kindOf(*p, true)
		}
	}
}

// A shownPort is what a line shows of its far end.
type shownPort struct {
	guid        ib.GUID
	lid, port   int
	description string
}

func (p listedPort) shown(withGUID bool) shownPort {
	if withGUID {
		return shownPort{guid: p.guid, port: p.port}
	}
	if p.lid >= 1 && p.lid <= plan.MaxLIDs {
		return shownPort{lid: p.lid, port: p.port}
	}
	return shownPort{0, p.lid, p.port, p.description}
}

// findFarEnds replaces each far end by the port of that end's own line.
func (r *linkInfoReader) findFarEnds() error {
	// A cable is found by both its ends. That tells equal descriptions apart, where no manager has given out LIDs.
	type cable struct{ near, far shownPort }
	byCable := make(map[cable]*linkInfoLine, len(r.lines))
	for i := range r.lines {
		l := &r.lines[i]
		key := cable{l.near.shown(l.far.guid != 0), l.far.shown(l.far.guid != 0)}
		if other := byCable[key]; l.cabled && other != nil && other.near.guid != l.near.guid {
			return r.Errorf(l.number, "this cable has the same LIDs and descriptions as that of %s, so their far ends cannot be told apart: use iblinkinfo -l", r.Cite(other.number))
		}
		byCable[key] = l
	}
	var unlisted []*linkInfoLine
	for i := range r.lines {
		l := &r.lines[i]
		if own := byCable[cable{l.far.shown(l.far.guid != 0), l.near.shown(l.far.guid != 0)}]; own != nil && l.cabled {
			l.far = own.near
		} else if l.cabled {
			unlisted = append(unlisted, l)
		}
	}
	r.identifyUnlisted(unlisted)
	return nil
}

// identifyUnlisted finds the node at the far end of cables that are listed from one end only. Another
// port of that node may have a line. If none has, the node is built from what its neighbours say.
func (r *linkInfoReader) identifyUnlisted(unlisted []*linkInfoLine) {
	if len(unlisted) == 0 {
		return
	}
	byGUID, byAddress, guess := map[ib.GUID]listedPort{}, map[shownPort]listedPort{}, newKindGuess()
	for _, l := range r.lines {
		byGUID[l.near.guid], byAddress[shownPort{lid: l.near.lid, description: l.near.description}] = l.near, l.near
	}
	for _, l := range unlisted {
		if p := &l.far; p.guid == 0 {
			p.guid = cmp.Or(byAddress[shownPort{lid: p.lid, description: p.description}].guid, plan.GUIDFor(fmt.Sprint(p.description, " at LID ", p.lid)))
		}
		guess.see(l.far)
	}
	for _, l := range unlisted {
		l.far.kind = cmp.Or(byGUID[l.far.guid].kind, guess.kindOf(l.far, false))
	}
	if i := slices.IndexFunc(unlisted, func(l *linkInfoLine) bool { return byGUID[l.far.guid].kind == 0 }); i >= 0 {
		r.Warn(unlisted[i].number, "the file is trimmed or cut off: %d cables lead to ports that have no line, such as one of %s; "+
			"those are built from what their neighbours say", len(unlisted), textfile.Quote(unlisted[i].far.description))
		r.listsCablesOnce = true
	}
}

func (r *linkInfoReader) add(l *linkInfoLine) (err error) {
	s := cableLine{line: l.number, rate: l.rate}
	if s.near, err = r.note(l.number, l.near); err != nil {
		return err
	}
	r.ports = append(r.ports, Port{Line: l.number, GUID: l.near.guid, Number: l.near.port, State: l.state, Best: l.best})
	if l.cabled {
		s.far, err = r.note(l.number, l.far)
		r.cableLines = append(r.cableLines, s)
	}
	return err
}
