package daemon

import (
	"context"
	"fmt"
	"strings"

	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// The routes of the baseboard manager, and the one that makes its parts fail.
var (
	MonitorBoards = view("monitor/boards", gather("monitor/boards", (*Instance).monitorBoards))
	SetPart       = action("nodes/part", atOwner("nodes/part", func(c PartChange) string { return c.Node }, (*Instance).setPart))
)

// A BoardInfo is a node's inventory and parts.
type BoardInfo struct {
	Node         string      `json:"node"`
	Model        string      `json:"model"`
	PartNumber   string      `json:"part_number"`
	SerialNumber string      `json:"serial_number"`
	Firmware     string      `json:"firmware"`
	Parts        []BoardPart `json:"parts"`
}

// A BoardPart is a power supply, a fan or a temperature sensor, named such as "fan2".
type BoardPart struct {
	Name    string `json:"name"`
	Failed  bool   `json:"failed"`
	Reading int    `json:"reading"`
	Unit    string `json:"unit"`
}

// A PartChange makes a part fail, or mends it.
type PartChange struct {
	Node   string `json:"node"`
	Part   string `json:"part"`
	Failed bool   `json:"failed"`
}

var sensorUnits = map[mad.SensorKind]string{mad.SensorPowerSupply: "W", mad.SensorFan: "rpm", mad.SensorTemperature: "°C"}

func boardPart(s mad.Sensor) BoardPart {
	return BoardPart{fmt.Sprintf("%v%d", s.Kind, s.Number), s.Failed, int(s.Reading), sensorUnits[s.Kind]}
}

func (in *Instance) monitorBoards(ctx context.Context, _ None) ([]BoardInfo, error) {
	return watching(ctx, in, false, func(w *watch) ([]BoardInfo, error) {
		list := []BoardInfo{}
		for _, b := range w.Boards {
			info := BoardInfo{b.Node, b.Model, b.PartNumber, b.SerialNumber, b.Firmware, []BoardPart{}}
			for _, s := range b.Sensors {
				info.Parts = append(info.Parts, boardPart(s))
			}
			list = append(list, info)
		}
		return list, nil
	})
}

func (in *Instance) setPart(_ context.Context, c PartChange) (BoardPart, error) {
	return locked(in, func() (BoardPart, error) {
		nodes, err := in.findNodes(c.Node)
		if err != nil {
			return BoardPart{}, err
		}
		var names []string
		a := agent.Of(nodes[0])
		for _, s := range a.Sensors() {
			if names = append(names, boardPart(s).Name); boardPart(s).Name == c.Part {
				s = a.SetFailed(s, c.Failed)
				if w := monitorService.of(in); w.Polls > 0 {
					w.Poll()
				}
				return boardPart(s), nil
			}
		}
		return BoardPart{}, fmt.Errorf("%s has no part %q, only %s", c.Node, c.Part, strings.Join(names, ", "))
	})
}
