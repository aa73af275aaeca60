// Package launch works out how to start programs on a fabric's hosts. For an MPI job, that is which host
// runs mpirun, and with what arguments and environment. The MPI's own launcher then starts the ranks.
//
//	job.go        an MPI job, and the command that runs it
//	family.go     what Open MPI 4, Open MPI 5, MPICH and Intel MPI each need
//	options.go    finds the options that the user has given to mpirun
//	placement.go  the hosts that those options name
//	names.go      the names and addresses that lead to a host
//	ranks.go      the copies of a program that "softib exec" runs on a list of hosts
//	ssh.go        what a command line of ssh or scp means between hosts
//
// It imports config/hostlist, config/plan and daemon/hosts, and starts no goroutine.
package launch
