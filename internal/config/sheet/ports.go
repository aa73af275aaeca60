package sheet

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/plan"
)

// A port is what the port cell of an end says.
type port struct {
	// chip is added to the name of a director, to give that of one of its switches.
	chip string
	// adapter is the device name of a host's adapter.
	adapter string
	// first is 0 if there is no number. Count is 3 for a 12x cable, and otherwise 1.
	first, count int
}

var (
	// plainPort matches 21, 21.0, "Port 21", "P21", "U1/P21" or #21, and with "to" a range.
	plainPort = lazyregexp.New(`(?i)^(?:port|(?:u1/)?p|swp)?[ #:_-]*(\d{1,4})(?:[.,]0+)?(?: to (\d{1,4}))?$`)
	// bladePort matches a port of a director in an NDT file: the blade, its chip, and the port.
	bladePort = lazyregexp.New(`(?i)^blade ?(\d{1,3})[_ ]*port ?(\d{1,2})/(\d{1,3})$`)
	// panelPort matches what a switch's own software calls a port: 1/21 or IB1/21.
	panelPort = lazyregexp.New(`(?i)^(?:port|ib)? ?1/(\d{1,3})$`)
	// cagePort matches one of the two ports of a cage: 17/2, 1/17/2 or sw17p2.
	cagePort = lazyregexp.New(`(?i)^(?:port|ib|sw)? ?(?:1/)?(\d{1,3})[/p]([12])$`)
	// adapterPort matches a device name, and perhaps a port: mlx5_0, mlx5_0/2, mlx5_0:2 or "mlx5_0 port 2".
	adapterPort = lazyregexp.New(`(?i)^([a-z][\w.-]*(?: \d{1,2})??)(?:(?:[/:]p?| port ?)(\d{1,3}))?$`)
)

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // an empty text is 0
	return n
}

// parsePort reads a port cell. In an NDT file, that of a host starts with the host's name.
func parsePort(device, text string) (p port, ok bool) {
	if word, rest, cut := strings.Cut(text, " "); cut && strings.EqualFold(word, device) {
		text = rest
	}
	p.count = 1
	if m := plainPort().FindStringSubmatch(text); m != nil {
		if p.first = number(m[1]); m[2] != "" {
			p.count = number(m[2]) - p.first + 1
		} else if p.first == 0 {
			p.adapter, p.first = "port0", 1 // only the adapters of a host are counted from 0
		}
	} else if m := bladePort().FindStringSubmatch(text); m != nil {
		p.chip, p.first = fmt.Sprintf("-L%02d-U%d", number(m[1]), number(m[2])), number(m[3])
	} else if m := panelPort().FindStringSubmatch(text); m != nil {
		p.first = number(m[1])
	} else if m := cagePort().FindStringSubmatch(text); m != nil {
		p.first = 2*(number(m[1])-1) + number(m[2])
	} else if m := adapterPort().FindStringSubmatch(text); m != nil {
		p.adapter, p.first = strings.ReplaceAll(m[1], " ", "-"), max(number(m[2]), 1)
	} else {
		return p, text == ""
	}
	return p, p.first >= 1 && p.count >= 1 && p.first+p.count-1 <= plan.MaxPorts
}
