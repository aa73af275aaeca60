// Package htmlreport writes the findings of doctor and a map of the fabric as one web page, which has no script and loads
// nothing. It imports doctor, shape and topology.
package htmlreport
