package dump

import (
	"errors"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A portListReader reads the output of ibnetdiscover -p, a line for each port:
//
//	CA 134 1 0x7cfe9003003b4bde 4x EDR - SW 1719 10 0x7cfe9003009ce5b0 ( 'o0001 HCA-1' - 'leaf' )
//	SW 2052 37 0x506b4b03005c2740 4x ???   'leaf'
type portListReader struct{ listing }

var (
	listedKinds = map[string]plan.Kind{"SW": plan.Switch, "CA": plan.Adapter, "RT": plan.Router}
	errPortList = errors.New("want a line of ibnetdiscover -p, as in CA 4 1 0x0002c9030004e939 4x QDR - SW 2 7 0x0002c903007b78b0 ( 'node1 HCA-1' - 'leaf1' )")
)

func readPortList(s textfile.Source, text string) (*File, error) {
	r := &portListReader{newListing(s.Name)}
	if err := eachLine(&r.Report, text, r.line); err != nil {
		return nil, err
	}
	return r.file()
}

func (r *portListReader) line(number int, line string) error {
	if c := textfile.Cursor(line); listedKinds[c.Word()] == 0 {
		if strings.Contains(line, "' - '") && line[0] != '#' {
			return r.Errorf(number, "%v", errPortList)
		}
		return nil
	}
	head, names, tail, quoted := textfile.AroundQuotes(line, '\'')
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
		r.ports = append(r.ports, Port{Line: number, GUID: near.guid, Number: near.port, State: Polling})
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
