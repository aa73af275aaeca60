// Package opensm reads OpenSM's configuration into the sections of a fabric: opensm.conf,
// partitions.conf, the QoS policy, the root GUID file and the node name map.
// Of softib it imports ib, plan, nodename and textfile.
package opensm
