// Package dump reads the files that describe a real cluster: the output of ibnetdiscover, iblinkinfo,
// ibqueryerrors and perfquery, the files of OpenSM, ibdiagnet and Slurm, ibsim's net files, and
// softib's snapshots. It also writes snapshots, and the output of ibnetdiscover.
//
// A reader first collects what each line says about nodes, cables and ports, and then joins those
// facts into a [File]. Of softib it imports ib, plan, hostlist, nodename and textfile.
package dump
