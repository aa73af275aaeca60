// Package launch works out how to start an MPI job on a fabric's hosts: which host runs mpirun, and
// with what arguments and environment. The MPI's own launcher then starts the ranks, through
// "softib exec" as it would through ssh.
//
//	job.go        a job, and the command that runs it
//	family.go     what Open MPI 4, Open MPI 5 and MPICH each need
//	options.go    finds the options that the user has given to mpirun
//	placement.go  the hosts that those options name
//
// It imports only the standard library, and starts no goroutine.
package launch
