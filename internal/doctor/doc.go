// Package doctor says what is wrong with a fabric, from the files of a real cluster or from what
// was observed of it running. It is pure functions, and imports survey, shape, compare, monitor, routing and topology.
package doctor
