package dump

import (
	"errors"
	"fmt"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A portListReader reads the output of ibnetdiscover -p, a line for each port:
//
//	CA 134 1 0x7cfe9003003b4bde 4x EDR - SW 1719 10 0x7cfe9003009ce5b0 ( 'o0001 HCA-1' - 'leaf' )
//	SW 2052 37 0x506b4b03005c2740 4x ???   'leaf'
type portListReader struct {
	dump
	byKey map[listedNode]*dumpNode
}

// A listedPort is one end of a line.
type listedPort struct {
	kind        plan.Kind
	lid, port   int
	guid        ib.GUID
	description string
}

// A listedNode identifies a node. The list has only port GUIDs, so ports belong to one
// adapter if they share a description and their GUIDs count up with their numbers.
type listedNode struct {
	kind        plan.Kind
	base        ib.GUID
	description string
}

var (
	listedKinds = map[string]plan.Kind{"SW": plan.Switch, "CA": plan.Adapter, "RT": plan.Router}
	errPortList = errors.New("want a line of ibnetdiscover -p, as in CA 4 1 0x0002c9030004e939 4x QDR - SW 2 7 0x0002c903007b78b0 ( 'node1 HCA-1' - 'leaf1' )")
)

func readPortList(name, text string) (*plan.Fabric, error) {
	r := &portListReader{dump{Report: textfile.Report{File: name}}, make(map[listedNode]*dumpNode)}
	text = withoutTypography(text)
	unended := strings.Count(text, "\n") + 1
	for number, line := range textfile.Lines(text) {
		c := textfile.Cursor(withoutTerminalCodes(line))
		if start := c; listedKinds[start.Word()] == 0 {
			if strings.Contains(line, "' - '") && line[0] != '#' {
				return nil, r.Errorf(number, "%v", errPortList)
			}
			continue
		}
		if err := r.line(number, c); err != nil {
			return nil, r.lineError(number, number == unended, err)
		}
	}
	return r.fabric()
}

func (r *portListReader) line(number int, c textfile.Cursor) error {
	head, names, tail, quoted := textfile.AroundQuotes(string(c), '\'')
	near, err := readListedPort(&head)
	if err != nil || !quoted {
		return errPortList
	}
	rateText, rest, cabled := strings.Cut(string(head), " - ")
	if !cabled {
		rateText, rest, cabled = strings.Cut(string(head), "\t-\t")
	}
	if !cabled {
		near.description = names
		_, err := r.note(number, near)
		return err
	}
	head = textfile.Cursor(rest)
	far, err := readListedPort(&head)
	if near.description, far.description, quoted = strings.Cut(names, "' - '"); err != nil || !quoted || !tail.Take(")") {
		return errPortList
	}
	s := cableLine{line: number}
	if s.rate, err = r.linkRate(number, strings.TrimSpace(rateText)); err != nil {
		return err
	}
	if s.near, err = r.note(number, near); err != nil {
		return err
	}
	s.far, err = r.note(number, far)
	r.cableLines = append(r.cableLines, s)
	return err
}

func readListedPort(c *textfile.Cursor) (p listedPort, err error) {
	var hasLID, hasPort bool
	p.kind = listedKinds[c.Word()]
	p.lid, hasLID = c.Number()
	p.port, hasPort = c.Number()
	if p.guid, err = ib.ParseGUID(c.Word()); err != nil || p.guid == 0 || p.kind == 0 || !hasLID || !hasPort {
		return p, errPortList
	}
	return p, nil
}

func (r *portListReader) note(number int, p listedPort) (plan.Endpoint, error) {
	if p.port > plan.MaxPorts || p.port == 0 && p.kind != plan.Switch {
		return plan.Endpoint{}, fmt.Errorf("ports are numbered 1 to %d, not %d", plan.MaxPorts, p.port)
	}
	key := listedNode{kind: p.kind, base: p.guid}
	if p.kind != plan.Switch {
		key.base, key.description = p.guid-ib.GUID(p.port), p.description
	}
	n := r.byKey[key]
	if n == nil {
		var err error
		if n, err = r.addNode(fmt.Sprintf("H-%x", uint64(p.guid)), number); err != nil {
			return plan.Endpoint{}, err
		}
		n.Kind, n.GUID, n.Description = p.kind, p.guid, p.description
		r.byKey[key] = n
	}
	n.GUID, n.Ports = min(n.GUID, p.guid), max(n.Ports, p.port, 1)
	n.noteGUID(p.port, number, p.guid)
	n.noteLID(p.port, number, p.lid)
	return plan.Endpoint{Node: n.index, Port: p.port}, nil
}
