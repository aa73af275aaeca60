// Package topology describes an InfiniBand fabric: its nodes, its cables, and how it is to be
// managed. It knows nothing of packets or of a running fabric.
//
// A [Fabric] is plain data. There are three ways to get one:
//
//   - [Load] and [Parse] read softib's YAML, the files that describe a real cluster,
//     and ibsim's net files. [Fabric.ReadOpenSM] adds a site's OpenSM configuration.
//   - [LeafSpine], [FatTree], [Rail], [Torus] and [Dragonfly] build one from a few numbers.
//   - [Fabric.AddHost], [Fabric.AddSwitch] and [Fabric.Connect] build one piece by piece.
//
// An [Index] finds nodes and ports by name, [Diff] compares two fabrics, and [Fabric.Write]
// saves one.
//
// Most types here are aliases: follow an alias to see its fields and methods. Their fields are
// the keys of the fabric file, which docs/fabric-file.md describes. The work is done in the
// packages under internal/config; this package imports those and internal/ib.
package topology
