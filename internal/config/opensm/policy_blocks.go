package opensm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
)

// A block is one port-group, qos-level or qos-match-rule of a QoS policy, or all of qos-ulps.
// It goes from a line NAME to a line end-NAME, and has lines of "key: value".
type block struct {
	kind   string
	line   int
	fields []blockField
}

type blockField struct {
	line       int
	key, value string
}

// blockParents has the block that each is in.
var blockParents = map[string]string{
	"port-groups": "", "qos-setup": "", "qos-levels": "", "qos-match-rules": "", "qos-ulps": "",
	"port-group": "port-groups", "qos-level": "qos-levels", "qos-match-rule": "qos-match-rules",
}

// readBlocks splits a policy into its blocks. After an error, p.line is where it is.
func (p *policyReader) readBlocks(text string) ([]*block, error) {
	var all []*block
	open := []*block{{}}
	var continued *blockField // a list that ended its line with a comma
	for number, line := range configLines(text) {
		inner, word := open[len(open)-1], strings.ToLower(line)
		parent, starts := blockParents[word]
		key, value, isField := strings.Cut(line, ":")
		previous := continued
		continued = nil
		switch p.line = number; {
		case (starts || word == "end-"+inner.kind) && word != line:
			return nil, rejection{textfile.Quote(line) + " must be in lower case"}
		case word == "end-"+inner.kind && inner.kind != "":
			open = open[:len(open)-1]
		case inner.kind == "qos-setup":
		case starts && parent == inner.kind:
			b := &block{kind: word, line: number}
			all, open = append(all, b), append(open, b)
		case isField && (blockParents[inner.kind] != "" || inner.kind == "qos-ulps"):
			inner.fields = append(inner.fields, blockField{number, strings.TrimSpace(key), strings.TrimSpace(value)})
			continued = inner.lastIfContinued()
		case previous != nil:
			inner.fields = append(inner.fields, blockField{number, previous.key, line})
			continued = inner.lastIfContinued()
		case inner.kind == "":
			return nil, fmt.Errorf("want port-groups, qos-levels, qos-match-rules or qos-ulps, not %s", textfile.Quote(line))
		default:
			return nil, fmt.Errorf("%s does not belong in the %s of line %d: correct it, or add end-%[2]s", textfile.Quote(line), inner.kind, inner.line)
		}
	}
	if inner := open[len(open)-1]; inner.kind != "" {
		p.line = inner.line
		return nil, fmt.Errorf("this %s has no end-%[1]s: is the file cut off?", inner.kind)
	}
	return all, nil
}

func (b *block) lastIfContinued() *blockField {
	if f := b.fields[len(b.fields)-1]; strings.HasSuffix(f.value, ",") {
		return &f
	}
	return nil
}

// singleKeys may be given only once in a block.
var singleKeys = []string{"name", "use", "sl", "mtu-limit", "rate-limit", "packet-life", "qos-level-name"}

// apply gives each field to the setter of its key, and requires some of the keys.
func (p *policyReader) apply(b *block, setters map[string]setter, required ...string) error {
	seen := make(map[string]bool)
	for _, f := range b.fields {
		set := setters[f.key]
		switch p.line = f.line; {
		case seen[f.key] && slices.Contains(singleKeys, f.key):
			return rejection{fmt.Sprintf("this %s has %s twice", b.kind, f.key)}
		case f.key == "use": // a comment
		case set == nil:
			return rejection{fmt.Sprintf("a %s has no key %s", b.kind, textfile.Quote(f.key))}
		default:
			if err := set(f.value); err != nil {
				return fmt.Errorf("%s: %w", f.key, err)
			}
		}
		seen[f.key] = true
	}
	p.line = b.line
	for _, key := range required {
		if !seen[key] {
			return rejection{fmt.Sprintf(`this %s needs a line "%s: ..."`, b.kind, key)}
		}
	}
	return nil
}

// parseText reads a name as OpenSM does: it drops the quotes, and any space that is outside them.
func parseText(value string) string {
	parts := strings.Split(value, `"`)
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.Join(strings.Fields(parts[i]), "")
	}
	return strings.TrimSpace(strings.Join(parts, ""))
}

func storeText(field *string) setter {
	return func(value string) error {
		*field = parseText(value)
		return nil
	}
}
