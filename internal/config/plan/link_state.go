package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/ib"
)

// A LinkState is what has been done to a cable. The zero value is a sound one that is plugged in.
type LinkState struct {
	Pulled bool `yaml:"pulled"`
	// Limit is the most that the link can train to, while its ports still claim their full rate.
	Limit RateLimit `yaml:"limit"`
	// BitErrorRate is the chance that any one bit is flipped.
	BitErrorRate float64 `yaml:"bit-error-rate"`
}

// A RateLimit bounds the width of a link, its speed or both. Zero is no bound. As text it is 1x, SDR or 1xSDR.
type RateLimit ib.Rate

// MarshalText implements [encoding.TextMarshaler].
func (l RateLimit) MarshalText() (text []byte, _ error) {
	if l.Width != 0 {
		text = fmt.Appendf(text, "%dx", l.Width)
	}
	if l.Speed != 0 {
		text = append(text, l.Speed.String()...)
	}
	return text, nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (l *RateLimit) UnmarshalText(text []byte) error {
	whole := string(text)
	if r, err := ib.ParseRate(whole + "SDR"); err == nil && strings.HasSuffix(strings.ToLower(whole), "x") {
		*l = RateLimit{Width: r.Width}
	} else if r, err := ib.ParseRate("4x" + whole); err == nil {
		*l = RateLimit{Speed: r.Speed}
	} else if r, err := ib.ParseRate(whole); err == nil {
		*l = RateLimit(r)
	} else {
		return fmt.Errorf("%q is not a limit: want a width, a speed or both, such as 1x, SDR or 1xSDR", text)
	}
	return nil
}

// Check returns an error if the bit-error rate is not a chance.
func (s LinkState) Check() error {
	if !(s.BitErrorRate >= 0 && s.BitErrorRate <= 1) {
		return fmt.Errorf("%g is not a bit-error rate: want the chance that a bit is flipped, such as 1e-7", s.BitErrorRate)
	}
	return nil
}

// NodesNamed returns the nodes that a list of names stands for, in order and each once. A name may have ranges.
func (x *Index) NodesNamed(names []string) (nodes []int, _ error) {
	for _, pattern := range names {
		expanded, err := hostlist.Expand(pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range expanded {
			found, err := x.Nodes(name)
			if err != nil {
				return nil, err
			}
			nodes = append(nodes, found...)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes), nil
}

func checkNodeStates(c *checker) {
	if len(c.PoweredOff)+len(c.Drained) == 0 {
		return
	}
	if _, err := c.index().NodesNamed(c.PoweredOff); err != nil {
		c.fail(Path{"powered-off"}, "%v", err)
	}
	drained, err := c.index().NodesNamed(c.Drained)
	if err != nil {
		c.fail(Path{"drained"}, "%v", err)
	}
	for _, i := range drained {
		if c.Nodes[i].Kind != Switch {
			c.fail(Path{"drained"}, "%s is not a switch", c.Nodes[i].Name)
		}
	}
}
