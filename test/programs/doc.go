// Package programs runs cluster software across the hosts, on both adapter models. Each test checks
// the data, and by the ports' counters that it crossed the fabric.
package programs
