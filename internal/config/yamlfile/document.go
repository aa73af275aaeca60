package yamlfile

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/softib/softib/internal/config/textfile"
)

// Limits of one document. Values are counted with aliases expanded.
const (
	MaxSize   = 32 << 20
	MaxDepth  = 32
	MaxValues = 2_000_000
	// MaxBracketed is the most values in one [ ] or { }, whose tokens the parser may hold all at once.
	MaxBracketed = 250_000
)

// A Document is a parsed file.
type Document struct {
	name string
	root *yaml.Node
}

// Parse parses text from [textfile.Decode]. The name is used in errors.
func Parse(name, text string) (*Document, error) {
	if len(text) > MaxSize {
		return nil, textfile.Errorf(name, 0, "the file is larger than the limit of %d MiB for YAML", MaxSize>>20)
	}
	d := &Document{name: name}
	if err := d.estimate(text); err != nil {
		return nil, err
	}
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		text = fence.ReplaceAllString(text, "")
	}
	parser := yaml.NewDecoder(strings.NewReader(strings.ReplaceAll(text, "\u00a0", " ")))
	for {
		var n yaml.Node
		err := parser.Decode(&n)
		switch {
		case errors.Is(err, io.EOF) && d.root == nil:
			return nil, textfile.Errorf(name, 0, "the file is empty")
		case errors.Is(err, io.EOF):
			budget := MaxValues
			return d, d.measure(d.root, 0, &budget)
		case err != nil:
			return nil, syntaxError(name, text, err)
		case len(n.Content) == 0 || isNull(n.Content[0]):
		case d.root != nil:
			return nil, textfile.Errorf(name, n.Line, "a second YAML document starts here: keep one in a file")
		default:
			d.root = n.Content[0]
		}
	}
}

// fence matches the marks around a block that was copied from Markdown.
var fence = regexp.MustCompile("(?m)^```.*")

func (d *Document) tooMany(line int) error {
	return textfile.Errorf(d.name, line, "the file has more than the limit of %d values, with its aliases expanded", MaxValues)
}

// measure enforces the limits, which also ends an alias that contains itself.
func (d *Document) measure(n *yaml.Node, depth int, budget *int) error {
	const bytesPerValue = 64 // a long scalar costs more each time an alias repeats it
	if depth > MaxDepth {
		return textfile.Errorf(d.name, n.Line, "values are nested deeper than the limit of %d", MaxDepth)
	}
	if *budget -= 1 + len(resolve(n).Value)/bytesPerValue; *budget < 0 {
		return d.tooMany(n.Line)
	}
	for _, child := range resolve(n).Content {
		if err := d.measure(child, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

var bareRange = regexp.MustCompile(`[\[{].*[\w:]\[\d`)

func syntaxError(name, text string, err error) error {
	var syntax *yaml.LoadError
	if !errors.As(err, &syntax) {
		return textfile.Errorf(name, 0, "not valid YAML: %v", err)
	}
	hint, number := "", 0
	for line := range strings.Lines(text) {
		if number++; number != syntax.Mark.Line {
			continue
		}
		if strings.HasPrefix(strings.TrimLeft(line, " "), "\t") {
			hint = ": indent with spaces, not tabs"
		} else if bareRange.MatchString(line) {
			hint = `: inside [ ] or { }, put a range in quotes, as in ["node[1-4]"]`
		}
	}
	return textfile.Errorf(name, min(syntax.Mark.Line, number), "not valid YAML: %s%s", syntax.Message, hint)
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// Line returns the line of the value that keys (strings) and positions (ints) lead
// to, or of the last one on the way that exists. It is 0 if none does.
func (d *Document) Line(path ...any) int {
	n, line := d.root, 0
	for _, step := range path {
		var at int
		if n, at = child(resolve(n), step); n == nil {
			break
		}
		line = at
	}
	return line
}

// Text returns the scalar under a top-level key, or "".
func (d *Document) Text(key string) string {
	if n, _ := child(d.root, key); n != nil {
		return resolve(n).Value
	}
	return ""
}

func child(n *yaml.Node, step any) (*yaml.Node, int) {
	if i, ok := step.(int); ok {
		if n.Kind == yaml.SequenceNode && i < len(n.Content) {
			return n.Content[i], n.Content[i].Line
		}
		return n, n.Line
	}
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == step {
			return n.Content[i+1], n.Content[i].Line
		}
	}
	return nil, 0
}
