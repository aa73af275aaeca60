package topology

import (
	"regexp"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
)

// A Warning tells of something in a file that was read, but perhaps not as its author meant.
type Warning struct {
	File string `json:"file"`
	// Line is 0 if the warning is about the whole file.
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// String returns the warning as FILE:LINE: MESSAGE.
func (w Warning) String() string { return (*textfile.Problem)(&w).Error() }

// Load reads a fabric from a file in any format that [Parse] knows. Files that it
// names are found relative to it.
func Load(path string) (*Fabric, error) { return source{name: path, disk: true}.load() }

// Parse reads softib's YAML, the output of ibnetdiscover with or without -p, or an
// ibsim net file, and tells them apart by content. The fabric is valid. An error
// starts with name and the line. Parse opens no file, so data cannot refer to any.
func Parse(name string, data []byte) (*Fabric, error) { return source{name: name}.parse(data) }

// maxDepth is how deep files may name files.
const maxDepth = 8

// A source is a file being read.
type source struct {
	name  string
	disk  bool // whether it may name other files
	depth int  // of imports
}

func (s source) load() (*Fabric, error) {
	data, err := textfile.Read(s.name)
	if err != nil {
		return nil, err
	}
	return s.parse(data)
}

var (
	yamlStart = regexp.MustCompile(`^(\{\s*($|["'a-z])|["']?(version|import|hosts|switches|links|leaf-spine|fat-tree|rail|torus|dragonfly)["']?\s*:)`)
	netStart  = regexp.MustCompile(`^(Switch|Ca|Hca|Rt)[\s\xa0]*\d+[\s\xa0]*["“]|^(vendid|switchguid|caguid)=0x|^include\s*["“]`)
	portStart = regexp.MustCompile(`^(SW|CA|RT)\s+\d+\s+\d+\s+0x`)
)

func (s source) parse(data []byte) (*Fabric, error) {
	text, err := textfile.Decode(s.name, data)
	if err != nil {
		return nil, err
	}
	// A line of a dump decides at once. A banner before it can look like YAML.
	isYAML, empty := false, true
	for _, line := range textfile.Lines(text) {
		if line = withoutTerminalCodes(line); line == "" {
			continue
		}
		empty = false
		switch candidate := strings.IndexByte("SCHRvsci", line[0]) >= 0; {
		case candidate && netStart.MatchString(line):
			return s.readNet(text)
		case candidate && portStart.MatchString(line):
			return readPortList(s.name, text)
		}
		isYAML = isYAML || yamlStart.MatchString(line)
	}
	switch {
	case isYAML:
		return s.readYAML(text)
	case empty:
		return nil, textfile.Errorf(s.name, 0, "the file is empty")
	}
	return nil, textfile.Errorf(s.name, 0, `this is not a fabric: want YAML with "version: %d", `+
		"the output of ibnetdiscover or ibnetdiscover -p, or an ibsim net file", formatVersion)
}

// terminalCodes matches colours, cursor movements, window titles and a pager's prompt.
var terminalCodes = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\a]*\a|\x1b[=>]|\x08|--More--(\(\d+%\))?`)

func withoutTerminalCodes(line string) string {
	if strings.IndexByte(line, '\x1b') < 0 && !strings.HasPrefix(line, "--More--") {
		return line
	}
	return strings.TrimSpace(terminalCodes.ReplaceAllString(line, ""))
}

// withoutTypography undoes what a word processor or a web page does to a pasted dump.
func withoutTypography(text string) string {
	for _, pair := range [...][2]string{{"\u00a0", " "}, {"“", `"`}, {"”", `"`}, {"‘", "'"}, {"’", "'"}, {"–", "-"}, {"—", "-"}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}
