package fabricfile

import (
	"errors"
	"reflect"
	"strings"

	"github.com/softib/softib/internal/config/generate"
	"github.com/softib/softib/internal/config/opensm"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// The versions of the YAML form. The second only adds keys, so a file is written as the first unless it needs them.
const (
	formatVersion = 1
	latestVersion = 2
)

// A fabricFile is the YAML form. It starts from a generator, an import or nothing,
// and adds the nodes and links that it lists.
type fabricFile struct {
	Version int `yaml:"version"`
	// Rate is that of links that give none.
	Rate ib.Rate `yaml:"rate"`
	// Model is that of hosts' adapters that give none.
	Model *plan.Model `yaml:"model"`

	Import    string              `yaml:"import"`
	LeafSpine *generate.LeafSpine `yaml:"leaf-spine"`
	FatTree   *generate.FatTree   `yaml:"fat-tree"`
	Rail      *generate.Rail      `yaml:"rail"`
	Torus     *generate.Torus     `yaml:"torus"`
	Dragonfly *generate.Dragonfly `yaml:"dragonfly"`

	Switches []nodeEntry `yaml:"switches"`
	Routers  []nodeEntry `yaml:"routers"`
	Hosts    []hostEntry `yaml:"hosts"`
	// Adapters belong to no host.
	Adapters []nodeEntry `yaml:"adapters"`
	Links    []linkEntry `yaml:"links"`

	// OpenSM is read first, and the sections are laid over it.
	OpenSM opensm.Files `yaml:"opensm"`
	plan.Sections
}

// A nodeEntry is one node, or several if its name has a range. Its short form is the name.
type nodeEntry struct {
	Name          string      `yaml:"name"`
	Ports         int         `yaml:"ports"`
	GUID          ib.GUID     `yaml:"guid"`
	SystemGUID    ib.GUID     `yaml:"system-guid"`
	PortGUIDs     []ib.GUID   `yaml:"port-guids"`
	Description   *string     `yaml:"description"`
	VendorID      *plan.Hex   `yaml:"vendor-id"`
	DeviceID      plan.Hex    `yaml:"device-id"`
	Model         *plan.Model `yaml:"model"`
	EnhancedPort0 bool        `yaml:"enhanced-port0"`
	LIDs          []uint16    `yaml:"lids"`
	LMC           uint8       `yaml:"lmc"`
}

func (e *nodeEntry) UnmarshalText(text []byte) error {
	e.Name = string(text)
	return nil
}

func (e nodeEntry) Short() (string, bool) {
	return e.Name, reflect.DeepEqual(e, nodeEntry{Name: e.Name})
}

// A hostEntry is one host or a range of them. Its short form is the name.
type hostEntry struct {
	Name     string      `yaml:"name"`
	Adapters []nodeEntry `yaml:"adapters"`
}

func (e *hostEntry) UnmarshalText(text []byte) error {
	e.Name = string(text)
	return nil
}

func (e hostEntry) Short() (string, bool) { return e.Name, e.Adapters == nil }

// A linkEntry is one cable or a set of them. Its short form is "FROM TO [RATE]".
type linkEntry struct {
	From string `yaml:"from"`
	To   string `yaml:"to"`
	// Mesh joins each of From to each of To, where otherwise they pair up in order.
	Mesh bool `yaml:"mesh"`
	// Count is the number of cables between each pair.
	Count int        `yaml:"count"`
	Rate  ib.Rate    `yaml:"rate"`
	MTU   int        `yaml:"mtu"`
	Lanes int        `yaml:"lanes"`
	Cable plan.Cable `yaml:"cable"`
	plan.LinkState
}

func (e *linkEntry) UnmarshalText(text []byte) (err error) {
	words := strings.Fields(string(text))
	if len(words) < 2 {
		return errors.New(`want two ends and perhaps a rate, as in "node1 leaf1:3 4xEDR"`)
	}
	if e.From, e.To = words[0], words[1]; len(words) > 2 {
		e.Rate, err = ib.ParseRate(strings.Join(words[2:], " "))
	}
	return err
}

func (e linkEntry) Short() (string, bool) {
	text := e.From + " " + e.To
	ok := e == linkEntry{From: e.From, To: e.To, Rate: e.Rate} && len(strings.Fields(text)) == 2
	if e.Rate != (ib.Rate{}) {
		text += " " + e.Rate.String()
	}
	return text, ok
}
