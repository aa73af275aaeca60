// Package opensm reads OpenSM's configuration into the sections of a fabric: opensm.conf,
// partitions.conf, the QoS policy, the root GUID file and the node name map.
//
// The files mean what they mean to OpenSM 3.3, also where that is not what their author
// intended: what OpenSM skips, replaces or discards is treated the same here, with a warning.
// A file that cannot be understood at all is an error. Encodings and line ends are forgiven,
// since they come from copying the file.
//
// Of softib the package imports ib, plan, nodename and textfile.
package opensm
