// Package nodename derives the name of a node, and of its host, from its NodeDescription, from a
// node name map, or from its GUID. Of softib it imports plan and textfile.
package nodename
