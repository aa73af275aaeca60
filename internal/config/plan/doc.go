// Package plan is the description of a fabric as plain data: its nodes and cables, and the
// sections that say how it is managed. It finds nodes and ports by name, validates a fabric,
// and compares two.
//
// It reads and writes no file, and knows nothing of packets or of a running fabric. The public
// package topology re-exports its types, so an exported method of any type but Fabric is public.
// Of softib it imports ib, hostlist, textfile and yamlfile.
package plan
