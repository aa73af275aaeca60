package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

const (
	snapshotKey     = "softib_snapshot"
	snapshotVersion = 1
)

// A Snapshot is the JSON file that "softib snapshot" writes.
type Snapshot struct {
	Version int       `json:"softib_snapshot"`
	Taken   time.Time `json:"taken"`
	// Tables says where the forwarding tables were read: "manager" or "switches".
	Tables string `json:"tables,omitempty"`
	// Counters names the values of each port's counters.
	Counters []string  `json:"counters"`
	Managers []Manager `json:"managers"`
	// Problems say what could not be read.
	Problems []string       `json:"problems,omitempty"`
	Nodes    []SnapshotNode `json:"nodes,omitempty"`
}

// A SnapshotNode is a node with its ports.
type SnapshotNode struct {
	Kind          string  `json:"kind"`
	GUID          ib.GUID `json:"guid"`
	SystemGUID    ib.GUID `json:"system_guid"`
	Description   string  `json:"description"`
	VendorID      uint32  `json:"vendor_id"`
	DeviceID      uint16  `json:"device_id"`
	Firmware      string  `json:"firmware,omitempty"`
	Board         string  `json:"board,omitempty"`
	PortCount     int     `json:"port_count"`
	EnhancedPort0 bool    `json:"enhanced_port0,omitempty"`
	// Ports has those that were reached. A switch's port 0 has its GUID and LID.
	Ports []SnapshotPort `json:"ports"`
	Table []byte         `json:"table,omitempty"`
}

// A SnapshotPort is a port. Of the two ends of a cable, only one has the fields from Peer to Best.
type SnapshotPort struct {
	Number   int       `json:"port"`
	GUID     ib.GUID   `json:"guid,omitzero"`
	LID      int       `json:"lid,omitempty"`
	LMC      uint8     `json:"lmc,omitempty"`
	State    PortState `json:"state,omitempty"`
	Peer     ib.GUID   `json:"peer,omitzero"`
	PeerPort int       `json:"peer_port,omitempty"`
	Rate     ib.Rate   `json:"rate,omitzero"`
	Best     ib.Rate   `json:"best,omitzero"`
	// Counters lacks the zeros at its end. It was read ReadAfter microseconds after the snapshot began.
	Counters  []uint64 `json:"counters,omitzero"`
	ReadAfter int64    `json:"read_us,omitempty"`
}

// Encode returns the file, with a line for each node.
func (s Snapshot) Encode() ([]byte, error) {
	nodes := s.Nodes
	s.Version, s.Nodes = snapshotVersion, nil
	head, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	b := bytes.NewBuffer(head[:len(head)-1])
	b.WriteString(`,"nodes":[` + "\n")
	for i := range nodes {
		if i > 0 {
			b.WriteByte(',')
		}
		if err := json.NewEncoder(b).Encode(&nodes[i]); err != nil {
			return nil, err
		}
	}
	b.WriteString("]}\n")
	return b.Bytes(), nil
}

var (
	snapshotKinds = map[string]plan.Kind{plan.Adapter.String(): plan.Adapter, plan.Switch.String(): plan.Switch, plan.Router.String(): plan.Router}
	// objectStart finds the JSON after a prompt.
	objectStart = lazyregexp.New(`(?m)^\s*\{`)
)

func decodeSnapshot(name, text string) (s Snapshot, _ error) {
	if !strings.Contains(text, `"`) { // otherwise a curly quote is part of a description
		text = withoutTypography(text)
	}
	text, start := strings.ReplaceAll(text, "\u00a0", " "), 0
	if at := objectStart().FindStringIndex(text); at != nil {
		start = at[0]
	}
	end := max(strings.LastIndex(text, "}")+1, start)
	err := json.Unmarshal([]byte(text[start:end]), &s)
	var syntax *json.SyntaxError
	switch {
	case errors.As(err, &syntax) && int(syntax.Offset) >= end-start:
		return s, textfile.Errorf(name, 0, "the snapshot is cut off: copy it again")
	case syntax != nil:
		return s, textfile.Errorf(name, 1+strings.Count(text[:start+int(syntax.Offset)], "\n"), "the snapshot is damaged (%v): copy it again", err)
	case s.Version != snapshotVersion && (s.Version != 0 || err == nil):
		return s, textfile.Errorf(name, 0, "the snapshot has version %d, and this softib reads version %d: use the softib that took it", s.Version, snapshotVersion)
	case err != nil:
		return s, textfile.Errorf(name, 0, "the snapshot is damaged: %v", err)
	}
	return s, nil
}

func readSnapshot(source textfile.Source, text string) (*File, error) {
	s, err := decodeSnapshot(source.Name, text)
	if err != nil {
		return nil, err
	}
	d := &dump{Report: textfile.Report{File: source.Name}, taken: s.Taken, managers: s.Managers, listsCablesOnce: true}
	for _, problem := range s.Problems {
		d.Warn(0, "when the snapshot was taken, %s", printable(problem))
	}
	byGUID := make(map[ib.GUID]int, len(s.Nodes))
	for i := range s.Nodes {
		byGUID[s.Nodes[i].GUID] = i
	}
	for i := range s.Nodes {
		if err := d.addSnapshotNode(&s, &s.Nodes[i], byGUID); err != nil {
			return nil, lineError(&d.Report, 0, false, fmt.Errorf("the snapshot is damaged at the node %v: %w", s.Nodes[i].GUID, err))
		}
	}
	return d.file()
}

func (d *dump) addSnapshotNode(s *Snapshot, from *SnapshotNode, byGUID map[ib.GUID]int) error {
	n, err := d.addNode("H-"+from.GUID.String()[2:], 0)
	if err != nil {
		return err
	}
	n.Node = plan.Node{
		Kind: snapshotKinds[from.Kind], GUID: from.GUID, SystemGUID: from.SystemGUID, Description: from.Description,
		VendorID: from.VendorID, DeviceID: from.DeviceID, Ports: min(from.PortCount, plan.MaxPorts), EnhancedPort0: from.EnhancedPort0,
	}
	if n.allCables = len(s.Problems) == 0; n.Kind == 0 || n.Ports < 1 {
		return errors.New("it has no kind or no ports")
	}
	for _, p := range from.Ports {
		peer, known := byGUID[p.Peer]
		if p.Number < 0 || p.Number > n.Ports || p.Peer != 0 && !known || len(p.Counters) > len(s.Counters) {
			return fmt.Errorf("port %d has a number, a peer or counters that the file does not have", p.Number)
		}
		if p.GUID != 0 {
			n.noteEndPort(p.Number, 0, p.GUID, p.LID)
			n.LMC = p.LMC & plan.MaxLMC
		}
		if p.Peer != 0 {
			d.cableLines = append(d.cableLines, cableLine{0, plan.Endpoint{Node: n.index, Port: p.Number}, plan.Endpoint{Node: peer, Port: p.PeerPort}, p.Rate})
		}
		if p.Number > 0 {
			d.ports = append(d.ports, s.portOf(n, p))
		}
	}
	if from.Firmware != "" || from.Table != nil {
		d.details = append(d.details, Node{from.GUID, from.Firmware, from.Board, from.Table})
	}
	return nil
}

func (s *Snapshot) portOf(n *dumpNode, from SnapshotPort) Port {
	p := Port{GUID: n.guidOf(from.Number), Number: from.Number, State: from.State, Best: from.Best}
	if from.Counters != nil {
		p.ReadAt = s.Taken.Add(time.Duration(from.ReadAfter) * time.Microsecond)
	}
	for i, value := range from.Counters {
		if value != 0 {
			p.Counters = append(p.Counters, Counter{s.Counters[i], value})
		}
	}
	return p
}
