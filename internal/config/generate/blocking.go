package generate

import (
	"fmt"
	"math"

	"github.com/softib/softib/internal/config/plan"
)

// Blocking is the most hosts that a leaf may have for each of its uplinks.
type Blocking float64

// slack absorbs the rounding of a ratio such as 5:3.
const slack = 1e-9

// Check refuses a ratio that no switch can have.
func (b Blocking) Check() error {
	if !(b >= 1 && b <= plan.MaxPorts) {
		return fmt.Errorf("the blocking ratio is from 1 to %d, not %v", plan.MaxPorts, b)
	}
	return nil
}

// MostHosts returns how many hosts fit on a leaf with so many ports, beside the uplinks that they need.
func (b Blocking) MostHosts(ports int) int { return min(int(Blocking(ports)*b/(b+1)+slack), ports-1) }

// Uplinks returns how many a leaf needs for its hosts.
func (b Blocking) Uplinks(hosts int) int {
	return max(int(math.Ceil(float64(hosts)/float64(b)-slack)), 1)
}

// CeilDiv returns a / b, rounded up.
func CeilDiv(a, b int) int { return (a + b - 1) / b }
