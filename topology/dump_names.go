package topology

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
)

var (
	// vendorText matches descriptions that firmware gives every unit of a model.
	vendorText = regexp.MustCompile(`(?i)^(MT\d{4,5} |localhost\b|unknown$)|\b(technologies|connectx|infinihost|infiniscale)|^(mellanox|nvidia|qlogic|voltaire|intel)( |$)`)
	// deviceName matches what drivers and rdma-ndd call an adapter.
	deviceName = regexp.MustCompile(`^(HCA-\d+|(mlx\d_|hfi1_|mthca|qib|ipath|ib[ops]|` + devicePrefix + `)\d\w*)$`)
)

// nameNodes names nodes after their descriptions. Where that gives no name, or one
// that is not unique, the name comes from the GUID.
func (d *dump) nameNodes() {
	uses := make(map[string]int, len(d.nodes))
	hosts := make(map[string]bool)
	for _, n := range d.nodes {
		n.Description = clipDescription(n.Description)
		if n.nameFrom(n.Description); n.Name == "" || n.Kind == Adapter && clipDescription(n.known) != n.Description {
			n.nameFrom(n.known)
		}
		if n.Name == "" && !guidID.MatchString(n.id) {
			n.nameFrom(asName(n.id))
		}
		uses[n.Name]++
		hosts[n.Host] = true
	}
	for _, n := range d.nodes {
		if n.Name == "" || uses[n.Name] > 1 || hosts[n.Name] {
			n.GUID = cmp.Or(n.GUID, guidFor(n.id))
			n.nameFromGUID()
		}
	}
}

func (n *Node) nameFrom(description string) {
	if n.Kind != Adapter {
		if name := switchName(strings.TrimSpace(description)); textfile.IsPlainName(name) {
			n.Name = name
		}
		return
	}
	words := strings.Fields(description)
	switch {
	case len(words) == 0 || !textfile.IsPlainName(words[0]) || deviceName.MatchString(words[0]):
	case len(words) > 1 && deviceName.MatchString(words[1]) && textfile.IsPlainName(words[1]) && !strings.HasPrefix(words[0], "localhost"):
		n.place(words[0], words[1])
	case len(words) > 2 || vendorText.MatchString(description):
	case len(words) == 1:
		n.place(words[0], DefaultDevice)
	case textfile.IsPlainName(words[1]):
		n.place(words[0], words[1])
	}
}

func (n *Node) place(host, device string) { n.Name, n.Host, n.Device = host+"/"+device, host, device }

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

func (n *Node) nameFromGUID() {
	digits := fmt.Sprintf("%016x", uint64(n.GUID))
	switch {
	case n.Kind != Adapter:
		n.Name = n.Kind.String() + "-" + digits
	case strings.Contains(n.Description, "Aggregation Node"):
		n.Name = "aggregation-" + digits
	default:
		n.place("host-"+digits, DefaultDevice)
	}
}

// asName replaces each run of characters that a name cannot have with a hyphen.
func asName(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !textfile.IsNameChar(r) }), "-")
}
