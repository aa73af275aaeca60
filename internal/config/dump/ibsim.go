package dump

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// maxIncludes is how many times, in all, a net file and those under it may include one.
const maxIncludes = 50_000

// ibsim holds the state of the statements that only ibsim's files have. With them, a chassis
// is described once and used many times:
//
//	module="left"                 later names are "left#NAME", and aliases "left@NAME"
//	include "chassis"             has lines such as: @[13] "front1"
//	[1] "left@front1"             a cable to that alias
//	do Link "left@front2" "right@front2"
type ibsim struct {
	module   string
	extended ib.Speed // from extspeed=
	aliases  map[string]cableLine
	joins    []join

	nesting, includes, includedBytes int

	// A node with no GUID takes that of its kind's counter, which starts at the base.
	bases, counters map[plan.Kind]ib.GUID
	proposed        map[*dumpNode]ib.GUID
}

// A join is a cable that only one line lists. Its aliases may be defined later.
type join struct {
	line      int
	near, far reference
	rate      ib.Rate
}

// A reference is an alias, or else a port.
type reference struct {
	alias string
	at    plan.Endpoint
}

var guidKeys = map[string]plan.Kind{
	"switchguid": plan.Switch, "switchguids": plan.Switch, "caguid": plan.Adapter, "hcaguid": plan.Adapter, "hcaguids": plan.Adapter,
	"rtguid": plan.Router, "routerguid": plan.Router,
}

func newIbsim() ibsim {
	first := func() map[plan.Kind]ib.GUID {
		return map[plan.Kind]ib.GUID{plan.Adapter: 0x100000, plan.Switch: 0x200000}
	}
	return ibsim{aliases: make(map[string]cableLine), bases: first(), counters: first(), proposed: make(map[*dumpNode]ib.GUID)}
}

func includedName(line string) (string, bool) {
	c := textfile.Cursor(line)
	if !c.Take("include") {
		return "", false
	}
	return c.Between('"', '"')
}

// include reads the file that a line of s names. It looks beside s, and then, as ibsim
// does, in the working directory.
func (r *netReader) include(s textfile.Source, number int, name string) error {
	at := r.lines
	if r.includes++; r.nesting == textfile.MaxNesting {
		return r.Errorf(at, "includes go more than %d deep: does a file include itself?", textfile.MaxNesting)
	} else if r.includes > maxIncludes {
		return r.Errorf(at, "there are more than the limit of %d includes", maxIncludes)
	}
	path, err := s.Sibling(name)
	if err != nil {
		return r.Errorf(at, "%v", err)
	}
	data, err := textfile.Read(path)
	if errors.Is(err, os.ErrNotExist) {
		if here, err2 := textfile.Read(name); err2 == nil {
			path, data, err = name, here, nil
		}
	}
	var text string
	if err == nil {
		text, err = textfile.Decode(path, data)
	}
	if err != nil {
		return r.Errorf(at, "%v", err)
	}
	if r.includedBytes += max(len(text), len(data)); r.includedBytes > textfile.MaxSize {
		return r.Errorf(at, "the included files are together larger than the limit of %d MiB", textfile.MaxSize>>20)
	}
	r.Continue(at+1, at, path)
	r.nesting++
	err = r.read(textfile.Source{Name: path, OnDisk: true}, text)
	r.nesting--
	r.Continue(r.lines+1, r.lines-number, s.Name)
	return err
}

func (r *netReader) enterModule(c textfile.Cursor) error {
	const longest = 64
	name, ok := c.Between('"', '"')
	if !ok || len(name) > longest {
		return fmt.Errorf(`want a name of at most %d bytes in quotes, as in module="rack1"`, longest)
	}
	r.module = name
	return nil
}

func (r *netReader) aliasName(id string) string {
	if id[0] == '@' {
		return r.module + id
	}
	return id
}

// defineAlias reads what follows the @ of an alias line.
func (r *netReader) defineAlias(number int, c textfile.Cursor) error {
	port, _, err := portAndGUID(&c)
	name, named := c.Between('"', '"')
	if err != nil || !named || name == "" || r.current == nil {
		return errors.New(`want a port and a name for it, in the record of a node, as in @[13] "front1"`)
	}
	name = r.aliasName("@" + name)
	if first, defined := r.aliases[name]; defined {
		return fmt.Errorf("the alias %s is already defined on %s: rename one, or put it in another module", textfile.Quote(name), r.Cite(first.line))
	}
	if len(r.aliases) == plan.MaxFabricPorts {
		return plan.ErrTooManyPorts
	}
	rate, err := r.rate(number, c)
	r.aliases[name] = cableLine{line: number, near: plan.Endpoint{Node: r.current.index, Port: port}, rate: rate}
	return err
}

// command takes what follows "do". Only Link describes the fabric.
func (r *netReader) command(number int, c textfile.Cursor) error {
	whole := strings.TrimSpace(string(c))
	if !slices.Contains([]string{"l", "li", "lin", "link"}, strings.ToLower(c.Word())) {
		r.Warn(number, "of ibsim's commands only Link is run, and not %s", textfile.Quote(whole))
		return nil
	}
	var ends [2]reference
	for i := range ends {
		id, ok := c.Between('"', '"')
		if ok && strings.Contains(id, "@") {
			ends[i].alias = r.aliasName(id)
			continue
		}
		port, _, err := portAndGUID(&c)
		if !ok || err != nil {
			return errors.New(`want two ports or aliases, as in do Link "left"[1] "right@front1"`)
		}
		n, err := r.node(id, number)
		if err != nil {
			return err
		}
		ends[i].at = plan.Endpoint{Node: n.index, Port: port}
	}
	rate, err := r.rate(number, "")
	r.joins = append(r.joins, join{number, ends[0], ends[1], rate})
	return err
}

// joinAliases lists each join from both of its ends.
func (r *netReader) joinAliases() error {
	for _, j := range r.joins {
		var ends [2]cableLine
		for i, ref := range [...]reference{j.near, j.far} {
			defined, ok := r.aliases[ref.alias]
			if !ok && ref.alias != "" {
				return r.Errorf(j.line, `no port has the alias %s: correct it, or add a line such as @[1] "name" to a node of that module`, textfile.Quote(ref.alias))
			}
			ends[i] = cableLine{line: j.line, near: cmp.Or(defined.near, ref.at), rate: cmp.Or(defined.rate, j.rate)}
		}
		ends[0].far, ends[1].far = ends[1].near, ends[0].near
		r.cableLines = append(r.cableLines, ends[:]...)
	}
	return nil
}

// moveGUIDs reads the offset from the base in "hcaguids+0x100".
func (r *netReader) moveGUIDs(kind plan.Kind, c textfile.Cursor) error {
	word := c.Word()
	offset, err := strconv.ParseUint(word, 0, 64)
	if err != nil {
		return fmt.Errorf("%s is not a number to add to the base GUID", textfile.Quote(word))
	}
	r.counters[kind] = r.bases[kind] + ib.GUID(offset)
	return nil
}

// proposeGUID numbers a node that has no GUID as ibsim does, so that other files which name
// those GUIDs still apply.
func (r *netReader) proposeGUID(n *dumpNode) {
	if next := r.counters[n.Kind]; next != 0 {
		if n.GUID == 0 {
			r.proposed[n] = next
		}
		r.counters[n.Kind] += ib.GUID(plan.EndPortSlots(&n.Node))
	}
}

// assignProposedGUIDs gives nodes the GUIDs that were proposed, except any that the file uses itself.
func (r *netReader) assignProposedGUIDs() {
	if len(r.proposed) == 0 {
		return
	}
	taken := make(map[ib.GUID]bool, len(r.nodes))
	for _, n := range r.nodes {
		taken[n.GUID] = true
		for _, fact := range n.portGUIDs {
			taken[fact.value] = true
		}
	}
	for _, n := range r.nodes {
		if g := r.proposed[n]; !taken[g] {
			n.GUID, taken[g] = g, true
		}
	}
}
