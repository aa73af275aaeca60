// Package fabricfile reads and writes softib's own fabric file, which is YAML. Such a file can
// import a dump, so Load and Parse also recognise dumps, and pass them to package dump.
// It may import ib and the other packages of internal/config.
package fabricfile
