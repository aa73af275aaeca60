package opensm

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A partitionsReader reads partitions.conf. A definition ends at a semicolon, and its members
// may span lines. Several definitions may add to one partition.
//
//	storage=0x0010, ipoib, mtu=5, defmember=full : 0x0002c9030004e939, ALL_CAS=limited ;
type partitionsReader struct {
	*reader
	index      *plan.Index
	line       int
	partitions []*partition
	byKey      map[ib.PKey]*partition
	byName     map[string]*partition
	lastKey    ib.PKey // the last that was given to a partition with none
	lastColon  int     // the last line that has one
	// open is the definition that has not had its semicolon yet.
	open *definition
}

// A partition collects what its definitions say.
type partition struct {
	plan.Partition
	members []member
	groups  map[groupID]bool
}

// A definition is the flags before a colon. They apply only to the members and groups after it.
type definition struct {
	*partition
	line   int
	flags  groupFlags
	usual  membership
	index0 bool
}

// longestLine is the size of OpenSM's buffer. It reads a longer line as several.
const longestLine = 4094

func (r *reader) readPartitions(text string) error {
	p := &partitionsReader{reader: r, index: plan.NewIndex(r.Fabric), byKey: make(map[ib.PKey]*partition), byName: make(map[string]*partition)}
	err := p.readLines(text)
	if err == nil && len(p.partitions) == 0 {
		err = rejection{"the file has no partitions"}
	}
	if r.Partitions = nil; isRejection(err) {
		r.Warn(p.line, "%v; so, as in OpenSM, the file is not used and all ports are full members of the default partition", err)
		return nil
	} else if err != nil {
		return r.Errorf(p.line, "%v", err)
	}
	if p.open != nil {
		r.Warn(p.open.line, "this partition does not end with a semicolon: is the file cut off?")
	}
	listed := 0
	for _, q := range p.partitions {
		// OpenSM drops a partition that has no members. The default one always has all ports.
		if len(q.members) == 0 && q.PKey != plan.DefaultPKey {
			continue
		}
		p.fillMembers(q)
		if listed += len(q.Limited) + len(q.Full) + len(q.Both); listed > plan.MaxSelected {
			return r.Errorf(0, "the partitions name more than the limit of %d ports in all", plan.MaxSelected)
		}
		r.Partitions = append(r.Partitions, q.Partition)
	}
	if r.Partitions == nil {
		r.Partitions = []plan.Partition{{Name: defaultName, PKey: plan.DefaultPKey, Limited: []string{plan.EveryPort}}}
	}
	return nil
}

func (p *partitionsReader) readLines(text string) error {
	for number, line := range configLines(text) {
		if strings.Contains(line, ":") {
			p.lastColon = number
		}
	}
	for number, line := range configLines(text) {
		if p.line = number; len(line) > longestLine {
			p.Warn(number, "OpenSM breaks this line after %d characters, perhaps inside a GUID, and softib does not: split it", longestLine)
		}
		for piece := range strings.SplitAfterSeq(line, ";") {
			if piece == "" {
				continue
			}
			if err := p.readPiece(strings.CutSuffix(piece, ";")); err != nil {
				return err
			}
		}
	}
	return nil
}

const wantColon = "want a colon between a partition and its members, as in Default=0x7fff, ipoib : ALL=full ;"

// readPiece reads the part of a line up to a semicolon, if ended is set, or else up to its end.
func (p *partitionsReader) readPiece(text string, ended bool) error {
	if p.open == nil {
		head, rest, found := strings.Cut(text, ":")
		switch {
		case !found && strings.TrimSpace(text) == "":
			return rejection{"this semicolon ends no partition"}
		case !found && (ended || p.line >= p.lastColon):
			return errors.New(wantColon)
		case !found:
			head, _, _ = strings.Cut(head, ",")
			if _, err := p.find(cutSetting(head)); err != nil {
				return err
			}
			return rejection{"a partition's name, flags and colon must be on one line"}
		}
		if err := p.define(head); err != nil {
			return err
		}
		text = rest
	}
	err := p.readMembers(text)
	if ended {
		p.open = nil
	}
	return err
}

func cutSetting(item string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(item, "=")
	return strings.TrimSpace(key), strings.TrimSpace(value), ok
}

// complete returns the first of some keywords that starts with a word, or "". OpenSM accepts such abbreviations.
func complete(word string, keywords ...string) string {
	if i := slices.IndexFunc(keywords, func(k string) bool { return strings.HasPrefix(k, word) }); i >= 0 {
		return keywords[i]
	}
	return ""
}

// define reads "name=key, flag, flag=value".
func (p *partitionsReader) define(text string) error {
	head, flags, _ := strings.Cut(text, ",")
	q, err := p.find(cutSetting(head))
	if err != nil {
		return err
	}
	d := &definition{partition: q, line: p.line}
	p.open = d
	ipoib := false
	for _, flag := range splitList(flags) {
		key, value, valued := cutSetting(flag)
		switch {
		case complete(key, groupFlagNames...) != "":
			err = p.setGroupFlag(&d.flags, key, value)
		case complete(key, "ipoib") != "":
			ipoib = true
		case key == "indx0":
			d.index0 = true
		case complete(key, "defmember") == "":
			p.Warn(p.line, "the flag %s is skipped, as by OpenSM", textfile.Quote(key))
		case valued:
			d.usual = p.parseMembership(value, d.usual)
		}
		if err != nil {
			return err
		}
	}
	if d.flags.SL != 0 && !p.qos {
		p.Warn(p.line, "sl is not used, as in OpenSM, because QoS is off in opensm.conf")
		d.flags.SL = 0
	}
	if ipoib {
		p.addBroadcast()
	}
	p.setPathSL(d.flags.SL)
	return nil
}

const defaultName = "Default"

// find returns the partition that a definition is about, and creates it if need be. Without a
// key that is the one with the same name, or else a new one with the next key that is free so far.
func (p *partitionsReader) find(name, keyText string, keyed bool) (*partition, error) {
	if !keyed && textfile.CountDigits(name) > 0 {
		name, keyText, keyed = "", name, true
	}
	var key ib.PKey
	if keyed {
		n, err := parseNumber(keyText, math.MaxUint16)
		if err != nil {
			return nil, fmt.Errorf("%s is not a P_Key: want 0x0001 to 0x7fff, with or without 0x8000", textfile.Quote(keyText))
		}
		key = ib.PKey(n).Base()
	}
	switch {
	case key != 0:
	case name == defaultName:
		key = plan.DefaultPKey
	case name != "" && p.byName[name] != nil:
		return p.byName[name], nil
	default:
		for key = p.lastKey + 1; p.byKey[key] != nil; {
			key++
		}
		if p.lastKey = key; key >= plan.DefaultPKey {
			return nil, errors.New("no P_Key is left for this partition")
		}
	}
	if p.byKey[key] == nil {
		q := &partition{Partition: plan.Partition{Name: name, PKey: key}, groups: make(map[groupID]bool)}
		p.partitions, p.byKey[key] = append(p.partitions, q), q
		// OpenSM knows the default partition only by its own name for it.
		if p.byName[name] == nil && key != plan.DefaultPKey {
			p.byName[name] = q
		}
	}
	return p.byKey[key], nil
}

// readMembers reads members, or a multicast group, which takes the rest of its line.
func (p *partitionsReader) readMembers(text string) error {
	items := splitList(text)
	for i, item := range items {
		name, value, valued := cutSetting(item)
		switch name {
		case "mgid":
			return p.readGroup(value, items[i+1:])
		case "defmember":
			return rejection{"defmember belongs before the first colon, after a comma"}
		}
		if err := p.addMember(name, value, valued); err != nil {
			return err
		}
	}
	return nil
}
