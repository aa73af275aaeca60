// Package cores says how many processor cores this process can use, and whether one is free to spin on.
//
// A thread that spins on a core which another thread needs takes turns with it in time slices,
// and then answers in milliseconds. So the answer counts the affinity mask, which includes a
// cpuset, and the quotas of cgroups. It is read from Linux's files; elsewhere no core is free.
//
// It imports nothing of ours.
package cores
