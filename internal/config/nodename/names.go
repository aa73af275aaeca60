package nodename

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
)

var (
	// vendorText matches descriptions that firmware gives every unit of a model.
	vendorText = lazyregexp.New(`(?i)^(MT\d{4,5} |localhost\b|unknown$)|\b(technologies|connectx|infinihost|infiniscale)|^(mellanox|nvidia|qlogic|voltaire|intel)( |$)`)
	// deviceName matches what drivers and rdma-ndd call an adapter.
	deviceName = lazyregexp.New(`^(HCA-\d+|(mlx\d_|hfi1_|mthca|qib|ipath|ib[ops]|` + plan.DevicePrefix + `)\d\w*)$`)
)

// FromDescription names a node after a description, if that holds a usable name.
func FromDescription(n *plan.Node, description string) {
	if n.Kind != plan.Adapter {
		if name := switchName(strings.TrimSpace(description)); textfile.IsPlainName(name) {
			n.Name = name
		}
		return
	}
	words := strings.Fields(description)
	switch {
	case len(words) == 0 || !textfile.IsPlainName(words[0]) || deviceName().MatchString(words[0]):
	case len(words) > 1 && deviceName().MatchString(words[1]) && textfile.IsPlainName(words[1]) && !strings.HasPrefix(words[0], "localhost"):
		place(n, words[0], words[1])
	case len(words) > 2 || vendorText().MatchString(description):
	case len(words) == 1:
		place(n, words[0], plan.DefaultDevice)
	case textfile.IsPlainName(words[1]):
		place(n, words[0], words[1])
	}
}

func place(n *plan.Node, host, device string) {
	n.Name, n.Host, n.Device = host+"/"+device, host, device
}

// switchName takes the name out of a managed switch's "MF0;name:MODEL/U1". In a
// director, "MF0;name:MODEL/L01/U1", the slot and the chip are part of it.
func switchName(description string) string {
	_, managed, ok := strings.Cut(description, ";")
	name, model, ok2 := strings.Cut(managed, ":")
	if !ok || !ok2 {
		return description
	}
	if _, slot, _ := strings.Cut(model, "/"); slot != "" && slot != "U1" {
		return name + "-" + strings.ReplaceAll(slot, "/", "-")
	}
	return name
}

// FromGUID names a node after its kind and its GUID.
func FromGUID(n *plan.Node) {
	digits := fmt.Sprintf("%016x", uint64(n.GUID))
	switch {
	case n.Kind != plan.Adapter:
		n.Name = n.Kind.String() + "-" + digits
	case strings.Contains(n.Description, "Aggregation Node"):
		n.Name = "aggregation-" + digits
	default:
		place(n, "host-"+digits, plan.DefaultDevice)
	}
}

// FromMap gives a node the name that a node name map has for it.
func FromMap(n *plan.Node, name string) {
	renamed := plan.Node{Kind: n.Kind}
	FromDescription(&renamed, name)
	switch {
	case n.Host == "":
		n.Name = cmp.Or(textfile.ToPlainName(switchName(name)), n.Name)
	case renamed.Name == "":
		place(n, textfile.ToPlainName(name), n.Device)
	case len(strings.Fields(name)) == 1:
		place(n, renamed.Host, n.Device)
	default:
		place(n, renamed.Host, renamed.Device)
	}
}
