// Package compare finds the nodes and cables that differ between two fabrics, such as a plan and a dump, and
// turns them into tasks for a technician. It imports plan, nodename and hostlist.
package compare
