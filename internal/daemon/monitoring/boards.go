package monitoring

import (
	"context"
	"fmt"
	"strings"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/monitor"
)

// The routes of the baseboard manager, and the one that makes its parts fail.
var (
	MonitorBoards = api.View("monitor/boards", "List each node's inventory, supplies, fans and temperature", api.Gather, (*Service).monitorBoards)
	SetPart       = api.Action("nodes/part", "Fail or mend a fan or a power supply", api.AtOwner, (*Service).setPart)
)

// A BoardInfo is a node's inventory and parts.
type BoardInfo struct {
	Node         string `json:"node"`
	Model        string `json:"model"`
	PartNumber   string `json:"part_number"`
	SerialNumber string `json:"serial_number"`
	Firmware     string `json:"firmware"`
	// Answers is false if the node has no power or is cut off. Parts is then empty.
	Answers bool        `json:"answers"`
	Parts   []BoardPart `json:"parts"`
}

// A BoardPart is a power supply, a fan or a temperature sensor, named such as "fan2".
type BoardPart struct {
	Name    string `json:"name"`
	Failed  bool   `json:"failed"`
	Reading int    `json:"reading"`
	Unit    string `json:"unit"`
}

// A PartChange makes a part fail, or mends it. A host's name stands for all its adapters.
type PartChange struct {
	Node   string `json:"node"`
	Part   string `json:"part"`
	Failed bool   `json:"failed"`
}

// OwnerNode implements api.Owned.
func (c PartChange) OwnerNode() string { return c.Node }

var sensorUnits = map[mad.SensorKind]string{mad.SensorPowerSupply: "W", mad.SensorFan: "rpm", mad.SensorTemperature: "°C"}

func boardPart(s mad.Sensor) BoardPart {
	return BoardPart{fmt.Sprintf("%v%d", s.Kind, s.Number), s.Failed, int(s.Reading), sensorUnits[s.Kind]}
}

// monitorBoards polls first, so that it shows a change of power or of a part that was made just before.
func (svc *Service) monitorBoards(ctx context.Context, _ api.None) ([]BoardInfo, error) {
	svc.monitor.KeepPolling()
	if err := svc.pollAfresh(ctx); err != nil {
		return nil, err
	}
	list := []BoardInfo{}
	svc.monitor.With(func(r *monitor.Results) {
		for _, b := range r.Boards {
			info := BoardInfo{b.Node, b.Model, b.PartNumber, b.SerialNumber, b.Firmware, b.Answers, []BoardPart{}}
			for _, s := range b.Sensors {
				info.Parts = append(info.Parts, boardPart(s))
			}
			list = append(list, info)
		}
	})
	return list, nil
}

func (svc *Service) setPart(ctx context.Context, c PartChange) (BoardPart, error) {
	part, err := fabric.Locked(svc.Fabric, func() (part BoardPart, _ error) {
		nodes, err := svc.Find.Nodes(c.Node)
		if err != nil {
			return part, err
		}
		var names []string
		for _, n := range nodes {
			a := agent.Of(n)
			names = nil
			for _, s := range a.Sensors() {
				if names = append(names, boardPart(s).Name); boardPart(s).Name == c.Part {
					part = boardPart(a.SetFailed(s, c.Failed))
				}
			}
		}
		if part.Name == "" {
			return part, fmt.Errorf("%s has no part %q, only %s", c.Node, c.Part, strings.Join(names, ", "))
		}
		return part, nil
	})
	if err == nil && svc.monitor.HasPolled() {
		err = svc.monitor.Poll(ctx) // so that the event is logged, however soon it is undone
	}
	return part, err
}
