package routing

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/engine/wire"
)

// Paths has the service level of each path of a real cluster, by its source and destination LID.
type Paths map[[2]wire.LID]wire.SL

// ParsePaths reads the output of "saquery -p". It needs only the lines dlid, slid and sl of each record.
func ParsePaths(name string, data []byte) (Paths, error) {
	text, err := textfile.Decode(name, data)
	if err != nil {
		return nil, err
	}
	paths := make(Paths)
	var from, to wire.LID
	for number, line := range textfile.Lines(text) {
		key, value, _ := strings.Cut(line, ".")
		if key != "slid" && key != "dlid" && key != "sl" {
			continue
		}
		n, err := strconv.ParseUint(strings.TrimLeft(value, ". \t"), 0, 16)
		switch {
		case err != nil || key == "sl" && n >= lanesPerChannel:
			return nil, textfile.Errorf(name, number, "%s has no valid %s", textfile.Quote(line), key)
		case key == "slid":
			from = wire.LID(n)
		case key == "dlid":
			to = wire.LID(n)
		case from == 0 || to == 0:
			return nil, textfile.Errorf(name, number, "this record has no slid and dlid before its sl")
		default:
			paths[[2]wire.LID{from, to}], from, to = wire.SL(n), 0, 0
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf(`%s has no path records: want the output of "saquery -p"`, name)
	}
	return paths, nil
}

// CheckPaths is [Report.CheckLanes] with the service levels of a file. A path that the file lacks is
// taken to use SL 0, so that a partial file hides no loop.
func (r *Report) CheckPaths(t *Tables, paths Paths, laneOf LaneOf) {
	missing := 0
	r.CheckLanes(t, func(from int, to wire.LID) (wire.SL, bool) {
		sl, known := paths[[2]wire.LID{t.Graph().Ends[from].LID, to}]
		if !known {
			missing++
		}
		return sl, true
	}, laneOf)
	if missing > 0 {
		r.LanesUnknown = r.CreditLoop != ""
		r.Warnings = append(r.Warnings, fmt.Sprintf("%d paths have no path record, and are taken to use SL 0", missing))
	}
}
