package plan

import (
	"fmt"
	"strings"
)

// IPoIB has the settings of every IPoIB interface.
type IPoIB struct {
	// Mode may be empty, for [DatagramMode].
	Mode IPoIBMode `yaml:"mode"`
}

// An IPoIBMode says which transport carries IP between two interfaces.
type IPoIBMode string

// The modes.
const (
	// DatagramMode uses UD, with an MTU that fits one InfiniBand packet.
	DatagramMode IPoIBMode = "datagram"
	// ConnectedMode uses RC, with an MTU of 65520.
	ConnectedMode IPoIBMode = "connected"
)

// UnmarshalText reads a mode's name.
func (m *IPoIBMode) UnmarshalText(text []byte) error {
	mode := IPoIBMode(strings.ToLower(string(text)))
	if mode != DatagramMode && mode != ConnectedMode {
		return fmt.Errorf("%q is not an IPoIB mode: want %s or %s", text, DatagramMode, ConnectedMode)
	}
	*m = mode
	return nil
}
