package dump

import (
	"math"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// laneGbps has the signalling rate of one lane at each speed. Tools print it with or without the
// share of line coding: EDR is 25.78125 or 25.
var laneGbps = [...]float64{ib.SDR: 2.5, ib.DDR: 5, ib.QDR: 10, ib.FDR: 14, ib.EDR: 25, ib.HDR: 50, ib.NDR: 100, ib.XDR: 200}

// parseSpeed reads a lane's speed, such as "25", "53.125 Gbps" or "10.0 Gbps (FDR10)". It returns 0 for any other.
func parseSpeed(text string) ib.Speed {
	if strings.Contains(text, "FDR10") {
		return ib.FDR10
	}
	c := textfile.Cursor(text)
	word := c.Word()
	if strings.Contains(word, ",") {
		word = textfile.WithDecimalPoint(word)
	}
	gbps, _ := strconv.ParseFloat(word, 64) // 0 is no speed
	for speed, usual := range laneGbps {
		if math.Abs(gbps-usual) < usual/10 {
			return ib.Speed(speed)
		}
	}
	return 0
}

// parseWidth reads "4x" or "4X". It returns 0 for any other text.
func parseWidth(text string) ib.Width {
	lanes, err := strconv.ParseUint(strings.TrimRight(text, "xX"), 10, 8)
	if w := ib.Width(lanes); err == nil && (ib.Rate{Width: w, Speed: ib.SDR}).Valid() {
		return w
	}
	return 0
}

// laneRate reads a width and a lane's speed. Tools print "undefined" or "??" for one that is newer than they are.
func (d *dump) laneRate(number int, width, speed string) ib.Rate {
	if rate := (ib.Rate{Width: parseWidth(width), Speed: parseSpeed(speed)}); rate.Valid() {
		return rate
	}
	d.warnOfUnknownRate(number, width+" "+speed)
	return ib.Rate{}
}

func (d *dump) warnOfUnknownRate(number int, text string) {
	d.Warn(number, "the rate %q is unknown; the cable gets that of its other end, or else %v", text, plan.DefaultRate)
}

// stateNamed returns the state for the words of iblinkinfo or ibdiagnet, such as "Down" and "Polling".
func stateNamed(logical, physical string) PortState {
	starts := func(word, prefix string) bool {
		word = strings.TrimSpace(word)
		return len(word) >= len(prefix) && strings.EqualFold(word[:len(prefix)], prefix)
	}
	switch {
	case starts(logical, "act"):
		return Active
	case starts(logical, "ini"):
		return Init
	case starts(logical, "arm"):
		return Armed
	case !starts(logical, "down") && !starts(logical, "dwn"):
		return ""
	case starts(physical, "dis"):
		return Disabled
	case strings.Contains(strings.ToLower(physical), "train") || strings.Contains(strings.ToLower(physical), "recov"):
		return Training
	}
	return Polling
}
