package opensm

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A partitionsReader reads partitions.conf, whose entries may span lines:
//
//	storage=0x0010, ipoib, mtu=5, defmember=full : 0x0002c9030004e939, ALL_CAS=limited ;
type partitionsReader struct {
	*openSMReader
	index   *plan.Index
	line    int
	entries []*partitionEntry
	byKey   map[ib.PKey]*partitionEntry
	// open is the entry that has not had its semicolon, since line opened.
	open       *partitionEntry
	opened     int
	definition string // text of a definition that has not had its colon
	usual      membership
}

type partitionEntry struct {
	plan.Partition
	members []member
}

type member struct {
	name string
	membership
	line int
}

type membership int

const (
	limited membership = iota
	full
	both
)

func (r *openSMReader) readPartitions(text string) error {
	p := &partitionsReader{openSMReader: r, index: plan.NewIndex(r.Fabric), byKey: make(map[ib.PKey]*partitionEntry)}
	for number, line := range configLines(text) {
		p.line = number
		for piece := range strings.SplitAfterSeq(line, ";") {
			if err := p.piece(strings.CutSuffix(strings.TrimSpace(piece), ";")); err != nil {
				return r.Errorf(number, "%v", err)
			}
		}
	}
	if p.definition != "" {
		return r.Errorf(p.opened, "%v", errNoColon)
	}
	if p.open != nil {
		r.Warn(p.opened, "this partition does not end with a semicolon: is the file cut off?")
	}
	// A file with no entries still makes all ports limited members of the default partition.
	r.Partitions = nil
	if len(p.entries) == 0 {
		r.Warn(0, "the file has no partitions, so hosts are limited members of the default one and cannot reach each other")
		r.Partitions = []plan.Partition{{Name: "Default", PKey: plan.DefaultPKey, Limited: []string{plan.EveryPort}}}
	}
	listed := 0
	for _, e := range p.entries {
		p.sortMembers(e)
		if listed += len(e.Limited) + len(e.Full) + len(e.Both); listed > plan.MaxSelected {
			return r.Errorf(0, "the partitions name more than the limit of %d ports in all", plan.MaxSelected)
		}
		r.Partitions = append(r.Partitions, e.Partition)
	}
	return nil
}

var errNoColon = errors.New("want a colon between a partition and its members, as in Default=0x7fff, ipoib : ALL=full ;")

// piece reads the part of a line up to a semicolon or its end.
func (p *partitionsReader) piece(text string, ended bool) error {
	if p.open == nil {
		if p.definition == "" {
			p.opened = p.line
		}
		head, rest, complete := strings.Cut(text, ":")
		if p.definition = strings.TrimSpace(p.definition + " " + head); !complete {
			if ended && p.definition != "" || len(p.definition) > 1<<12 {
				return errNoColon
			}
			return nil
		}
		if err := p.define(p.definition); err != nil {
			return err
		}
		p.definition, text = "", rest
	}
	err := p.properties(text)
	if ended {
		p.open = nil
	}
	return err
}

func cutSetting(item string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(item, "=")
	return strings.TrimSpace(key), strings.TrimSpace(value), ok
}

func (p *partitionsReader) define(text string) error {
	head, flags, _ := strings.Cut(text, ",")
	name, keyText, keyed := cutSetting(head)
	if _, err := textfile.ParseNumber(name, 0xffff); err == nil && !keyed {
		name, keyText, keyed = "", name, true
	}
	var key ib.PKey
	if keyed {
		n, err := textfile.ParseNumber(keyText, 0xffff)
		if key = ib.PKey(n).Base(); err != nil || key == 0 {
			return fmt.Errorf("%s is not a P_Key: want 0x0001 to 0x7fff, with or without 0x8000", textfile.Quote(keyText))
		}
	} else if name == "Default" {
		key = plan.DefaultPKey
	}
	if p.open, p.usual = p.byKey[key], limited; p.open == nil || key == 0 {
		p.open = &partitionEntry{Partition: plan.Partition{Name: name, PKey: key}}
		p.entries, p.byKey[key] = append(p.entries, p.open), p.open
	}
	for _, flag := range splitList(flags) {
		switch key, value, _ := cutSetting(flag); key {
		case "ipoib":
			p.open.IPoIB = true
		case "indx0":
			p.open.Index0 = true
		case "defmember":
			p.usual = p.membership(value)
		default:
			if err := p.groupFlag(&p.open.GroupSettings, key, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *partitionsReader) groupFlag(g *plan.GroupSettings, key, value string) error {
	var err error
	switch strings.ToLower(key) {
	case "mtu":
		g.MTU, err = parseMTUCode(value)
	case "rate":
		g.Rate, err = parseRateCode(value)
	case "sl":
		err = store(plan.MaxSL, &g.SL)(value)
	case "scope":
		if g.Scope != 0 {
			p.Warn(p.line, "softib creates a group in one scope only: the last that is given")
		}
		err = store(plan.MaxScope, &g.Scope)(value)
	case "q_key":
		err = store(plan.MaxQKey, &g.QKey)(value)
	case "tclass":
		err = store(0xff, &g.TrafficClass)(value)
	case "flowlabel":
		err = number(plan.MaxFlowLabel, func(n uint64) { g.FlowLabel = uint32(n) })(value)
	default:
		p.Warn(p.line, "softib does not act on the flag %s", textfile.Quote(key))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func parseMTUCode(s string) (int, error) {
	code, err := textfile.ParseNumber(s, uint64(len(plan.MTUs)))
	if err != nil || code == 0 {
		return 0, fmt.Errorf("want a code from 1 (256 bytes) to 5 (4096), not %s", textfile.Quote(s))
	}
	return plan.MTUs[code-1], nil
}

func parseRateCode(s string) (ib.StaticRate, error) {
	code, err := textfile.ParseNumber(s, 0xff)
	if err != nil || ib.StaticRate(code).Gbps() == 0 {
		return 0, fmt.Errorf("want a code from 2 to %d, such as 7 for 40 Gb/s, not %s", ib.MaxStaticRate, textfile.Quote(s))
	}
	return ib.StaticRate(code), nil
}

// membership accepts the start of a word, and takes any other as limited, as OpenSM does.
func (p *partitionsReader) membership(word string) membership {
	i := slices.IndexFunc([]string{limited: "limited", full: "full", both: "both"}, func(s string) bool { return strings.HasPrefix(s, word) })
	if i < 0 {
		p.Warn(p.line, "%s is not full, limited or both, and counts as limited", textfile.Quote(word))
	}
	return membership(max(i, 0))
}

// properties reads members, or a multicast group, which takes the rest of its line.
func (p *partitionsReader) properties(text string) error {
	if head, rest, ok := strings.Cut(text, ":"); ok {
		if key, value, _ := cutSetting(head); key == "defmember" {
			p.usual, text = p.membership(value), rest
		}
	}
	items := splitList(text)
	for i, item := range items {
		key, value, valued := cutSetting(item)
		if key == "mgid" {
			return p.group(value, items[i+1:])
		}
		if err := p.member(key, value, valued); err != nil {
			return err
		}
	}
	return nil
}

func (p *partitionsReader) member(name, value string, valued bool) error {
	if name == "ALL_VCAS" {
		p.Warn(p.line, "softib does not act on ALL_VCAS: list the guests' GUIDs")
		return nil
	}
	if plan.KindWords[name] == nil && name != plan.ManagerPort {
		n, err := textfile.ParseNumber(name, 1<<64-1)
		if err != nil || n == 0 {
			return fmt.Errorf("%s is not a port GUID, ALL, ALL_CAS, ALL_SWITCHES, ALL_ROUTERS or SELF: "+
				"correct it, or end the partition of line %d with a semicolon", textfile.Quote(name), p.opened)
		}
		name = ib.GUID(n).String()
		if _, known := p.index.ByGUID(ib.GUID(n)); !known && len(p.Nodes) > 0 {
			p.Warn(p.line, "no port of the fabric has the GUID %s", name)
		}
	}
	if strings.ContainsAny(value, ": \t") {
		return fmt.Errorf("want a comma or a semicolon in %s", textfile.Quote(value))
	}
	m := member{name, p.usual, p.line}
	if valued {
		m.membership = p.membership(value)
	}
	p.open.members = append(p.open.members, m)
	return nil
}

func (p *partitionsReader) group(mgid string, flags []string) error {
	addr, err := netip.ParseAddr(mgid)
	if err != nil || !addr.Is6() || addr.As16()[0] != 0xff {
		return fmt.Errorf("%s is not a multicast GID, such as ff12:401b::1", textfile.Quote(mgid))
	}
	g := plan.Group{MGID: addr}
	for _, flag := range flags {
		key, value, _ := cutSetting(flag)
		if err := p.groupFlag(&g.GroupSettings, key, value); err != nil {
			return err
		}
	}
	p.open.Groups = append(p.open.Groups, g)
	return nil
}
