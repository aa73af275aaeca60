package routing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An Engine is a way to choose routes. In [Options] it may also be the name of one of OpenSM's engines.
type Engine string

// The engines.
const (
	Auto           Engine = "auto"    // chooses by topology; always safe on one lane
	MinHop         Engine = "minhop"  // shortest paths, which may form credit loops
	UpDown         Engine = "updown"  // any graph, on one lane
	FatTree        Engine = "fattree" // up/down that keeps every shortest path of a tree
	Layered        Engine = "lanes"   // shortest paths on any graph, kept apart by virtual lanes
	DimensionOrder Engine = "dor"     // meshes, tori and hypercubes
	File           Engine = "file"    // Options.File
)

// ParseEngine reads an engine's name, ours or OpenSM's. The empty name is Auto.
func ParseEngine(name string) (Engine, error) {
	switch e := Engine(strings.ToLower(strings.TrimSpace(name))); {
	case e == "":
		return Auto, nil
	case e == "fat-tree":
		return FatTree, nil
	case slices.Contains([]Engine{Auto, MinHop, UpDown, FatTree, Layered, DimensionOrder, File}, e), standIns[e].engine != "":
		return e, nil
	}
	return "", fmt.Errorf("%q is not a routing engine: want auto, minhop, updown, fattree, lanes, dor or file", name)
}

// UsesLanes reports whether the engine's routes may need more than one lane.
func (e Engine) UsesLanes() bool {
	e = cmp.Or(standIns[e].engine, e)
	return e == Layered || e == DimensionOrder
}
