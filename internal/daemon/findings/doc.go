// Package findings collects what a strict fabric finds in programs, and reports it as text, JSON and SARIF.
//
// The engine hands over each finding with the fabric locked, so that step only files it. Looking up
// its lines may read large files. One goroutine does that, applies the suppressions and prints the
// finding. A request for the list does the same for what that goroutine has not reached. The
// service's mutex is taken after the fabric's lock.
//
// It may import the engine, api, service, textfile, yamlfile and savefile.
package findings
