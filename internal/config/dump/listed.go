package dump

import (
	"fmt"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/nodename"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A listing builds nodes for the formats that list ports, and have no node GUIDs.
type listing struct {
	dump
	byKey  map[listedNode]*dumpNode
	byName map[string]*dumpNode
}

// A listedPort is one end of a line.
type listedPort struct {
	kind        plan.Kind
	lid, port   int
	guid        ib.GUID
	description string
}

// A listedNode identifies a node. Ports belong to one adapter if they share a description and
// their GUIDs count up with their numbers.
type listedNode struct {
	kind        plan.Kind
	base        ib.GUID
	description string
}

func newListing(name string) listing {
	return listing{dump{Report: textfile.Report{File: name}}, map[listedNode]*dumpNode{}, map[string]*dumpNode{}}
}

// note returns a listed port's place, and adds its node if that is new.
func (r *listing) note(number int, p listedPort) (plan.Endpoint, error) {
	if p.port > plan.MaxPorts || p.port == 0 && p.kind != plan.Switch {
		return plan.Endpoint{}, r.Errorf(number, "ports are numbered 1 to %d, not %d", plan.MaxPorts, p.port)
	}
	key := listedNode{kind: p.kind, base: p.guid}
	if p.kind != plan.Switch {
		key.base, key.description = p.guid-ib.GUID(p.port), p.description
	}
	n := r.byKey[key]
	if n == nil {
		n = r.adapterOf(p)
	}
	if n == nil {
		var err error
		if n, err = r.addNode(fmt.Sprintf("H-%x", uint64(p.guid)), number); err != nil {
			return plan.Endpoint{}, err
		}
		n.Kind, n.GUID, n.Description = p.kind, p.guid, p.description
		r.byName[p.description] = n
	}
	r.byKey[key], n.GUID, n.Ports = n, min(n.GUID, p.guid), max(n.Ports, p.port, 1)
	n.noteGUID(p.port, number, p.guid)
	n.noteLID(p.port, number, p.lid)
	return plan.Endpoint{Node: n.index, Port: p.port}, nil
}

// adapterOf finds the adapter of a further port whose GUID does not count up, as on Connect-IB.
// That takes a description that names a host and a device.
func (r *listing) adapterOf(p listedPort) *dumpNode {
	n, named := r.byName[p.description], plan.Node{Kind: plan.Adapter}
	if n == nil || n.Kind != plan.Adapter || p.kind != plan.Adapter {
		return nil
	}
	if nodename.FromDescription(&named, p.description); named.Name == "" || named.Host == p.description {
		return nil
	}
	for _, fact := range n.portGUIDs {
		if fact.port == p.port {
			return nil
		}
	}
	return n
}

// switchDescription matches what switches call themselves.
var switchDescription = lazyregexp.New(`(?i)^MF\d+;|switch|quantum|infiniscale`)

// A kindGuess tells switches from adapters, where a file does not.
type kindGuess struct {
	firstPort map[ib.GUID]int
	switches  map[ib.GUID]bool
}

func newKindGuess() kindGuess { return kindGuess{map[ib.GUID]int{}, map[ib.GUID]bool{}} }

// see notes a port. Only a switch has one GUID for two ports.
func (k kindGuess) see(p listedPort) {
	if first, seen := k.firstPort[p.guid]; !seen {
		k.firstPort[p.guid] = p.port
	} else if first != p.port {
		k.switches[p.guid] = true
	}
}

// kindOf returns the kind of a port's node. If the file has no line of that node's own, and names
// one port of it only, the port's number and the description are all that there is to go by.
func (k kindGuess) kindOf(p listedPort, hasOwnLine bool) plan.Kind {
	const mostAdapterPorts = 4
	if k.switches[p.guid] || !hasOwnLine && (p.port > mostAdapterPorts || switchDescription().MatchString(p.description)) {
		return plan.Switch
	}
	return plan.Adapter
}
