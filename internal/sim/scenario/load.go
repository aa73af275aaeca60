package scenario

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/config/yamlfile"
	"github.com/softib/softib/topology"
)

// A source is the file that a scenario came from, if any.
type source struct {
	path string
	doc  *yamlfile.Document
}

// Load reads a scenario file. The files that it names are found relative to it.
func Load(path string) (*Scenario, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is Load for a file that has been read. It opens no other.
func Parse(path string, data []byte) (*Scenario, error) {
	s, err := parse(path, data)
	if err != nil {
		if _, notFabric := topology.Parse(path, data); notFabric == nil {
			return nil, fmt.Errorf("%s is a fabric and not a scenario: give it with -f", path)
		}
	}
	return s, err
}

func parse(path string, data []byte) (*Scenario, error) {
	text, err := textfile.Decode(path, data)
	if err != nil {
		return nil, err
	}
	doc, err := yamlfile.Parse(path, text)
	if err != nil {
		return nil, err
	}
	s := &Scenario{source: source{path, doc}}
	if version, _ := strconv.ParseFloat(doc.Text("version"), 64); version != formatVersion {
		return nil, textfile.Errorf(path, max(doc.Line("version"), 1), `a scenario needs the line "version: %d"`, formatVersion)
	}
	if err := doc.Decode(s); err != nil {
		return nil, err
	}
	s.Congestion.On = s.Congestion != Congestion{}
	s.Fabric = s.sibling(s.Fabric)
	for i := range s.Traffic {
		s.Traffic[i].File, s.Traffic[i].Workload = s.sibling(s.Traffic[i].File), s.sibling(s.Traffic[i].Workload)
	}
	for parameter, names := range s.Sweep {
		for i := 0; i < len(names) && (parameter == "fabric" || strings.HasSuffix(parameter, "workload")); i++ {
			names[i] = s.sibling(names[i])
		}
	}
	return s, nil
}

func isInline(fabric string) bool { return strings.Contains(fabric, "\n") }

func (s source) sibling(name string) string {
	if name == "" || isInline(name) || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(s.path), name)
}

// LoadFabric reads the scenario's fabric, as its file has it.
func (s *Scenario) LoadFabric() (*topology.Fabric, error) {
	switch {
	case s.Fabric == "":
		return topology.Default(), nil
	case isInline(s.Fabric):
		// Blank lines make its errors point into the scenario.
		return topology.Parse(s.path, []byte(strings.Repeat("\n", s.line("fabric"))+s.Fabric))
	}
	return topology.Load(s.Fabric)
}

func (s source) line(at ...any) int {
	if s.doc == nil {
		return 0
	}
	return s.doc.Line(at...)
}

// Blame gives an error the place in the file that keys and positions lead to, if there is one.
func (s source) Blame(err error, at ...any) error {
	if line := s.line(at...); err != nil && line != 0 {
		return textfile.Errorf(s.path, line, "%v", err)
	}
	return err
}

// HasInlineFabric reports whether Fabric is text, and not a path.
func (s *Scenario) HasInlineFabric() bool { return isInline(s.Fabric) }

// CheckFaults checks the faults alone, for a fabric that is already running.
func (s *Scenario) CheckFaults() error {
	for i := range s.Faults {
		if err := s.checkFault(i); err != nil {
			return err
		}
	}
	return nil
}
