package dump

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

var errPortLine = errors.New(`want a port, a name in quotes and its port, as in [1] "S-0002c903007b78b0"[3]`)

// port reads one cable of the current record.
func (r *netReader) port(number int, c textfile.Cursor, last bool) error {
	r.warnOfSkipped()
	if r.current == nil || r.next.line != 0 {
		return errors.New("this port belongs to no node: a Switch or Ca line is missing before it")
	}
	nearPort, nearGUID, err := portAndGUID(&c)
	if err != nil {
		return err
	}
	if label := strings.IndexAny(string(c), `"#`); label > 0 {
		c = c[label:]
	}
	id, ok := c.Between('"', '"')
	if !ok {
		return errPortLine
	}
	if strings.Contains(id, "@") && !strings.HasPrefix(string(c), "[") {
		rate, err := r.rate(number, c)
		r.joins = append(r.joins, join{number, reference{at: plan.Endpoint{Node: r.current.index, Port: nearPort}}, reference{alias: r.aliasName(id)}, rate})
		return err
	}
	farPort, farGUID := 1, ib.GUID(0) // ibsim lets a name stand for its first port
	if strings.HasPrefix(strings.TrimSpace(string(c)), "[") || guidID().MatchString(id) {
		if farPort, farGUID, err = portAndGUID(&c); err != nil {
			return err
		}
	}
	far, err := r.node(id, number)
	if err != nil {
		return err
	}
	r.current.noteGUID(nearPort, number, nearGUID)
	far.noteGUID(farPort, number, farGUID)

	before, description, after, described := textfile.AroundQuotes(string(c), '"')
	if !described {
		after = before
	} else if before.Take("#") {
		r.current.noteAddress(nearPort, number, &before)
	}
	if !described && strings.Contains(string(after), "lmc") {
		_, own, _ := strings.Cut(string(after), "#")
		r.current.noteAddress(nearPort, number, (*textfile.Cursor)(&own))
	}
	far.known = cmp.Or(far.known, description)
	if described && far.line == 0 {
		far.Description = description
		far.noteAddress(farPort, number, &after)
	}
	rate, err := r.rate(number, after)
	if err != nil {
		return err
	}
	if last && r.rated && rate == (ib.Rate{}) && !strings.Contains(string(after), "?") {
		return errors.New("it has no rate")
	}
	r.rated = r.rated || described && rate != ib.Rate{}
	r.cableLines = append(r.cableLines, cableLine{number, plan.Endpoint{Node: r.current.index, Port: nearPort}, plan.Endpoint{Node: far.index, Port: farPort}, rate})
	return nil
}

// portAndGUID reads "[1]", then any labels, such as "[ext 6]" or "(1/1/2)", and a GUID
// in the last parentheses.
func portAndGUID(c *textfile.Cursor) (port int, guid ib.GUID, err error) {
	digits, ok := c.Between('[', ']')
	if port, err = strconv.Atoi(strings.TrimSpace(digits)); !ok || err != nil || port < 0 {
		return 0, 0, errPortLine
	}
	for {
		if _, ok := c.Between('[', ']'); ok {
			continue
		}
		if end := strings.IndexAny(string(*c), `("#=[`); end > 0 && (*c)[end] == '(' {
			*c = (*c)[end:]
		}
		text, ok := c.Between('(', ')')
		if !ok {
			return port, guid, nil
		}
		if g, err := ib.ParseGUID(text); err == nil {
			guid = g
		}
	}
}

// The bits of PortInfo's masks, which "w=2 s=4" gives, lowest first.
var (
	widthBits = []ib.Width{1, 4, 8, 12, 2}
	speedBits = map[string][]ib.Speed{"s": {ib.SDR, ib.DDR, ib.QDR}, "e": {ib.FDR, ib.EDR, ib.HDR, ib.NDR}}
)

// best returns the greatest value that a mask allows, or 0.
func best[T ib.Width | ib.Speed](mask string, bits []T) T { return bestOf(atoiOrZero(mask), bits) }

func bestOf[T ib.Width | ib.Speed](mask int, bits []T) (value T) {
	for bit, v := range bits {
		if mask>>bit&1 != 0 {
			value = max(value, v)
		}
	}
	return value
}

// rate finds "4xQDR" or "4x QDR" among the last words of a line, or else the masks.
func (r *netReader) rate(number int, c textfile.Cursor) (ib.Rate, error) {
	var masked ib.Rate
	for word := c.Word(); word != ""; word = c.Word() {
		word = strings.TrimPrefix(word, "#")
		if digits := textfile.CountDigits(word); digits > 0 && digits < len(word) && word[digits]|0x20 == 'x' && word[0] != '0' {
			if digits+1 == len(word) {
				word += c.Word()
			}
			return r.linkRate(number, word)
		}
		if key, mask, _ := strings.Cut(word, "="); key == "w" {
			masked.Width = best(mask, widthBits)
		} else {
			masked.Speed = max(masked.Speed, best(mask, speedBits[key]))
		}
	}
	masked = ib.Rate{Width: cmp.Or(masked.Width, r.usual.Width), Speed: cmp.Or(masked.Speed, r.extended, r.usual.Speed)}
	if masked == (ib.Rate{}) {
		return masked, nil
	}
	return ib.Rate{Width: cmp.Or(masked.Width, ib.UsualWidth), Speed: cmp.Or(masked.Speed, plan.DefaultRate.Speed)}, nil
}

func atoiOrZero(s string) int {
	if s == "" {
		return 0
	}
	n, _ := strconv.Atoi(s) // 0 is no mask
	return n
}

// linkRate reads a rate. Tools print "???" for a speed newer than they are.
func (d *dump) linkRate(number int, text string) (ib.Rate, error) {
	if strings.Contains(text, "?") || strings.Contains(text, "ndefined") {
		d.warnOfUnknownRate(number, text)
		return ib.Rate{}, nil
	}
	return ib.ParseRate(text)
}
