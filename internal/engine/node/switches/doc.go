// Package switches is the switch: it relays packets by its forwarding tables, and
// hands those for port 0 to its management agent.
//
// It is part of the engine, and imports node and what node imports.
package switches
