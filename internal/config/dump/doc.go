// Package dump reads the output of ibnetdiscover, with or without -p, and ibsim's net files.
// It also writes the output of ibnetdiscover.
//
// A reader first collects what each line says about nodes and cables, and then joins those facts
// into a fabric. Of softib it imports ib, plan, nodename and textfile.
package dump
