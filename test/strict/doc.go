// Package strict tests --strict: a corpus of wrong programs, the reports, and stock programs.
package strict
