package cli

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// softib runs a command line in this process, with no fabric to talk to.
func softib(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Setenv("SOFTIB_DIR", filepath.Join(t.TempDir(), "none"))
	var out, errs strings.Builder
	return execute(t.Context(), args, &out, &errs), out.String(), errs.String()
}

// parse does all that comes before a command runs.
func parse(args []string) error {
	root := Commands()
	root.SetOut(io.Discard)
	root.SetErr(io.Discard)
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return explainFlagError(cmd, err)
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		eachCommand(sub, visit)
	}
}

var mistakes = map[string]string{
	"stats":                          "did you mean status",
	"stats --json":                   "did you mean status",
	"link dwn leaf1 --json":          "did you mean down",
	"help lnk":                       "did you mean link",
	"completion csh":                 `unknown command "csh"`,
	"exec -- ls":                     "name a host",
	"exec node1 -x ls":               "unknown shorthand flag",
	"exec -t node1 -T":               "not both",
	"--json hosts":                   "flags go after its name",
	"exec -t -T node1":               "--tty or --no-tty, not both",
	"link down":                      "missing NODE[:PORT]\nUsage: softib link down NODE[:PORT]...",
	"link degrade leaf1":             "give --width, --speed or --ber",
	"trace":                          "missing FROM and TO",
	"trace a b c":                    `unexpected argument "c"`,
	"up cluster.topo":                "a fabric file goes after -f",
	"up --quickly":                   "unknown flag: --quickly\n",
	"up --isolat":                    "did you mean --isolate?",
	"up --file=":                     "name is empty",
	"up --listen :1":                 "need --part",
	"doctor --file=":                 "name is empty",
	"doctor --system -f x":           "not both",
	"capture --at node1":             "missing -w FILE",
	"capture --at a -w b --format c": "one of pcapng, pcap",
	"design rail":                    "missing --nodes N",
	"design --nodes 1,000":           "want a whole number",
	"why -n -1":                      "not negative",
	"why --kind drops":               "did you mean drop?",
	"sm start a --priority 300":      "from 0 to 15",
	"fault drop node1 --rate 2":      "from 0 to 1",
	"fault drop node1 --rate NaN":    "must be a number",
	"fault delay node1 --by 5":       "with its unit",
	"sim --csv a --html ./a":         "named twice",
}

func TestMistakesInTheCommandLine(t *testing.T) {
	for line, want := range mistakes {
		if status, stdout, stderr := softib(t, strings.Fields(line)...); status != statusUsage || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("softib %s: status %d, and %q; want %q", line, status, stdout+stderr, want)
		}
	}
}

func TestALeadingZeroIsNotOctal(t *testing.T) {
	for text, want := range map[string]int{"010": 10, "0x10": 16} {
		var design struct{ Nodes int }
		_, stdout, stderr := softib(t, "design", "--json", "--nodes", text)
		if err := json.Unmarshal([]byte(stdout), &design); err != nil || design.Nodes != want {
			t.Errorf("--nodes %q gives %d nodes, and not %d: %s", text, design.Nodes, want, stderr)
		}
	}
}

func TestExamplesInTheHelpAreAccepted(t *testing.T) {
	example, seen := regexp.MustCompile(`softib ([^|&;#>)\n]*)`), 0
	eachCommand(Commands(), func(cmd *cobra.Command) {
		for _, m := range example.FindAllStringSubmatch(cmd.Example, -1) {
			seen++
			if err := parse(strings.Fields(m[1])); err != nil {
				t.Errorf("%s: %v", m[0], err)
			}
		}
	})
	if seen < 50 {
		t.Errorf("only %d examples were found", seen)
	}
}

func TestCommandsAreAlike(t *testing.T) {
	// These print a program's output, a log or a script, and no result of their own.
	noResult := []string{"exec", "run", "mpirun", "help", "bash", "zsh", "fish", "powershell"}
	eachCommand(Commands(), func(cmd *cobra.Command) {
		if !cmd.HasSubCommands() && !slices.Contains(noResult, cmd.Name()) && cmd.Flags().Lookup("json") == nil {
			t.Errorf("%s has no --json", cmd.CommandPath())
		}
		if cmd.Parent() == cmd.Root() && cmd.GroupID == "" && !slices.Contains([]string{"help", "completion", "version"}, cmd.Name()) {
			t.Errorf("%s has no topic in the main help: add it with registerTop", cmd.CommandPath())
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if placeholder, _ := pflag.UnquoteUsage(f); placeholder != strings.ToUpper(placeholder) {
				t.Errorf("%s shows the value of --%s as %q: name it in capitals", cmd.CommandPath(), f.Name, placeholder)
			}
		})
	})
}

func FuzzCommandLine(f *testing.F) {
	for line := range mistakes {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if err := parse(strings.Split(line, " ")); err != nil && strings.ContainsAny(safeLines(err.Error()), "\x1b\r\x00") {
			t.Errorf("%q can control a terminal", err)
		}
	})
}

func FuzzPartFlags(f *testing.F) {
	f.Add("2/3", "a,[::1]:7,c:9")
	f.Fuzz(func(t *testing.T, part, peers string) {
		o, err := (&partFlags{part: part, peers: strings.Split(peers, ",")}).given()
		if err == nil && (o.Part < 0 || o.Part >= len(o.Peers)) {
			t.Errorf("part %d of %q", o.Part, o.Peers)
		}
	})
}

func TestAnOutputNeverReplacesAnInput(t *testing.T) {
	const text = "version: 1\nhosts: [a, b]\nlinks: [a b]\n"
	t.Chdir(t.TempDir())
	if err := os.WriteFile("in", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		"topo convert in -o ./in", "sim in --csv in", "sim -f in --html in", "sim --flows in --csv in",
		"sm check -f in --save in", "design --nodes 2 --prices in --bill in",
	} {
		status, _, stderr := softib(t, strings.Fields(line)...)
		if now, _ := os.ReadFile("in"); status == 0 || string(now) != text {
			t.Fatalf("softib %s: status %d, %s, and the file holds %q", line, status, stderr, now)
		}
	}
}

func TestAConvertedFileAsJSON(t *testing.T) {
	t.Chdir(t.TempDir())
	var printed, written document
	_, plain, _ := softib(t, "topo", "convert", "--to", "DOT")
	_, first, _ := softib(t, "topo", "convert", "--to", "dot", "--json")
	_, second, _ := softib(t, "topo", "convert", "--to", "dot", "--json", "-o", "out")
	if json.Unmarshal([]byte(first), &printed) != nil || json.Unmarshal([]byte(second), &written) != nil {
		t.Fatalf("it printed %s and %s", first, second)
	}
	file, _ := os.ReadFile("out")
	if plain == "" || printed != (document{"dot", "", plain}) || written != (document{"dot", "out", ""}) || string(file) != plain {
		t.Errorf("it printed %s and %s, and wrote %s", first, second, file)
	}
}
