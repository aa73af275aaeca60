package dump

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A counterReader reads the output of ibqueryerrors or of perfquery.
type counterReader struct {
	textfile.Report
	ports []Port
	// recognized is set by a line that only the tool prints.
	recognized bool
}

var (
	queryErrorsSummary  = lazyregexp.New(`^## Summary: \d+ nodes`)
	queryErrorsFailures = lazyregexp.New(`^##\s+(\d+) PMA query failures`)
	errQueryErrors      = errors.New("want a line of ibqueryerrors, as in GUID 0x2c9030004e939 port 1: [SymbolErrorCounter == 12]")
)

// readQueryErrors reads lines such as this one. The port ALL is the sum of a switch's ports, and is skipped.
//
//	GUID 0x2c9030004e939 port 1: [SymbolErrorCounter == 12 (12.000)] [PortXmitWait == 4096 (4.000K)]
func (r *counterReader) readQueryErrors(text string) error {
	ended, last := false, 0
	err := eachLine(&r.Report, text, func(number int, line string) error {
		if c := textfile.Cursor(line); c.Take("GUID") && (c.Take("0x") || c == "") {
			r.recognized, ended, last = true, false, number
			return r.readErrorsOfPort(number, c)
		} else if line[0] != '#' {
			return nil
		}
		if m := queryErrorsFailures().FindStringSubmatch(line); m != nil {
			r.Warn(number, "%s of the queries failed, so some counters are missing", m[1])
		} else if queryErrorsSummary().MatchString(line) {
			r.recognized, ended = true, true
		}
		return nil
	})
	if !ended {
		r.Warn(last, `the file is trimmed or cut off: it ends without the line "## Summary", so later ports may have errors too`)
	}
	return err
}

func (r *counterReader) readErrorsOfPort(number int, c textfile.Cursor) (err error) {
	p := Port{Line: number}
	if p.GUID, err = ib.ParseGUID(c.Word()); err != nil || !c.Take("port") {
		return errQueryErrors
	}
	if c.Take("ALL") {
		return nil
	}
	var ok bool
	if p.Number, ok = c.Number(); !ok || !c.Take(":") {
		return errQueryErrors
	}
	for c.SkipBlanks(); c != "" || p.Counters == nil; c.SkipBlanks() {
		inside, _ := c.Between('[', ']')
		name, rest, _ := strings.Cut(inside, "==")
		value, err := strconv.ParseUint((*textfile.Cursor)(&rest).Word(), 10, 64)
		if err != nil {
			return errQueryErrors
		}
		p.Counters = append(p.Counters, Counter{strings.TrimSpace(name), value})
	}
	r.ports = append(r.ports, p)
	return nil
}

// perfqueryHeading has no LID if the port was reached by a directed route.
var perfqueryHeading = lazyregexp.New(`^#\s*Port.* counters:\s+(?:Lid\s+(\d{1,5})\b)?.*\bport\s+(\d{1,3})\b`)

// readPerfquery reads a block like this one for each port:
//
//	# Port counters: Lid 8 port 1 (CapMask: 0x1200)
//	PortSelect:......................1
//	SymbolErrorCounter:..............0
func (r *counterReader) readPerfquery(text string) error {
	const allPorts = 255
	err := eachLine(&r.Report, text, func(number int, line string) error {
		if line[0] == '#' {
			if m := perfqueryHeading().FindStringSubmatch(line); m != nil {
				r.recognized, r.ports = true, append(r.ports, Port{Line: number, LID: atoiOrZero(m[1]), Number: atoiOrZero(m[2])})
			}
			return nil
		}
		name, digits, found := strings.Cut(line, ":.")
		if !found || !r.recognized || !textfile.IsPlainName(name) {
			return nil
		}
		value, err := textfile.ParseNumber(strings.TrimLeft(digits, "."), 1<<64-1)
		if err != nil {
			return errors.New("want a counter and its value, as in SymbolErrorCounter:......12")
		}
		p := &r.ports[len(r.ports)-1]
		p.Counters = append(p.Counters, Counter{name, value})
		return nil
	})
	if err != nil || !r.recognized {
		return err
	}
	if last := r.ports[len(r.ports)-1]; isCutOff(last, r.ports[max(len(r.ports)-2, 0)]) {
		r.Warn(last.Line, "the file is trimmed or cut off in this block, so some counters are missing")
	}
	r.ports = slices.DeleteFunc(r.ports, func(p Port) bool {
		if p.Number == allPorts || p.LID == 0 {
			r.Warn(p.Line, "this block is skipped, since it is not of one port at a LID: run perfquery -a -l LID")
		}
		return p.Number == allPorts || p.LID == 0
	})
	return nil
}

// isCutOff reports whether a block of perfquery ends before the last counter that all ports have,
// or is only the start of the block before it.
func isCutOff(last, before Port) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(last.Counters, func(c Counter) bool { return strings.HasSuffix(c.Name, name) })
	}
	n := len(last.Counters)
	if n <= 2 || (has("SymbolErrorCounter") || has("XmitData")) && !has("RcvPkts") {
		return true
	}
	return last.LID == before.LID && n < len(before.Counters) && last.Counters[n-1].Name == before.Counters[n-1].Name
}
